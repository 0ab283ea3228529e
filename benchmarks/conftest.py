"""A pytest-benchmark view of the workloads. Under --benchmark-disable each runs once, and small."""

from contextlib import chdir
from functools import cache

import pytest

from natstats import pytest_plugin
from natstats._base import InputError
from natstats.harness import Run
from natstats.harness.checks import check, parse_tolerances
from natstats.harness.fetch import Fetcher
from natstats.implementations import FUNCTIONS
from natstats.implementations.adapter import adapt
from natstats.pytest_plugin.options import arguments_of


def pytest_addoption(parser):
    pytest_plugin.add_options(parser)
    pytest_plugin.add_plain_names(parser)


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
    given = arguments_of(config)
    if given.against is not None:
        raise InputError("--against is for `natstats bench`, which takes turns with the revision")
    return {x: checked_and_loaded(x, *given.tolerance) for x in ["fast", *given.implementation]}


@cache
def checked_and_loaded(name, *tolerances):
    """A user's module is imported here only once it has passed the check in its own process."""
    if name != "fast" and (faults := check(name, tolerances=parse_tolerances(tolerances)).faults):
        causes = "; ".join(f"{function} {fault}" for function, fault in faults.items())
        raise InputError(f"{name} fails `natstats check` ({causes})")
    with chdir("."):  # pytest-benchmark has yet to resolve its paths
        return adapt(name)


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
def tolerances(pytestconfig):
    return parse_tolerances(arguments_of(pytestconfig).tolerance)


@pytest.fixture(scope="session")
def small(pytestconfig):
    return pytestconfig.option.benchmark_disable and not pytestconfig.option.benchmark_enable


@pytest.fixture(scope="session")
def run(small):
    """The way to the data sets. A small run downloads none."""
    return Run(fetcher=Fetcher(offline=small))
