"""The BSDS300 benchmark: densities of 8x8 patches, on the scale that the field now uses."""

from natstats.papers.bsds300.claims import paper

__all__ = ["paper"]
