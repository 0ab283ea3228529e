# SHIM
from natstats.stats.statistics import *  # noqa: F403  # SHIM
