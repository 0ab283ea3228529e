"""A store that moves to a temporary file when it outgrows memory."""

import pickle
import tempfile
from contextlib import suppress
from typing import IO, Any

#: Beyond this many bytes, histograms and arrays wait in a temporary file.
_IN_MEMORY = 32_000_000


class Spool:
    """Holds objects by number, in bounded memory."""

    def __init__(self) -> None:
        self._items: list[Any] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def put(self, item: object, size: int) -> int:
        self._bytes += size
        if size and self._bytes > _IN_MEMORY:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115  (see `close`)
                place = self._file.seek(0, 2)
                pickle.dump(item, self._file, protocol=5)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    f"{tempfile.gettempdir()}: a temporary file cannot be written: "
                    f"{error.strerror}. Free some space there, or set TMPDIR to another folder"
                ) from error
            item = place
        self._items.append(item)
        return len(self._items) - 1

    def __getitem__(self, number: int) -> Any:
        if self._file and isinstance(place := self._items[number], int):
            self._file.seek(place)
            return pickle.load(self._file)
        return self._items[number]

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()
