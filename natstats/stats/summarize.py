# SHIM
from natstats.stats.summary import *  # noqa: F403  # SHIM
