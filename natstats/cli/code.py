"""The commands that take a user's code: check, bench and leaderboard."""

import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from operator import attrgetter
from typing import Any

from natstats._base import InputError, say
from natstats.cli.options import (
    OUTPUT_OPTIONS,
    TOLERANCE_OPTION,
    Options,
    command,
    flag,
    option,
    repeated,
)

_OUTPUTS = {name: settings for name, settings in OUTPUT_OPTIONS.items() if name != "--figures"}
_MODULE = option("MODULE", "a dotted name, a .py file, fast or reference")


_CODE_OPTIONS: Options = {
    "--function": repeated("NAME", "only this function, such as nearest_edge"),
    "--timeout": option("SECONDS", "fail a call that takes longer (default: 600)", type=float),
    **TOLERANCE_OPTION,
}


def _code_settings(arguments: Namespace) -> dict[str, Any]:
    from natstats.harness.checks import parse_tolerances

    settings = {"functions": arguments.function, "quick": arguments.quick, "seed": arguments.seed}
    settings["tolerances"] = parse_tolerances(arguments.tolerance)
    return settings if arguments.timeout is None else settings | {"timeout": arguments.timeout}


@command({"module": _MODULE, "--quick": flag("fewer random rows")}, _CODE_OPTIONS, _OUTPUTS)
def check(arguments: Namespace) -> int:
    """Check your implementation against the reference."""
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import guard
    from natstats.harness.checks import check
    from natstats.report.check import check_report

    guard(arguments, [arguments.module])
    result = check(arguments.module, **_code_settings(arguments))
    show(check_report(result), arguments)
    return 0 if result.ok else 1


@command(
    {
        "modules": {"nargs": "*", **_MODULE},
        "--quick": flag("fewer turns and smaller sizes"),
        "--fail-slower": option(
            "PERCENT", "exit 1 if a later module is over PERCENT slower than the first", type=float
        ),
        "--against": option("REV", "put this git revision of your module first"),
        "--history": option("FILE", "add this run to a file of past runs, which --html plots"),
    },
    _CODE_OPTIONS,
    _OUTPUTS,
)
def bench(arguments: Namespace) -> int:
    """Check your implementations, and time them beside ours and other libraries."""
    from natstats.bench.benchmark import bench
    from natstats.bench.history import append_history, read_history, this_run
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import guard
    from natstats.report.bench import bench_report

    guard(arguments, arguments.modules, updated=[arguments.history])
    history = read_history(arguments.history) if arguments.history else []
    result = bench(
        arguments.modules,
        fail_slower=arguments.fail_slower,
        against=arguments.against,
        history=history,
        **_code_settings(arguments),
    )
    writers = []
    if arguments.history:
        history.append(this_run(result, arguments.modules))
        writers.append(partial(append_history, arguments.history, history[-1]))
    show(bench_report(result, history), arguments, *writers)
    return result.status


@command(
    {
        "--model": repeated("MODULE:OBJECT", "an unfitted object with fit and score_samples"),
        "--scores": repeated("NAME=FILE.npy", "log densities of natstats.bsds300('test')"),
        "--quick": flag("fewer patches and a smaller mixture"),
        "--patches": option(
            "N", "training patches (default: 2000000, or 200000 if quick)", type=int
        ),
        "--offline": flag("fetch nothing; use the cache"),
    },
    OUTPUT_OPTIONS,
)
def leaderboard(arguments: Namespace) -> int:
    """Score density models on the BSDS300 benchmark."""
    from natstats.cli.outputs import show
    from natstats.cli.overwriting import guard, make_absolute
    from natstats.implementations import located
    from natstats.papers.bsds300.leaderboard import leaderboard
    from natstats.report.leaderboard import report

    make_absolute(arguments)
    files = _score_files(arguments.scores)
    modules = {text: located(text.rpartition(":")[0]) for text in arguments.model}
    guard(arguments, [*files.values(), *modules.values()], figures=lambda: ["leaderboard"])
    options = {name: getattr(arguments, name) for name in ("quick", "patches", "seed", "offline")}
    with _printing_to_stderr(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).* has no score: ")  # they are errors below
        scores = {name: _load_scores(name, path) for name, path in files.items()}
        models = {text: _load_model(text, module) for text, module in modules.items()}
        result = leaderboard(models, scores=scores, **options)
    for name, cause in result.failures.items():
        say(f"error: {name} has no score: {cause}")
    show(report(result), arguments)
    return 2 if result.failures else int(any(entry.suspect for entry in result.models.values()))


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """What a user's code prints, from Python or from below it, would spoil the table."""
    kept = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _score_files(given: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for text in given:
        name, _, path = text.partition("=")
        if not (name and path):
            raise InputError(f"--scores {text}: expected NAME=FILE.npy")
        if name in files:
            raise InputError(f"--scores {text}: the name {name} is given twice")
        files[name] = os.path.expanduser(path)
    return files


def _load_scores(name: str, path: str) -> Any:
    from numpy.lib.format import open_memmap

    try:
        # Mapped, so that a file of the wrong length is refused unread.
        return open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"{name}: {path} cannot be read: {error.strerror}") from error
    except Exception as error:  # a damaged header gives several kinds of error
        raise InputError(f"{name}: {path} is no .npy file of numbers: {error}") from error


def _load_model(text: str, module: str) -> Any:
    from natstats.implementations import import_user_module

    name = text.rpartition(":")[2]
    if not (module and name):
        raise InputError(f"--model {text}: expected MODULE:OBJECT, such as mine.py:model")
    try:
        return attrgetter(name)(import_user_module(module))
    except AttributeError as error:
        raise InputError(f"--model {text}: {module} has no object named {name}") from error
