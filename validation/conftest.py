"""Options, the shared run, and the closing table of `pytest validation/`."""

import pytest

from natstats._base import InputError
from natstats.cli import outputs
from natstats.cli.options import OUTPUT_OPTIONS
from natstats.cli.validate import VALIDATE_OPTIONS
from natstats.harness import runner
from natstats.report.document import document
from natstats.report.text import as_text
from validation import gate

SUITE = pytest.StashKey["Suite"]()


def pytest_addoption(parser):
    group = parser.getgroup("natstats")
    for flag, settings in VALIDATE_OPTIONS.items():
        group.addoption(flag, **settings)
    for flag, settings in OUTPUT_OPTIONS.items():
        prefixed = "--natstats" + flag[1:]
        group.addoption(prefixed, *[flag] * (flag == "--seed"), **settings)
    group.addoption("--update-baseline", action="store_true", help="record the rows that run")


class Suite:
    """The run that all tests share, and the rows that they have measured."""

    def __init__(self, option):
        self.option, self.rows, self.report = option, [], ""
        self.files = option.natstats_json, option.natstats_html, option.natstats_figures
        outputs.check_writable(*self.files[:2], folder=self.files[2])
        self.run = runner.start(
            seed=option.natstats_seed,
            full=option.full,
            offline=option.offline,
            van_hateren=option.van_hateren,
            brown=option.brown,
        )
        if option.update_baseline and not gate.is_gated(self.run):
            raise InputError("--update-baseline needs the default seed, sizes and data")
        try:
            self.baseline = gate.load()
        except (ValueError, KeyError) as error:
            raise InputError(f"{gate.PATH}: not a readable baseline: {error}") from error

    def finish(self):
        if self.option.update_baseline:
            gate.update(self.baseline, self.run, self.rows)
            status = f"Baseline updated: {gate.PATH}"
        elif gate.is_gated(self.run):
            n = sum(gate.section(self.run, row) is not None for row in self.rows)
            status = f"Drift: {n} of {len(self.rows)} rows were compared with the baseline."
        else:
            status = "Drift: not gated, since the seed, sizes or data are not the baseline's."
        result = runner.conclude(self.run, self.rows)
        content = document(result)
        outputs.write(result, content, *self.files)
        self.report = status + "\n" + as_text(result, content)


def pytest_configure(config):
    try:
        config.stash[SUITE] = Suite(config.option)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture
def suite(request):
    return request.config.stash[SUITE]


@pytest.fixture(scope="session", autouse=True)
def _fetch_first(request):
    """Fetch outside pytest's capture, so that progress and advice can be seen."""
    run, capture = (
        request.config.stash[SUITE].run,
        request.config.pluginmanager.getplugin("capturemanager"),
    )
    rows = [item.callspec.params for item in request.session.items if hasattr(item, "callspec")]
    needed = {
        name
        for row in rows
        if "claim" in row
        for name in (row["dataset"], *row["claim"].also_reads)
    }
    with capture.global_and_fixture_disabled():
        try:
            for name in sorted(needed - {""}):
                run.files(name)
        except InputError as error:
            pytest.exit(str(error), returncode=2)


def pytest_sessionfinish(session):
    if session.config.stash[SUITE].rows:
        session.config.stash[SUITE].finish()


def pytest_unconfigure(config):
    # After pytest's own closing line, so that the last line says what was left unchecked.
    if SUITE in config.stash and config.stash[SUITE].report:
        config.pluginmanager.getplugin("terminalreporter").write_line(
            "\n" + config.stash[SUITE].report
        )
