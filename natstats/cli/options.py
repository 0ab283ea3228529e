"""How a command is declared, and the options that several commands share."""

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

Options = dict[str, dict[str, Any]]


def option(metavar: str | tuple[str, ...], help: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **settings}


def flag(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def repeated(metavar: str, help: str) -> dict[str, Any]:
    return option(metavar, f"{help}; may be repeated", action="append", default=[])


TOLERANCE_OPTION: Options = {
    "--tolerance": repeated("FUNCTION=VALUE", "admit this error in a function, in its own unit")
}
FORMAT_OPTION: Options = {
    "--format": {
        "choices": ["plain", "markdown", "latex", "csv"],
        "default": "plain",
        "help": "how to print tables (default: plain)",
    }
}
OUTPUT_OPTIONS: Options = {
    "--seed": option("N", "the seed of all random draws (default: 0)", type=int, default=0),
    "--json": option("FILE", "write the results as JSON"),
    "--html": option("FILE", "write one self-contained page"),
    "--figures": option("DIR", "save the figures as PDF and PNG"),
    **FORMAT_OPTION,
}
READ_OPTIONS: Options = {
    "--kind": {
        "choices": ["optical", "range", "disparity"],
        "default": "optical",
        "help": "default: optical",
    },
    "--transfer": option(
        "{auto,srgb,linear,log}",
        "how values are encoded, for all sets or for each, as in auto,srgb (default: as "
        "the file declares, or else sRGB for 8-bit photographs and linear for the rest)",
        default="auto",
    ),
    "--missing": option("VALUE", "also treat pixels of this value as missing", type=float),
    "--variable": option("NAME", "the array to take from .mat, .npz and .exr files"),
    "--channel-axis": option(
        "AXIS",
        "the axis of an array that holds its colours, where its shape does not say",
        type=int,
    ),
    "--value-range": option(
        ("LOW", "HIGH"), "the stored values of black and white, such as -1 1", type=float, nargs=2
    ),
    "--strict": {
        "action": BooleanOptionalAction,
        "help": "stop at an unusable file, instead of skipping it (default: only in a gate)",
    },
    "--jobs": option("N", "images to work on at once (default: all cores)", type=int),
    "--scheduler": option("ADDRESS", "work on this Dask cluster"),
}


Command = Callable[[Namespace], int]
#: By name, each command and its arguments.
COMMANDS: dict[str, tuple[Command, Options]] = {}


def command(*groups: Options) -> Callable[[Command], Command]:
    """Declare the command of this function's name. Its docstring is the help."""

    def register(run: Command) -> Command:
        COMMANDS[run.__name__] = run, {k: v for group in groups for k, v in group.items()}
        return run

    return register
