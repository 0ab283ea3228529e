"""The types of arrays and paths."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # so that `natstats --help` need not load NumPy
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any
PathLike = str | os.PathLike[str]
