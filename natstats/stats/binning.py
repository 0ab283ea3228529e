# SHIM
from natstats.stats.histograms import *  # noqa: F403  # SHIM
