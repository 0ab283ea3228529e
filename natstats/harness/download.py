"""A downloader for pooch. It reads folders too, waits for a busy server, and not for a dead one."""

import shutil
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import requests
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

#: Seconds that may pass in all, over the retries, without any answer from a server.
PATIENCE = 7.0
#: Seconds that one file may wait in all for a server that says it is busy.
LONGEST_WAIT = 120.0
_BUSY = (429, 503)


class Busy(Exception):
    """The server asks for a longer pause than we make. pooch does not retry this."""


class Downloader:
    def __init__(self, progress: tqdm) -> None:
        self._progress = progress
        self._patience = PATIENCE
        #: Whether the last file began as a web page does, such as a proxy's request to log in.
        self.got_html = False

    def __call__(self, url: str, output: str, store: object) -> None:
        Path(output).unlink()  # pooch made it private, and the cache may serve as others' mirror
        if "://" in url:
            with self._when_ready(url) as response, open(output, "xb") as file:
                response.raise_for_status()
                for chunk in response.iter_content(1 << 16):
                    self._progress.update(file.write(chunk))
        else:
            shutil.copyfile(url, output)
            self._progress.update(Path(output).stat().st_size)
        with open(output, "rb") as written:
            self.got_html = looks_like_html(written.read(1024))

    def _when_ready(self, url: str) -> requests.Response:
        waited = 0.0
        for default_pause in (1, 2, 4, None):
            response = self._request(url)
            if response.status_code not in _BUSY:
                return response
            response.close()
            pause = _retry_after(response, default_pause or 0)
            if default_pause is None or waited + pause > LONGEST_WAIT:
                break
            time.sleep(pause)
            waited += pause
        asked = f", and asks for a pause of {pause:,.0f} s" if pause else ""
        raise Busy(f"the server is busy or limits requests (status {response.status_code}){asked}")

    def _request(self, url: str) -> requests.Response:
        # The timeout of requests skips the name look-up, and starts anew for each address.
        answer: Future[requests.Response] = Future()

        def ask() -> None:
            try:
                answer.set_result(requests.get(url, stream=True, timeout=20))
            except Exception as error:
                answer.set_exception(error)

        start = time.monotonic()
        threading.Thread(target=ask, daemon=True).start()
        try:
            response = answer.result(timeout=max(self._patience, 0))
        finally:
            self._patience -= time.monotonic() - start
        self._patience = PATIENCE
        return response


def looks_like_html(start: bytes) -> bool:
    return b"<!doctype html" in start.lower() or b"<html" in start.lower()


def _retry_after(response: requests.Response, default: float) -> float:
    """The pause that the server asks for, which it may give in seconds or as a date."""
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    except InvalidHeader:
        return default
