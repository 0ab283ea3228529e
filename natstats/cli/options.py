"""The options that several commands share. Importing this loads nothing heavy."""

from argparse import ArgumentParser
from typing import Any

Options = dict[str, dict[str, Any]]

FORMAT_OPTION: Options = {
    "--format": {
        "choices": ["plain", "markdown", "latex", "csv"],
        "default": "plain",
        "help": "how to print tables (default: plain)",
    },
}
OUTPUT_OPTIONS: Options = {
    "--seed": {
        "type": int,
        "default": 0,
        "metavar": "N",
        "help": "the seed of all random draws (default: 0)",
    },
    "--json": {"metavar": "FILE", "help": "write the results as JSON"},
    "--html": {"metavar": "FILE", "help": "write one self-contained page"},
    "--figures": {"metavar": "DIR", "help": "save the figures as PDF and PNG"},
    **FORMAT_OPTION,
}
READ_OPTIONS: Options = {
    "--kind": {
        "choices": ["optical", "range", "disparity"],
        "default": "optical",
        "help": "default: optical",
    },
    "--transfer": {
        "choices": ["auto", "srgb", "linear", "log"],
        "default": "auto",
        "help": "how values are encoded (default: as the file declares, or else sRGB for 8-bit "
        "photographs and linear for the rest)",
    },
    "--missing": {"type": float, "metavar": "VALUE", "help": "a further code for a missing pixel"},
    "--variable": {"metavar": "NAME", "help": "the array to take from .mat, .npz and .exr files"},
    "--channel-axis": {
        "type": int,
        "metavar": "AXIS",
        "help": "the axis of an array that holds its colours, such as 0 for (3, rows, columns)",
    },
    "--value-range": {
        "type": float,
        "nargs": 2,
        "metavar": ("LOW", "HIGH"),
        "help": "the stored values of black and white, such as -1 1",
    },
    "--strict": {
        "action": "store_true",
        "help": "stop at an unusable file, instead of skipping it",
    },
    "--jobs": {
        "type": int,
        "metavar": "N",
        "help": "images to work on at once (default: all cores)",
    },
    "--scheduler": {"metavar": "ADDRESS", "help": "work on this Dask cluster"},
}


def add_options(parser: ArgumentParser, *groups: Options) -> None:
    for options in groups:
        for flag, settings in options.items():
            parser.add_argument(flag, **settings)
