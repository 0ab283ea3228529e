# SHIM
from natstats.images.builtin import *  # noqa: F403  # SHIM
