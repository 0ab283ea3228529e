"""A pytest-benchmark view of the workloads. Under --benchmark-disable each runs once, and small."""

import pytest

from natstats._base import InputError
from natstats.harness import Run
from natstats.harness.fetch import Fetcher
from natstats.implementations import FUNCTIONS, load_implementation


def pytest_addoption(parser):
    parser.getgroup("natstats").addoption(
        "--implementation",
        action="append",
        default=[],
        metavar="MODULE",
        help="also time this module; may be repeated",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if config.getoption("numprocesses", None) or config.getoption("tx", None):
        raise pytest.UsageError(
            "the benchmarks cannot run under pytest-xdist, since they would slow each other down; "
            "leave out -n"
        )
    try:
        implementations(config)
    except InputError as error:
        raise pytest.UsageError(str(error)) from error


def implementations(config):
    return {name: load_implementation(name) for name in ["fast", *config.option.implementation]}


def pytest_generate_tests(metafunc):
    if "implementation" in metafunc.fixturenames:
        cases = [
            pytest.param(function, module, id=f"{function}-{name}")
            for function in FUNCTIONS
            for name, module in implementations(metafunc.config).items()
            if function in module.offers
        ]
        metafunc.parametrize(("function", "implementation"), cases)


@pytest.fixture(scope="session")
def small(pytestconfig):
    return pytestconfig.option.benchmark_disable and not pytestconfig.option.benchmark_enable


@pytest.fixture(scope="session")
def run(small):
    """The way to the data sets. A small run downloads none."""
    return Run(_fetcher=Fetcher(offline=small))
