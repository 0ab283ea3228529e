"""`pytest validation/` is natstats's own plugin, held against the baseline in this folder."""

from pathlib import Path

import pytest

BASELINE = Path(__file__).with_name("baseline.json")


def pytest_addoption(pluginmanager):
    pluginmanager.import_plugin("natstats.pytest_plugin")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    option = config.option
    is_recorded = not (option.natstats_seed or option.full or option.implementation != "fast")
    if option.baseline is None and is_recorded:
        option.baseline = str(BASELINE)
    elif option.baseline is None and option.update_baseline:
        raise pytest.UsageError(
            "--update-baseline needs the default seed, sizes and implementation"
        )
    return (yield)
