from natstats.reference.sphere import SYMMETRIES as SYMMETRIES  # SHIM
