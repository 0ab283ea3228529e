"""The options of `natstats validate` under pytest, where a project may have its own `--seed`.

Each has a name that starts with `--natstats-`, and also its plain name if nobody else has taken it.
"""

from argparse import Namespace
from collections.abc import Generator, Iterable
from itertools import pairwise
from typing import Any

import pytest

from natstats.cli.claims import VALIDATE_OPTIONS
from natstats.cli.options import OUTPUT_OPTIONS, Options

_OPTIONS: Options = VALIDATE_OPTIONS | OUTPUT_OPTIONS
# benchmarks/ takes several implementations.
_OPTIONS["--implementation"] = _OPTIONS["--implementation"] | {"action": "append", "default": None}
#: Well-known plugins have the names of the outputs, so those are never taken.
_PLAIN = (*VALIDATE_OPTIONS, "--seed")


def _key(flag: str) -> str:
    return _OPTIONS[flag].get("dest", flag[2:].replace("-", "_"))


def _add(parser: pytest.Parser, name: str, flag: str, **changes: Any) -> None:
    settings = _OPTIONS[flag] | {"dest": f"natstats_{_key(flag)}", **changes}
    if _is_free(parser, name):  # validation/, benchmarks/ and the plugin may each ask
        parser.getgroup("natstats").addoption(name, **settings)


def _is_free(parser: pytest.Parser, name: str) -> bool:
    try:
        return bool(parser.parse_known_and_unknown_args([f"{name}=0"])[1])
    except pytest.UsageError:  # it is known, and takes no such value
        return False


def add_options(parser: pytest.Parser) -> None:
    for flag in _OPTIONS:
        _add(parser, f"--natstats{flag[1:]}", flag)


def add_plain_names(parser: pytest.Parser, flags: Iterable[str] = _PLAIN) -> None:
    for flag in flags:
        _add(parser, flag, flag, help=f"the same as --natstats{flag[1:]}")


def arguments_of(config: pytest.Config) -> Namespace:
    """The options as the command has them, except that `implementation` is a list."""
    given = {_key(flag): config.getoption(f"natstats_{_key(flag)}") for flag in _OPTIONS}
    return Namespace(**given | {"implementation": given["implementation"] or []})


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    """The project's conftest.py has the first choice, so the plain names are added after it."""
    takes_a_value = [flag for flag in _PLAIN if "metavar" in _OPTIONS[flag]]
    paths = early_config.known_args_namespace.file_or_dir
    for flag, value in pairwise(args):
        # Until then pytest takes their values for paths, and would look for conftest.py there.
        if flag in takes_a_value and value in paths:
            paths.remove(value)
    yield
    # A conftest.py that is loaded later may want a name too, so only those in use are taken.
    add_plain_names(parser, {word.partition("=")[0] for word in args}.intersection(_PLAIN))
