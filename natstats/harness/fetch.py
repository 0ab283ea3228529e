"""Filling the cache from the data sets' URLs or from a mirror, with every hash checked."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import pooch
from tqdm import tqdm

from natstats._base import InputError
from natstats.harness.dataset import Dataset, file_under

if TYPE_CHECKING:
    from requests import Response


#: Seconds that may pass in all, over the retries, without any answer from a server.
PATIENCE = 7.0
#: Seconds that one file may wait in all for a server that says it is busy.
LONGEST_WAIT = 120.0


def looks_like_html(path: Path) -> bool:
    """As a proxy's request to log in does."""
    with path.open("rb") as file:
        start = file.read(1024).lower()
    return b"<!doctype html" in start or b"<html" in start


class Fetcher:
    """Fetches data sets for one run. A host that has failed is not asked again."""

    def __init__(self, *, offline: bool = False) -> None:
        cache = os.environ.get("NATSTATS_CACHE") or pooch.os_cache("natstats")
        self.cache = Path(os.path.expanduser(cache)).absolute()
        self._offline, self._advised = offline, False
        # Of the present file: the patience that is left, and whether it began as a web page does.
        self._patience, self._got_html = PATIENCE, False
        self._failed_hosts: set[str] = set()
        self._mirror = "" if offline else os.environ.get("NATSTATS_MIRROR", "")
        if self._mirror and not self._mirror.lower().startswith(("http://", "https://")):
            folder = Path(os.path.expanduser(self._mirror))
            if not folder.is_dir():
                raise InputError(
                    f"NATSTATS_MIRROR={self._mirror} is neither a folder nor an HTTP URL"
                )
            self._mirror = str(folder.absolute())

    def fetch(self, dataset: Dataset) -> list[Path] | None:
        """The data set's files, or None if they are out of reach."""
        if not (dataset.files and self.download(dataset, self.lacking(dataset))):
            return None
        return [self.cache / dataset.name / file for file in dataset.files]

    def lacking(self, dataset: Dataset, folder: Path | None = None) -> dict[str, str]:
        """The hashes of the files that are absent or damaged, in the cache or another folder."""
        paths = {file: (folder or self.cache / dataset.name) / file for file in dataset.files}
        try:
            return {
                file: sha256
                for file, sha256 in dataset.files.items()
                if not (paths[file].is_file() and pooch.file_hash(str(paths[file])) == sha256)
            }
        except OSError as error:
            raise self.unusable(error) from error

    def download(self, dataset: Dataset, hashes: Mapping[str, str | None]) -> bool:
        """Put these files in the cache, and say whether all were within reach."""
        if not hashes:
            return True
        urls = {file: dataset.url(file) for file in hashes}
        on_disk = all("://" not in url and os.path.isfile(url) for url in urls.values())
        if self._offline and not on_disk:
            self._explain(
                f"{dataset.name} is not in the cache, and this run is offline", again=False
            )
            return False
        if self._mirror and not on_disk:
            urls = {f: file_under(file_under(self._mirror, dataset.name), f) for f in hashes}
        store = pooch.Pooch(self.cache / dataset.name, "", dict(hashes), urls, retry_if_failed=2)
        pooch.get_logger().setLevel("WARNING")
        with tqdm(desc=dataset.name, unit="B", unit_scale=True, disable=None) as progress:
            for number, file in enumerate(urls, 1):
                progress.set_postfix_str(f"file {number} of {len(urls)}", refresh=False)
                if not self._download_file(store, file, progress):
                    return False
        return True

    def _download_file(self, store: pooch.Pooch, file: str, progress: tqdm) -> bool:
        import requests

        url, self._patience, self._got_html = store.get_url(file), PATIENCE, False
        name, host = f"{store.path.name}/{file}", urlsplit(url).netloc
        if host in self._failed_hosts:
            return False
        if "://" not in url and not Path(url).is_file():
            self._explain(f"{url} does not exist")
            return False
        try:
            (store.path / file).parent.mkdir(parents=True, exist_ok=True)  # pooch's own mkdir races
            store.fetch(file, downloader=partial(self._transfer, progress))
            return True
        except BlockingIOError as error:
            self._failed_hosts.add(host)
            self._explain(
                f"{name} was not fetched: {error}. The files so far are kept, so a rerun resumes"
            )
        except requests.HTTPError as error:
            self._explain(f"{name} was refused: {error}")
        except (requests.RequestException, TimeoutError) as error:
            self._failed_hosts.add(host)
            self._explain(f"{url} is out of reach ({type(error).__name__})")
        except ValueError as error:
            if self._got_html:
                raise InputError(
                    f"{name}: {url} gave a page of HTML in place of the file. A proxy or a network "
                    "that wants a login may have sent it, or the address is that of a web page."
                ) from error
            found = "".join(re.findall(r" but got \w+", str(error)))  # pooch has deleted the file
            raise InputError(
                f"{name} from {url} has the wrong SHA-256 hash: expected "
                f"{store.registry[file]}{found}. The copy there is corrupt or has changed."
            ) from error
        except OSError as error:
            raise self.unusable(error) from error
        return False

    def _transfer(self, progress: tqdm, url: str, output: str, store: object) -> None:
        """A downloader for pooch that reads folders too."""
        Path(output).unlink()  # pooch made it private, and the cache may serve as others' mirror
        if "://" in url:
            with self._when_ready(url) as response, open(output, "xb") as file:
                response.raise_for_status()
                for chunk in response.iter_content(1 << 16):
                    progress.update(file.write(chunk))
        else:
            shutil.copyfile(url, output)
            progress.update(Path(output).stat().st_size)
        self._got_html = looks_like_html(Path(output))

    def _when_ready(self, url: str) -> "Response":
        """Wait for a busy server as long as it asks, in seconds or until a date."""
        from urllib3.exceptions import InvalidHeader
        from urllib3.util import Retry

        waited = 0.0
        for default_pause in (1, 2, 4, 0):
            response = self._request(url)
            if response.status_code not in (429, 503):
                return response
            response.close()
            try:
                pause = Retry().parse_retry_after(response.headers.get("Retry-After", ""))
            except InvalidHeader:
                pause = default_pause
            if not default_pause or (waited := waited + pause) > LONGEST_WAIT:
                break
            time.sleep(pause)
        busy = f"the server is busy or limits requests (status {response.status_code})"
        asked = f", and asks for a pause of {pause:,.0f} s" if pause else ""
        raise BlockingIOError(busy + asked)  # which pooch does not retry

    def _request(self, url: str) -> "Response":
        import requests

        # The timeout of requests skips the name look-up, and starts anew for each address.
        answer: Future[Response] = Future()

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

    def _explain(self, reason: str, *, again: bool = True) -> None:
        """Say why a data set is out of reach, and the first time also what to do."""
        advice = (
            " To use a copy, set NATSTATS_MIRROR to a folder or URL that holds <dataset>/<file>."
        )
        if again or not self._advised:
            tqdm.write(f"natstats: {reason}.{'' if self._advised else advice}", file=sys.stderr)
        self._advised = True

    def unusable(self, error: OSError) -> InputError:
        return InputError(
            f"cannot write or read the cache {self.cache}: {error}. "
            "Set NATSTATS_CACHE to a writable folder."
        )
