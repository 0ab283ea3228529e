"""Rerun the claims of the papers."""

from argparse import ArgumentParser, Namespace

from natstats.cli.options import OUTPUT_OPTIONS, Options, add_options

#: Shared with `pytest validation/`.
VALIDATE_OPTIONS: Options = {
    "--offline": {"action": "store_true", "help": "fetch nothing; use the cache or stand-ins"},
    "--require-data": {"action": "store_true", "help": "fail if a data set is out of reach"},
    "--full": {
        "action": "store_true",
        "help": "use the paper's Monte Carlo sizes, and vary the likelihood protocol",
    },
    "--van-hateren": {"metavar": "DIR", "help": "your own folder of van Hateren's .iml files"},
    "--brown": {"metavar": "DIR", "help": "your own folder of Brown's .bin range scans"},
}


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, VALIDATE_OPTIONS, OUTPUT_OPTIONS)
    parser.add_argument("-k", dest="keyword", default="", metavar="TEXT", help="only rows named so")


def run(arguments: Namespace) -> int:
    from natstats.cli.outputs import check_paths, report, say
    from natstats.harness.claim import Verdict
    from natstats.harness.runner import validate

    check_paths(arguments)
    names = ("keyword", "offline", "full", "seed", "van_hateren", "brown")
    result = validate(**{name: getattr(arguments, name) for name in names})
    lacking = arguments.require_data and Verdict.STAND_IN in result.verdicts.values()
    if lacking:
        say("--require-data was given, and a data set is out of reach")
    if not result.ok:
        say("a verdict is not the one that its claim expects")
    report(result, arguments)
    return int(lacking or not result.ok)
