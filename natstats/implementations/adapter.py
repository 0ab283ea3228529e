"""From a module to an Implementation, whose functions guard their input and check their results."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from natstats import reference
from natstats._base import Array, InputError, PathLike
from natstats._fast import standby
from natstats.implementations import fast
from natstats.implementations.importing import import_user_module
from natstats.implementations.interface import FUNCTIONS, TABLES, Implementation
from natstats.implementations.results import FORMS, as_arrays, numbers, on_the_host
from natstats.reference.numerics import built_once

OUR_MODULES = {"fast": fast, "reference": reference}


class CallFailed(InputError):
    """A function of a module gave no usable result. The message follows its name and a colon."""


@dataclass(frozen=True)
class OwnFunction:
    name: str
    function: Callable[..., Any]
    #: Gives the module's own sites, in the order that its `voronoi_cell` follows.
    sites: Callable[[], Array]
    #: Rows are measured on several threads, but a user's module may have a buffer or a seed.
    one_at_a_time: AbstractContextManager[Any]

    def __call__(self, *arguments: Any) -> Any:
        with self.one_at_a_time, _failing_as_a_call():
            return self.in_our_form(self.work(*copied(arguments)), *arguments)

    def work(self, *arguments: Any) -> Any:
        """The part of a call that is the module's own, and so is timed."""
        return as_arrays(self.name, self.function(*arguments))

    def in_our_form(self, arrays: Any, *arguments: Any) -> Any:
        result = FORMS[self.name](arrays, *arguments)
        return _our_cells(self.sites)[result] if self.name == "voronoi_cell" else result


def copied(arguments: tuple[Any, ...]) -> list[Any]:
    """A user's function may overwrite the arrays that it is given."""
    return [np.array(x) if isinstance(x, np.ndarray | list) else x for x in arguments]


def adapt(source: PathLike | ModuleType) -> Implementation:
    """Import "fast", "reference", a dotted name or a .py file here, or take a module as it is."""
    if isinstance(source, ModuleType):
        name, module = source.__name__, source
    else:
        name = str(source)
        module = OUR_MODULES.get(name) or import_user_module(source)
    _refuse_near_misses(name, module)
    tables = {key: partial(_table, getattr(module, key)) for key in TABLES if hasattr(module, key)}
    sites = tables.get("voronoi_sites", reference.voronoi_sites)
    lock = nullcontext() if source in OUR_MODULES else threading.RLock()
    functions = {
        key: OwnFunction(key, getattr(module, key), sites, lock)
        for key in FUNCTIONS
        if hasattr(module, key)
    }
    if not functions:
        raise InputError(f"{name}: it offers none of the functions {', '.join(FUNCTIONS)}")
    return Implementation(name, {**functions, **tables}, is_users=source not in OUR_MODULES)


#: One wrong letter in the shortest search's name is this alike. fit_ica and fit_pca are less so.
_NEAR_MISS = 0.87


def _refuse_near_misses(name: str, module: ModuleType) -> None:
    """A misspelt function would go unchecked, and ours would run in its place."""
    # What it has only imported from natstats is not its own.
    own = [
        key
        for key, value in vars(module).items()
        if callable(value) and not str(getattr(value, "__module__", "")).startswith("natstats.")
    ]
    lacking = {key.replace("_", ""): key for key in FUNCTIONS if key not in own}
    for key in own:
        if not (key in FUNCTIONS or key.startswith("_") or isinstance(getattr(module, key), type)):
            for meant in get_close_matches(key.lower().replace("_", ""), lacking, 1, _NEAR_MISS):
                raise InputError(
                    f"{name}: it has {key}, but no {lacking[meant]} of its own. Correct the name, "
                    "or start it with an underscore if it is a helper"
                )


def _table(table: Any) -> Array:
    with _failing_as_a_call():
        return on_the_host(table() if callable(table) else table).copy()


@contextmanager
def _failing_as_a_call() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # even an exit
        raise CallFailed(cause_of(error)) from error


@built_once
def _our_cells(sites: Callable[[], Array]) -> Array:
    return standby.voronoi_cell(numbers(sites(), "the result of voronoi_sites", (17_520, 8)))


def cause_of(error: BaseException) -> str:
    """Why a call of a user's function failed, in words that follow its name and a colon."""
    if isinstance(error, InputError):
        return str(error)
    return f"it raised {type(error).__name__}: {error}"
