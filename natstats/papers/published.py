"""The published figures that a user's statistics are shown beside."""

from collections.abc import Mapping

from natstats.harness.claim import CLAIMS, Claim
from natstats.harness.plot import Plot
from natstats.papers import lpm2003, zw2009  # noqa: F401  # importing them fills CLAIMS
from natstats.stats.summary import Summary

_CLAIM_OF = {
    "optical": {
        "kl_bits": "lpm.optical.kl",
        "half_volume": "lpm.optical.half_volume",
        "within_26_of_edge": "lpm.optical.within_26",
        "edge_density_slope": "lpm.optical.density_slope",
    },
    "range": {
        "kl_bits": "lpm.range.kl",
        "half_volume": "lpm.range.half_volume",
        "within_30_of_binary": "lpm.range.within_30",
        "binary_density_slope": "lpm.range.density_slope",
    },
}


def claim(claim_id: str) -> Claim:
    return next(c for c in CLAIMS if c.id == claim_id)


def published(kind: str) -> dict[str, Claim]:
    """The claim for each statistic that the paper reports for this kind of image."""
    ids = _CLAIM_OF["optical" if kind == "optical" else "range"]
    return {name: claim(claim_id) for name, claim_id in ids.items()}


def published_likelihoods() -> dict[str, float]:
    return {name: claim(f"zw.loglik.{name}").value for name in ("pca", "ica", "isa", "tree")}


def summary_plots(summaries: Mapping[str, Summary]) -> dict[str, Plot]:
    from natstats.report.old_figures.sheets import of_summaries, sheets

    return sheets(of_summaries(summaries))
