"""What a command prints, and the files that it writes."""

import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from natstats._base import InputError, atomic_write, say
from natstats.cli.overwriting import check_replaceable
from natstats.report import Report, as_json, as_text

Writer = Callable[[], None]


def show(report: Report, arguments: Namespace, *others: Writer) -> None:
    """Print the report, write the files that the arguments ask for, and call any other writers."""
    # On a terminal the plain report, which lists these too, is in plain sight.
    if not (sys.stdout and sys.stdout.isatty() and arguments.format != "csv"):
        for line in report.warnings:
            say(f"warning: {line}")
    files = arguments.json, arguments.html, getattr(arguments, "figures", None)
    _attempt_all(
        *others,
        partial(write, report, *files, seed=arguments.seed),
        lambda: print_out(as_text(report, arguments.format)),
    )


def print_out(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"standard output cannot be written: {error.strerror}") from error


def _attempt_all(*writers: Writer) -> None:
    """Let no output's failure cost the user the others, and report the failures at the end."""
    failures: list[Exception] = []
    for writer in writers:
        try:
            writer()
        except Exception as error:
            failures.append(error)
    for failure in failures:
        if not isinstance(failure, InputError | BrokenPipeError):
            raise failure
    if messages := [str(failure) for failure in failures if isinstance(failure, InputError)]:
        raise InputError("\n  ".join(messages))
    if failures:
        raise failures[0]


def write(
    report: Report,
    json: str | None = None,
    html: str | None = None,
    figures: str | None = None,
    seed: int | None = None,
) -> None:
    def write_text(path: str, option: str, render: Callable[[Report, int | None], str]) -> None:
        text = render(report, seed)
        check_replaceable(path, option)  # a file may have appeared since the run began
        with atomic_write(path) as file:
            file.write(text.encode())

    writers: list[Writer] = [partial(write_text, json, "json", as_json)] if json else []
    if html or figures:  # this loads matplotlib
        from natstats.report.page import as_page, save_figures

        writers += [partial(write_text, html, "html", as_page)] if html else []
        writers += [partial(save_figures, report, figures)] if figures else []
    _attempt_all(*writers)
