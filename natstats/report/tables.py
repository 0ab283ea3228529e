# SHIM
from natstats.report import *  # noqa: F403  # SHIM
