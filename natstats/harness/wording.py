from natstats._base import printable as printable  # SHIM
