"""The BSDS300 density benchmark."""

from natstats.papers.bsds300.claims import paper

__all__ = ["paper"]
