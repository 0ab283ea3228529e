# SHIM
from natstats.report.page import *  # noqa: F403  # SHIM
