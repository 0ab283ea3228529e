# SHIM
from natstats.images.batch import *  # noqa: F403  # SHIM
