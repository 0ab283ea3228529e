"""The command line. Commands import what they need as they run, so that `--help` is instant."""

from natstats.cli.exit_status import main

__all__ = ["main"]
