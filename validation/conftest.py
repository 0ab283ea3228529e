"""natstats's own plugin gives the options and fixtures here, and this folder's baseline gates."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from natstats import pytest_plugin, reference
from natstats._base import tune_for_threads


def pytest_addoption(parser):
    pytest_plugin.add_options(parser)
    pytest_plugin.add_plain_names(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    tune_for_threads()
    pytest_plugin.start(config, baseline=Path(__file__).with_name("baseline.json"))


@pytest.fixture(scope="session")
def run_with(pytestconfig):
    """Gives the rows' own run, or skips the test if one of the given data sets is out of reach."""
    return pytestconfig.pluginmanager.getplugin("natstats-claims").run_with


@pytest.fixture(scope="session")
def measured(pytestconfig):
    """Gives the harness's row of a name."""
    return pytestconfig.pluginmanager.getplugin("natstats-claims").measured


@pytest.fixture
def code(implementation):
    """The three statistics of the headline tests: the user's own, or else the reference's."""
    names = "high_contrast", "kl_divergence", "fit_exponent"
    return SimpleNamespace(
        **{
            x: getattr(implementation if x in implementation.offers else reference, x)
            for x in names
        }
    )
