"""The command line. Commands import what they need as they run, so that `--help` is instant."""

from natstats.cli.running import main, run_and_exit

__all__ = ["main", "run_and_exit"]
