from natstats.reference.numerics import built_once as built_once  # SHIM
from natstats.reference.numerics import in_chunks as in_chunks  # SHIM
