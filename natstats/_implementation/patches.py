from natstats._fast import contrast_everywhere as contrast_everywhere  # SHIM
from natstats._fast import histogram as histogram  # SHIM
from natstats._fast import points_at as points_at  # SHIM
