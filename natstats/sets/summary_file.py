"""The file of a Summary. An earlier format is migrated as it is read, here and nowhere else.

The file is an .npz with no pickles, and docs/reference.md lists its members. Format 3 has no
hashes, and lists skipped and doubted files by their paths. Format 2 also lacks `missing` and
`encodings`, and format 1 also `contrast` and the sample.
"""

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats.images import EncodingKind, ReadLog, Remark
from natstats.images.arrays import SUMMARY_KEY
from natstats.images.sampling import Protocol
from natstats.sets.features import MISSING
from natstats.stats.histograms import OF_POINTS, SHAPES, Histograms, group_sizes

FORMAT = 4
#: The most that a file may inflate to. The histograms take 24 MB, and the rest is the log.
MAX_BYTES = 500_000_000
#: What a loaded summary gives as the path of a file that was skipped or looked wrong.
UNNAMED = "(name not stored)"
#: More remarks than this mean a damaged file.
_MOST_REMARKS = 10**7
_KEYS = {"format", "protocol", "images", "assumed", "seeds", "skipped", "doubts", "encodings"}
_MEMBERS = {f"{x}.npy" for x in (SUMMARY_KEY, *SHAPES, "hashes", "sample_keys", "sample_features")}

#: One image of the sample: a hash of its histograms, and its features as little-endian float32.
Sampled = tuple[int, bytes]


class Additions(NamedTuple):
    """What a user has added to a file. It is written back as it was found."""

    keys: dict[str, object]
    members: dict[str, bytes]


class Contents(NamedTuple):
    histograms: Histograms
    log: ReadLog
    protocol: Protocol
    seeds: list[int]
    sample: list[Sampled] | None
    hashes: Array
    additions: Additions


def sample_features(sample: list[Sampled]) -> Array:
    return np.frombuffer(b"".join(values for _, values in sample), "<f4").reshape(len(sample), -1)


def write_summary(path: PathLike, contents: Contents) -> None:
    histograms, log, protocol, seeds, sample, hashes, additions = contents
    header = {
        "format": FORMAT,
        "protocol": protocol._asdict(),
        "images": histograms.images,
        "assumed": log.assumed,
        "seeds": seeds,
        "skipped": Counter(remark.without_names() for remark in log.skipped),
        "doubts": Counter(remark.without_names() for remark in log.doubts),
        "encodings": sorted(log.encodings),
        **additions.keys,
    }
    arrays: dict[str, Any] = {SUMMARY_KEY: json.dumps(header)}
    arrays |= {name: counts.astype(np.uint32) for name, counts in histograms.counts.items()}
    arrays["hashes"] = hashes
    if sample is not None:
        arrays["sample_keys"] = np.array([key for key, _ in sample], np.uint64)
        arrays["sample_features"] = sample_features(sample)
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, data in additions.members.items():
            archive.writestr(name, data)
    with atomic_write(path) as file:
        file.write(buffer.getvalue())


def read_summary(path: PathLike) -> Contents:
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it inflates to over the limit of {MAX_BYTES // 10**6} MB")
            return _contents(stored)
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # zip, zlib, JSON and NumPy each fail in their own way
        raise InputError(f"{path}: not a readable summary: {error}") from error


def _contents(stored: Any) -> Contents:
    header = json.loads(str(stored[SUMMARY_KEY]))
    if header["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"its format {header['format']} needs a newer natstats")
    sizes = group_sizes(header["images"])
    counts = {
        name: stored[name].astype(np.uint32, casting="safe").view("i4").reshape(len(sizes), *shape)
        for name, shape in SHAPES.items()
        if name in OF_POINTS or name in stored
    }
    if not counts["cell"].any(axis=1).all():
        raise ValueError("one of its groups has no patches")
    log = ReadLog(
        assumed=Counter(header["assumed"]),
        skipped=_remarks(header["skipped"], header["format"]),
        doubts=_remarks(header["doubts"], header["format"]),
        encodings=set(header.get("encodings") or _encodings_in(header["assumed"])),
    )
    hashes = stored["hashes"] if header["format"] >= 4 else np.empty(0, "<u8")
    additions = Additions(
        {key: value for key, value in header.items() if key not in _KEYS},
        {name: stored.zip.read(name) for name in stored.zip.namelist() if name not in _MEMBERS},
    )
    return Contents(
        Histograms(counts, sizes),
        log,
        Protocol(**header["protocol"]),
        header["seeds"],
        _sample(stored["sample_keys"], stored["sample_features"])
        if "sample_keys" in stored
        else None,
        np.unique(hashes.astype("<u8", casting="safe")),
        additions,
    )


def _sample(keys: Array, features: Array) -> list[Sampled]:
    """Before format 3, the features end without the share of missing pixels."""
    rows = features.astype("<f4").reshape(len(keys), -1)
    rows = np.pad(rows, [(0, 0), (0, MISSING + 1 - rows.shape[1])], constant_values=np.nan)
    return [(key, row.tobytes()) for key, row in zip(keys.tolist(), rows, strict=True)]


def _remarks(stored: Any, format: int) -> list[Remark]:
    """Formats 1 to 3 list paths with their reasons. Later ones count each reason."""
    if format < 4:
        return [Remark(*remark) for remark in stored]
    if sum(map(abs, stored.values())) > _MOST_REMARKS:
        raise ValueError(f"it counts over {_MOST_REMARKS:,} files that were skipped or look wrong")
    return [remark for reason, n in stored.items() for remark in [Remark(UNNAMED, reason)] * n]


def _encodings_in(assumed: Iterable[str]) -> set[EncodingKind]:
    """Before format 3, only these sentences said how the images were decoded."""
    found = (re.match(r"\S+ values (taken|decoded) ", text) for text in assumed)
    return {"curve" if match[1] == "decoded" else "unknown" for match in found if match}
