"""Filling the cache from the pinned URLs or a mirror, with every hash checked."""

import os
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

import pooch
import requests
from tqdm import tqdm

from natstats._base import InputError
from natstats.harness import registry
from natstats.harness.download import Downloader
from natstats.harness.registry import WHOLE_COLLECTION, Source


class Fetcher:
    """Fetches data sets for one run. Once the network has failed, it is not asked again."""

    def __init__(self, *, offline: bool = False) -> None:
        self.cache = Path(os.environ.get("NATSTATS_CACHE") or pooch.os_cache("natstats"))
        self.cache = Path(os.path.expanduser(self.cache))
        self._offline, self._advised = offline, False
        self._mirror = "" if offline else os.environ.get("NATSTATS_MIRROR", "")
        if self._mirror and not self._mirror.lower().startswith(("http://", "https://")):
            folder = Path(os.path.expanduser(self._mirror))
            if not folder.is_dir():
                raise InputError(
                    f"NATSTATS_MIRROR={self._mirror} is neither a folder nor an HTTP URL"
                )
            self._mirror = str(folder)

    def is_cached(self, dataset: str) -> bool:
        if dataset == WHOLE_COLLECTION:
            return (self.cache / dataset / "images").is_dir()
        return not self._lacking(dataset)

    def fetch(self, dataset: str) -> list[Path] | None:
        """The data set's files, or None if they are out of reach."""
        if dataset == WHOLE_COLLECTION:
            return self._fetch_collection()
        if (lacking := self._lacking(dataset)) and not self._download(dataset, lacking):
            return None
        return [self.cache / dataset / source.file for source in registry.sources(dataset)]

    def _lacking(self, dataset: str) -> list[Source]:
        try:
            return [s for s in registry.sources(dataset) if not _intact(self.cache / dataset, s)]
        except OSError as error:
            raise self._unusable(error) from error

    def _download(self, dataset: str, sources: list[Source]) -> bool:
        if self._offline:
            return self._give_up(f"{dataset} is not in the cache, and this run is offline")
        base = f"{self._mirror.rstrip('/')}/{dataset}/"
        urls = {s.file: base + s.file if self._mirror else s.url for s in sources}
        folder, size = self.cache / dataset, sum(s.size or 0 for s in sources) or None
        store = pooch.Pooch(
            folder, "", {s.file: s.sha256 for s in sources}, urls, retry_if_failed=2
        )
        pooch.get_logger().setLevel("WARNING")
        with tqdm(desc=dataset, total=size, unit="B", unit_scale=True, disable=None) as progress:
            downloader = Downloader(progress)
            for file, url in urls.items():
                if "://" not in url and not Path(url).is_file():
                    return self._give_up(f"{url} does not exist")
                try:
                    folder.mkdir(parents=True, exist_ok=True)  # pooch's own mkdir races
                    store.fetch(file, downloader=downloader)
                except requests.HTTPError as error:
                    return self._give_up(f"{dataset}/{file} was refused: {error}")
                except (requests.RequestException, TimeoutError) as error:
                    self._offline = True
                    return self._give_up(f"{url} is out of reach ({type(error).__name__})")
                except ValueError as error:
                    raise InputError(
                        f"{dataset}/{file} from {url} has the wrong SHA-256 hash: expected "
                        f"{store.registry[file]}. The copy there is corrupt or has changed."
                    ) from error
                except OSError as error:
                    raise self._unusable(error) from error
        return True

    def _fetch_collection(self) -> list[Path] | None:
        folder = self.cache / WHOLE_COLLECTION
        archive, images = folder / registry.ARCHIVE.file, folder / "images"
        if not images.is_dir():
            if not self._download(WHOLE_COLLECTION, [registry.ARCHIVE]):
                return None
            try:
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    _unpack(archive, Path(scratch, "images"))
                    Path(scratch, "images").rename(images)
            except OSError as error:
                if not images.is_dir():  # or another process got there first
                    raise self._unusable(error) from error
            archive.unlink(missing_ok=True)
        return sorted(images.iterdir())

    def _give_up(self, reason: str) -> bool:
        if not self._advised:
            advice = "set NATSTATS_MIRROR to a folder or URL that holds <dataset>/<file>"
            tqdm.write(f"natstats: {reason}. To use a copy, {advice}.", file=sys.stderr)
        elif not self._offline:
            tqdm.write(f"natstats: {reason}.", file=sys.stderr)
        self._advised = True
        return False

    def _unusable(self, error: OSError) -> InputError:
        return InputError(
            f"cannot write or read the cache {self.cache}: {error}. "
            "Set NATSTATS_CACHE to a writable folder."
        )


def _intact(folder: Path, source: Source) -> bool:
    path = folder / source.file
    return path.is_file() and pooch.file_hash(str(path)) == source.sha256


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        with zipfile.ZipFile(archive) as members:
            names = [Path(name) for name in members.namelist()]
            for name in tqdm(names, desc="unpacking", disable=None):
                if name.match("imk*.iml"):
                    (folder / name.name).write_bytes(members.read(name.as_posix()))
        for source in registry.sources("van-hateren"):
            if not _intact(folder, source):
                raise zipfile.BadZipFile(f"{source.file} is absent or has the wrong SHA-256 hash")
    except (zipfile.BadZipFile, zlib.error) as error:
        archive.unlink()
        raise InputError(f"{archive} was corrupt and is deleted: {error}") from error
