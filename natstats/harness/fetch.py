"""Filling the cache from a data set's URLs or from a mirror, with every hash checked."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import pooch
from tqdm import tqdm

from natstats._base import InputError
from natstats.harness.dataset import Dataset, file_under


class Fetcher:
    """Fetches data sets for one run. A host that has failed is not asked again."""

    def __init__(self, *, offline: bool = False) -> None:
        self.cache = Path(os.environ.get("NATSTATS_CACHE") or pooch.os_cache("natstats"))
        self.cache = Path(os.path.expanduser(self.cache))
        self._offline, self._advised = offline, False
        self._failed_hosts: set[str] = set()
        self._mirror = "" if offline else os.environ.get("NATSTATS_MIRROR", "")
        if self._mirror and not self._mirror.lower().startswith(("http://", "https://")):
            folder = Path(os.path.expanduser(self._mirror))
            if not folder.is_dir():
                raise InputError(
                    f"NATSTATS_MIRROR={self._mirror} is neither a folder nor an HTTP URL"
                )
            self._mirror = str(folder)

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

        from natstats.harness.download import Busy, Downloader

        url, downloader = store.get_url(file), Downloader(progress)
        name, host = f"{store.path.name}/{file}", urlsplit(url).netloc
        if host in self._failed_hosts:
            return False
        if "://" not in url and not Path(url).is_file():
            self._explain(f"{url} does not exist")
            return False
        try:
            (store.path / file).parent.mkdir(parents=True, exist_ok=True)  # pooch's own mkdir races
            store.fetch(file, downloader=downloader)
            return True
        except Busy as error:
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
            if downloader.got_html:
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
