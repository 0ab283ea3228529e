# SHIM
from natstats.images.sampling import *  # noqa: F403  # SHIM
