"""What each command does with its parsed arguments."""

import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tabulate import tabulate

from natstats._base import Array, InputError
from natstats.harness import registry
from natstats.harness.claim import Verdict
from natstats.harness.fetch import Fetcher
from natstats.harness.runner import validate
from natstats.images.formats import SUFFIXES, is_saved_summary
from natstats.images.paths import expand
from natstats.images.read import Reader
from natstats.report import outputs
from natstats.report.document import Result, document
from natstats.report.text import as_text, printable
from natstats.stats.batch import Batch
from natstats.stats.comparison import run_comparison
from natstats.stats.likelihood_table import tabulate_likelihoods
from natstats.stats.summarize import gather


def run(arguments: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    command = {c.__name__: c for c in (_validate, _fetch, _analyze, _compare, _likelihood)}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            _check_paths(arguments)
            return command["_" + arguments.command](arguments)
    except InputError as error:
        _say(f"error: {error}")
        return 2


def _check_paths(arguments: Namespace) -> None:
    """Refuse a bad destination before the work, and any that would cost the user an input."""
    given = [*getattr(arguments, "paths", []), *(getattr(arguments, side, "") for side in "ab")]
    inputs = [os.path.realpath(path) for item in filter(None, given) for path in expand(item)]
    if not hasattr(arguments, "a") and (repeats := len(inputs) - len(set(inputs))):
        _say(f"warning: {repeats} of the files are repeats, which makes the intervals too narrow")
    files = {flag: getattr(arguments, flag, None) for flag in ("json", "html", "save", "points")}
    outputs.check_writable(*files.values(), folder=getattr(arguments, "figures", None))
    taken = set(inputs)
    for flag, name in files.items():
        if not name:
            continue
        is_image = Path(name).suffix.lower() in SUFFIXES and os.path.exists(name)
        renewed = flag == "save" and is_saved_summary(name)
        if not renewed and (os.path.realpath(name) in taken or (is_image and flag != "points")):
            raise InputError(f"{name}: --{flag} would overwrite an input or another output")
        taken.add(os.path.realpath(name))


def _say(message: str) -> None:
    print("natstats: " + "\n  ".join(map(printable, message.split("\n  "))), file=sys.stderr)


def _report(result: Result, arguments: Namespace) -> None:
    content = document(result, arguments.seed)
    if not sys.stdout.isatty():  # or the report, which lists them too, is in plain sight
        for key, label in (("skipped", "skipped "), ("doubts", "")):
            for remark in content.get(key, []):
                _say(f"warning: {label}{remark['path']}: {remark['reason']}")
    try:
        outputs.write(result, content, arguments.json, arguments.html, arguments.figures)
    finally:
        print(as_text(content), flush=True)


def _validate(arguments: Namespace) -> int:
    names = ("keyword", "offline", "full", "seed", "van_hateren", "brown")
    result = validate(**{name: getattr(arguments, name) for name in names})
    lacking = arguments.require_data and Verdict.STAND_IN in result.verdicts.values()
    if lacking:
        _say("--require-data was given, and a data set is out of reach")
    if not result.ok:
        _say("a verdict is not the one that its claim expects")
    _report(result, arguments)
    return int(lacking or not result.ok)


def _fetch(arguments: Namespace) -> int:
    if unknown := [name for name in arguments.names if name not in registry.DATASETS]:
        raise InputError(f"no data set is named {unknown[0]}; try {', '.join(registry.DATASETS)}")
    fetcher = Fetcher()
    fetched = {name: fetcher.fetch(name) for name in arguments.names}
    rows = []
    for name, dataset in registry.DATASETS.items():
        size = sum(source.size or 0 for source in registry.sources(name))
        shown = f"{size / 1e6:.1f} MB" if size else "13 GB"
        rows.append(
            [name, shown, "yes" if fetcher.is_cached(name) else "no", dataset.what, dataset.terms]
        )
    print(tabulate(rows, ["data set", "size", "cached", "contents", "terms"]))
    print(f"\nThe cache is {fetcher.cache}")
    for name, files in fetched.items():
        print(f"{name}: {files[0].parent if files else 'out of reach'}")
    return 0 if all(fetched.values()) else 1


@contextmanager
def _executor(arguments: Namespace) -> Iterator[Executor | None]:
    if arguments.jobs is not None and (arguments.jobs < 1 or arguments.scheduler):
        raise InputError("--jobs must be at least 1, and does not go with --scheduler")
    if arguments.scheduler:
        try:
            from distributed import Client

            client = Client(arguments.scheduler, timeout=10, set_as_default=False)
        except ImportError:
            raise InputError(
                "--scheduler needs the extra `dask`: pip install distributed"
            ) from None
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {arguments.scheduler}: {error}"
            ) from None
        with client:
            if not client.nthreads():
                _say(f"waiting for a worker to join {arguments.scheduler}")
            try:
                yield client.get_executor(pure=False)
            except Exception as error:
                if isinstance(error, InputError):
                    raise
                raise InputError(
                    f"the cluster at {arguments.scheduler} failed: {error!r}"
                ) from error
    elif arguments.jobs:
        with ThreadPoolExecutor(arguments.jobs) as pool:
            yield pool
    else:
        yield None


@contextmanager
def _batch(arguments: Namespace) -> Iterator[Batch]:
    reader = Reader(arguments.kind, arguments.transfer, arguments.missing, arguments.variable)
    with _executor(arguments) as executor:
        yield Batch(reader, executor, arguments.strict)


def _analyze(arguments: Namespace) -> int:
    if arguments.points and Path(arguments.points).suffix.lower() not in (".npy", ".mat"):
        raise InputError(f"{arguments.points}: --points writes .npy or .mat")
    points: list[Array] = []
    with _batch(arguments) as batch:
        on_points = points.append if arguments.points else None
        summary = gather(arguments.paths, batch, arguments.seed, on_points)
    if arguments.save:
        summary.save(arguments.save)
    if arguments.points:
        outputs.write_points(points, arguments.points)
    _report(summary, arguments)
    return 0


def _compare(arguments: Namespace) -> int:
    with _batch(arguments) as batch:
        result = run_comparison(
            arguments.a, arguments.b, batch, paired=arguments.paired, seed=arguments.seed
        )
    _report(result, arguments)
    if arguments.fail_if_different and not result.decidable:
        raise InputError("there are too few images to decide, so this gate could never fail")
    return int(arguments.fail_if_different and result.different)


def _likelihood(arguments: Namespace) -> int:
    sizes = {"patch_size": arguments.patch_size, "components": arguments.components}
    with _batch(arguments) as batch:
        result = tabulate_likelihoods(arguments.paths, batch, seed=arguments.seed, **sizes)
    _report(result, arguments)
    return 0
