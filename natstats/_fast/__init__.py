"""Compiled versions of the searches and of training. They answer to `natstats.reference`."""
