# SHIM
from natstats.images.files import *  # noqa: F403  # SHIM
