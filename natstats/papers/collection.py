"""The whole van Hateren collection, which comes as one archive with no published checksum."""

import tempfile
import zipfile
import zlib
from pathlib import Path

from tqdm import tqdm

from natstats._base import InputError
from natstats.harness import Dataset
from natstats.harness.download import looks_like_html
from natstats.harness.fetch import Fetcher
from natstats.papers.datasets import VAN_HATEREN

ARCHIVE = "vanhateren_iml.zip"
COLLECTION = Dataset(
    "van-hateren-full",
    base_url="https://pirsquared.org/research/vhatdb/full",
    contents="all 4,167 photographs",
    credit=VAN_HATEREN.credit,
    terms=VAN_HATEREN.terms,
)


def image_folder(fetcher: Fetcher) -> Path:
    """It exists only once the archive is unpacked and checked."""
    return fetcher.cache / COLLECTION.name / "images"


def fetch_collection(fetcher: Fetcher) -> list[Path] | None:
    """Fetch and unpack the archive. The 44 images with known hashes vouch for it."""
    images = image_folder(fetcher)
    archive = images.with_name(ARCHIVE)
    if not images.is_dir():
        if not (archive.is_file() or fetcher.download(COLLECTION, {ARCHIVE: None})):
            return None
        try:
            with tempfile.TemporaryDirectory(dir=images.parent) as scratch:
                _unpack(archive, Path(scratch, "images"), fetcher)
                Path(scratch, "images").rename(images)
        except OSError as error:
            if not images.is_dir():  # or another process got there first
                raise fetcher.unusable(error) from error
        archive.unlink(missing_ok=True)
    return sorted(images.iterdir())


def _unpack(archive: Path, folder: Path, fetcher: Fetcher) -> None:
    with archive.open("rb") as file:
        is_page = looks_like_html(file.read(1024))
    if is_page:
        archive.unlink()
        raise InputError(f"the server gave a page of HTML in place of {ARCHIVE}")
    folder.mkdir()
    try:
        with zipfile.ZipFile(archive) as members:
            for name in tqdm(members.namelist(), desc="unpacking", disable=None):
                if Path(name).match("imk*.iml"):
                    (folder / Path(name).name).write_bytes(members.read(name))
        if wrong := list(fetcher.lacking(VAN_HATEREN, folder)):
            raise zipfile.BadZipFile(f"{', '.join(wrong)}: absent, or with the wrong SHA-256 hash")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{archive} was not accepted: {error}. The archive is kept. Delete it to fetch it "
            "anew, or unpack it yourself and pass the folder to --van-hateren."
        ) from error
