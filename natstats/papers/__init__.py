"""The built-in papers and their data sets."""
