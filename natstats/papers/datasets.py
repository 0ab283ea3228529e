"""The built-in data sets. Each file's size, hash and pinned URL are in sources.tsv."""

import csv
from pathlib import Path
from typing import Any

from natstats.harness import Dataset

with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as _file:
    _SOURCES = list(csv.DictReader(_file, delimiter="\t"))


def _pinned(name: str, **facts: Any) -> Dataset:
    sources = [source for source in _SOURCES if source["dataset"] == name]
    files, urls = ({s["file"]: s[column] for s in sources} for column in ("sha256", "url"))
    return Dataset(name, files=files, urls=urls, **facts)


def megabytes(dataset: Dataset) -> float:
    return sum(int(s["bytes"]) for s in _SOURCES if s["dataset"] == dataset.name) / 1e6


_JAVAPLEX = "BSD-style licence of JavaPlex"
LPM_OPTICAL = _pinned(
    "lpm-optical",
    contents="50,000 optical patches",
    credit="Lee, Pedersen and Mumford (2003), distributed with JavaPlex",
    terms=_JAVAPLEX,
    has_stand_in=True,
    unit="patches",
    size=50_000,
    whole_size=4_200_000,
)
LPM_RANGE = _pinned(
    "lpm-range",
    contents="50,000 range patches",
    credit="Distributed with JavaPlex; inferred to be from the Brown database of Huang and Lee",
    terms=_JAVAPLEX,
    has_stand_in=True,
    unit="patches",
    size=50_000,
    whole_size=790_000,
)
VAN_HATEREN = _pinned(
    "van-hateren",
    contents="44 linear photographs",
    credit="van Hateren and van der Schaaf (1998)",
    terms="scientific, non-commercial use; cite",
    has_stand_in=True,
    unit="images",
    whole_size=4167,
)
HELSINKI = _pinned(
    "helsinki",
    contents="13 grey photographs",
    credit="Janne Sinkkonen, distributed by the Helsinki ICA group",
    terms="non-commercial use only",
    has_stand_in=True,
    unit="images",
    whole_size=13,
)
RANGE_5X5 = _pinned(
    "range-5x5",
    contents="15,000 range patches of 5x5",
    credit="Adams and Carlsson (2009), from the Brown database, distributed with JavaPlex",
    terms=_JAVAPLEX,
    unit="patches",
    size=15_000,
    whole_size=15_000,
)
BSDS300 = _pinned(
    "bsds300",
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

DOWNLOADABLE = (LPM_OPTICAL, LPM_RANGE, VAN_HATEREN, HELSINKI, RANGE_5X5, BSDS300)
