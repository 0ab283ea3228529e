from natstats.harness.claim import Plot as Plot  # SHIM
