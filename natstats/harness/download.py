"""A downloader for pooch that reads folders too, and gives up soon on a dead network."""

import shutil
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import requests
from tqdm import tqdm

#: Seconds that may pass in all, over the retries, without any answer from a server.
PATIENCE = 7.0


class Downloader:
    def __init__(self, progress: tqdm) -> None:
        self._progress = progress
        self._patience = PATIENCE

    def __call__(self, url: str, output: str, _: object) -> None:
        if "://" not in url:
            shutil.copyfile(url, output)
            self._progress.update(Path(output).stat().st_size)
            return
        with self._request(url) as response, open(output, "wb") as file:
            response.raise_for_status()
            for chunk in response.iter_content(1 << 16):
                self._progress.update(file.write(chunk))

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
