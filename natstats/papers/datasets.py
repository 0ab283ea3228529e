"""The built-in data sets. Each file's size, hash and pinned URL are in sources.tsv."""

import csv
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

from natstats._base import InputError, removed_on_termination, tracked
from natstats.harness import Dataset
from natstats.harness.fetch import Fetcher, looks_like_html

with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as _file:
    _SOURCES = list(csv.DictReader(_file, delimiter="\t"))


def _pinned(name: str, has_stand_in: bool = True, **facts: Any) -> Dataset:
    sources = [source for source in _SOURCES if source["dataset"] == name]
    files, urls = ({s["file"]: s[column] for s in sources} for column in ("sha256", "url"))
    return Dataset(name, files=files, urls=urls, has_stand_in=has_stand_in, **facts)


_JAVAPLEX = "BSD-style licence of JavaPlex"
LPM_OPTICAL = _pinned(
    "lpm-optical",
    contents="50,000 optical patches",
    credit="Lee, Pedersen and Mumford (2003), distributed with JavaPlex",
    terms=_JAVAPLEX,
    unit="patches",
    size=50_000,
    whole_size=4_200_000,
)
LPM_RANGE = _pinned(
    "lpm-range",
    contents="50,000 range patches",
    credit="Distributed with JavaPlex; inferred to be from the Brown database of Huang and Lee",
    terms=_JAVAPLEX,
    unit="patches",
    size=50_000,
    whole_size=790_000,
)
VAN_HATEREN = _pinned(
    "van-hateren",
    contents="44 linear photographs",
    credit="van Hateren and van der Schaaf (1998)",
    terms="scientific, non-commercial use; cite",
    unit="images",
    whole_size=4167,
)
VAN_HATEREN_4X4 = _pinned(
    "van-hateren-4x4",
    contents="4x4 patches of all 4,167 photographs",
    credit=f"{VAN_HATEREN.credit}, sampled for the Bethge lab's toolbox natter",
    terms=VAN_HATEREN.terms,
    read_with=(VAN_HATEREN,),  # the whole images measure the bias of so few patches of each
    unit="patches",  # every image is there already, so only more patches of each would help
    size=100_000,
)
HELSINKI = _pinned(
    "helsinki",
    contents="13 grey photographs",
    credit="Janne Sinkkonen, distributed by the Helsinki ICA group",
    terms="non-commercial use only",
    unit="images",
    whole_size=13,
)
RANGE_5X5 = _pinned(
    "range-5x5",
    has_stand_in=False,
    contents="15,000 range patches of 5x5",
    credit="Adams and Carlsson (2009), from the Brown database, distributed with JavaPlex",
    terms=_JAVAPLEX,
    unit="patches",
    size=15_000,
    whole_size=15_000,
)
BSDS300 = _pinned(
    "bsds300",
    has_stand_in=False,
    contents="300 colour photographs",
    credit="Martin, Fowlkes, Tal and Malik (2001); the pictures are Corel's",
    terms="non-commercial research and education",
    unit="images",
    whole_size=300,
)
BROWN = Dataset(
    "brown",
    credit="Huang, Lee and Mumford (2000)",
    own_copy_only=True,
    unit="images",
    whole_size=197,
)

DOWNLOADABLE = (LPM_OPTICAL, LPM_RANGE, VAN_HATEREN, VAN_HATEREN_4X4, HELSINKI, RANGE_5X5, BSDS300)


#: The whole van Hateren collection comes as one archive, with no published checksum.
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


def describe(fetcher: Fetcher, dataset: Dataset) -> list[str]:
    """Its name, its size, whether it is in the cache, its contents and its terms."""
    count = sum(int(source["bytes"]) for source in _SOURCES if source["dataset"] == dataset.name)
    size, is_cached = f"{count / 1e6:.1f} MB", not fetcher.lacking(dataset)
    if dataset is COLLECTION:
        size, is_cached = "13 GB", image_folder(fetcher).is_dir()
    return [dataset.name, size, "yes" if is_cached else "no", dataset.contents, dataset.terms]


def fetch_collection(fetcher: Fetcher) -> list[Path] | None:
    """Fetch and unpack the archive. The 44 images with known hashes vouch for it."""
    images = image_folder(fetcher)
    archive = images.with_name(ARCHIVE)
    if not images.is_dir():
        if not (archive.is_file() or fetcher.download(COLLECTION, {ARCHIVE: None}, images.parent)):
            return None
        try:
            with (
                tempfile.TemporaryDirectory(dir=images.parent) as scratch,
                removed_on_termination(Path(scratch)),
            ):
                _unpack(archive, Path(scratch, "images"), fetcher)
                Path(scratch, "images").rename(images)
        except OSError as error:
            if not images.is_dir():  # or another process got there first
                raise fetcher.unusable(error) from error
        archive.unlink(missing_ok=True)
    return sorted(images.iterdir())


def _unpack(archive: Path, folder: Path, fetcher: Fetcher) -> None:
    if looks_like_html(archive):
        archive.unlink()
        raise InputError(f"the server gave a page of HTML in place of {ARCHIVE}")
    folder.mkdir()
    try:
        with zipfile.ZipFile(archive) as members:
            for name in tracked(members.namelist(), "unpacking", "file"):
                if Path(name).match("imk*.iml"):
                    (folder / Path(name).name).write_bytes(members.read(name))
        if wrong := list(fetcher.lacking(VAN_HATEREN, folder)):
            raise zipfile.BadZipFile(f"{', '.join(wrong)}: absent, or with the wrong SHA-256 hash")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{archive} was not accepted: {error}. The archive is kept. Delete it to fetch it "
            "anew, or unpack it yourself and pass the folder to --van-hateren."
        ) from error
