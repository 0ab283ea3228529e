"""Both papers in plain NumPy and SciPy."""
