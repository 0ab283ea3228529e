"""The declaration of a data set: its files, their hashes and their addresses."""

import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from urllib.parse import quote

from natstats._base import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """A set of files that claims read through `Run.files`.

    Parameters
    ----------
    name : str
        Names its rows, and its folder in the cache and in a mirror.
    files : mapping
        The SHA-256 hash of each file, by its name.
    base_url : str
        The folder on the web that holds the files.
    urls : mapping
        The address of any file that is elsewhere.
    credit, contents, terms : str
        Who made the data, what they are, and how they may be used. Reports repeat these.
    has_stand_in : bool
        Whether its claims ask `Run.reaches`, and go on with other data if it is out of reach.
        Their rows are then `stand-in`. Otherwise they are `not run`.
    own_copy_only : bool
        Whether it has rows only when the user brings a copy, because no download is known.
    read_with : tuple of Dataset
        Other sets that its rows may read. If a run fetches those, they are as urgent as this one.
    unit, size, whole_size
        The set holds `size` such units, by default one for each file, out of a collection of
        `whole_size`. An imprecise row uses these to say how much data would decide it.
    """

    name: str
    _: KW_ONLY
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    base_url: str = ""
    urls: Mapping[str, str] = field(default_factory=dict, repr=False)
    credit: str = ""
    contents: str = ""
    terms: str = ""
    has_stand_in: bool = False
    own_copy_only: bool = False
    read_with: tuple["Dataset", ...] = field(default=(), repr=False)
    unit: str = "files"
    size: int | None = None
    whole_size: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w. -]*", self.name):
            raise InputError(f"{self.name!r} cannot name a data set: it is no plain folder name")
        for file, sha256 in self.files.items():
            if {"", ".", ".."} & set(re.split(r"[/\\:]", file)):
                raise InputError(f"{self.name}: {file!r} is not a path within the set's folder")
            if not re.fullmatch(r"(sha256:)?[0-9a-fA-F]{64}", str(sha256)):
                raise InputError(f"{self.name}: the hash of {file} is not 64 hexadecimal digits")
        hashes = {file: h.removeprefix("sha256:").lower() for file, h in self.files.items()}
        object.__setattr__(self, "files", hashes)
        if self.base_url and "://" not in self.base_url:  # code may change the working folder later
            object.__setattr__(self, "base_url", os.path.abspath(self.base_url))

    def url(self, file: str) -> str:
        return self.urls.get(file) or file_under(self.base_url, file)


def file_under(base: str, file: str) -> str:
    """The place of a file below a URL or a folder."""
    return f"{base.rstrip('/')}/{quote(file) if '://' in base else file}"
