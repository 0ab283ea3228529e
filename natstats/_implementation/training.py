from natstats._fast import dependence as dependence  # SHIM
from natstats._fast import log_density as log_density  # SHIM
