"""Where the cache is, and which of its folders holds a version of a data set.

A run reads its files long after it has verified them, so no other run may replace them with another
version. The first version to be fetched keeps the set's own folder, and any other gets a new one.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import pooch

from natstats._base import InputError, atomic_write, locked
from natstats.harness.dataset import Dataset


def cache_folder() -> Path:
    return Path(
        os.path.expanduser(os.environ.get("NATSTATS_CACHE") or pooch.os_cache("natstats"))
    ).absolute()


def folder_of(cache: Path, dataset: Dataset) -> Path:
    claimed = _claimed(cache, dataset)
    if all(claimed.get(file, sha256) == sha256 for file, sha256 in dataset.files.items()):
        return cache / dataset.name
    version = hashlib.sha256(json.dumps(sorted(dataset.files.items())).encode()).hexdigest()
    return cache / f"{dataset.name}@{version[:16]}"


def claim_folder(cache: Path, dataset: Dataset) -> Path:
    """The same, and if that is the set's own folder, keep it for this version from now on."""
    if not dataset.files.keys() <= _claimed(cache, dataset).keys():
        record = _record(cache, dataset)
        with suppress(InputError), locked(record):  # nothing is replaced in a read-only cache
            if folder_of(cache, dataset) == cache / dataset.name:
                files = _claimed(cache, dataset) | dict(dataset.files)
                with atomic_write(record) as file:
                    file.write(json.dumps({"format": 1, "files": files}).encode())
    return folder_of(cache, dataset)


def _record(cache: Path, dataset: Dataset) -> Path:
    return cache / ".versions" / f"{dataset.name}.json"


def _claimed(cache: Path, dataset: Dataset) -> dict[str, str]:
    """The hash of each file that the set's own folder is kept for."""
    try:
        return dict(json.loads(_record(cache, dataset).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
