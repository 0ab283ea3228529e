"""The data sets: their files, hashes, pinned URLs and terms."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

WHOLE_COLLECTION = "van-hateren-full"


class Dataset(NamedTuple):
    what: str
    credit: str
    terms: str


_VAN_HATEREN = "van Hateren and van der Schaaf (1998)", "scientific, non-commercial use; cite"
DATASETS = {
    "lpm-optical": Dataset(
        "50,000 optical patches",
        "Lee, Pedersen and Mumford (2003), distributed with JavaPlex",
        "BSD-style licence of JavaPlex",
    ),
    "lpm-range": Dataset(
        "50,000 range patches",
        "Distributed with JavaPlex; inferred to be from the Brown database of Huang and Lee",
        "BSD-style licence of JavaPlex",
    ),
    "van-hateren": Dataset("44 linear photographs", *_VAN_HATEREN),
    "helsinki": Dataset(
        "13 grey photographs",
        "Janne Sinkkonen, distributed by the Helsinki ICA group",
        "non-commercial use only",
    ),
    WHOLE_COLLECTION: Dataset("all 4,167 photographs", *_VAN_HATEREN),
}


class Source(NamedTuple):
    file: str
    size: int | None
    sha256: str | None
    url: str


#: No size or checksum is published. The hashes of `van-hateren` vouch for what it unpacks to.
ARCHIVE = Source(
    "vanhateren_iml.zip",
    None,
    None,
    "https://pirsquared.org/research/vhatdb/full/vanhateren_iml.zip",
)


@cache
def sources(dataset: str) -> list[Source]:
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as file:
        return [
            Source(row["file"], int(row["bytes"]), row["sha256"], row["url"])
            for row in csv.DictReader(file, delimiter="\t")
            if row["dataset"] == dataset
        ]
