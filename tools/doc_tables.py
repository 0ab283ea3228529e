"""The measured tables of docs/findings.md and docs/zoran-weiss.md, which tools.results fills in."""

import numpy as np

from natstats.papers import VAN_HATEREN, VAN_HATEREN_4X4, loaders
from natstats.papers.artefacts import blanked, holds_filler, is_saturated
from natstats.papers.lpm2003.samples import group_histograms, pooled, search_groups
from natstats.papers.windows import top_windows_by_image
from natstats.papers.zw2009 import common as zw
from natstats.papers.zw2009 import table as zw_table
from natstats.report import Table, cell
from natstats.report import rows as view
from natstats.stats.histograms import GROUPS
from natstats.stats.power_laws import BIN_WIDTHS, EDGE_COUNT, EDGE_DENSITY

MEASURED = "Measured [95%]"


def divergences(rows):
    judged = rows["lpm.optical.kl:van-hateren-4x4"]
    others = {
        "lpm-optical": "a sample of a set of the paper's size",
        "van-hateren": "44 whole images",
    }
    lines = [
        ["`van-hateren-4x4`, corrected", view.measured(judged), view.verdict(judged)],
        ["The same, as counted", cell(judged.measurement.uncorrected[0]), "no verdict"],
    ]
    for name, words in others.items():
        row = rows[f"lpm.optical.kl:{name}"]
        lines.append([f"`{name}`, {words}", view.measured(row), view.verdict(row)])
    return Table(["Data", "KL in bits [95%]", "Verdict"], lines)


def caveats(rows):
    lines = [[f"`{name}`", row.caveat] for name, row in rows.items() if view.is_marked(row)]
    return Table(["Row", "Caveat"], lines)


def artefacts(run):
    stored = loaders.uncropped(run)
    filler = holds_filler(stored)
    left_out = {
        "As stored": np.zeros_like(filler),
        "Without filler, as in the paper and in our rows": filler,
        "Without saturated patches too, which the paper keeps": filler | is_saturated(stored),
    }
    lines = []
    for label, dropped in left_out.items():
        windows = pooled(top_windows_by_image(blanked(stored, dropped)), GROUPS)
        points = [run.implementation.to_sphere(each) for each in windows]
        distances = [found.distance for found in search_groups(run, "nearest_edge", points)]
        exponents = (cell(law.unbinned(distances)) for law in (EDGE_COUNT, EDGE_DENSITY))
        lines.append([label, f"{dropped.sum():,}", *exponents])
    headers = ["`van-hateren-4x4`", "Patches left out", "Count exponent", "Density exponent"]
    return Table(headers, lines)


def bins(run):
    lines = []
    for dataset in (VAN_HATEREN_4X4, VAN_HATEREN):
        counts = group_histograms(run, dataset, "edge")
        exponents = (cell(EDGE_COUNT.estimate(counts, width)) for width in BIN_WIDTHS)
        lines.append([f"`{dataset.name}`", f"{counts.sum():,}", *exponents])
    return Table(["Data", "Patches", *(f"Bins of {width:g}°" for width in BIN_WIDTHS)], lines)


def outside_check(rows):
    lines, beside = [], []
    for row in (row for row in rows.values() if row.paper.name == "theis2011"):
        found, model = row.measurement, row.claim.statement.partition(" of ")[2]
        lines.append([model, row.claim.printed, view.measured(row), f"{found.control.value:.2f}"])
        beside += [
            [f"{name}, with no verdict", "", cell(x), ""] for name, x in found.beside.items()
        ]
    return Table(["Model", "Published", MEASURED, "Control"], lines + beside)


def pairs(run):
    lines = []
    for model in (zw.PCA, zw.ICA, zw.ISA):
        judged = f"**{zw.scores(run, model).mean():.1f}**"
        other = f"{zw_table.scored_the_other_way(run, model).mean():.1f}"
        printed = zw.paper.declared[f"loglik.{model.name}"].printed
        both = (other, judged) if model == zw.ISA else (judged, other)
        lines.append([f"{model.label}'s", *both, printed])
    return Table(["Filters", "Without pairs", "In pairs, at beta = 1", "Published"], lines)


def tables(result):
    """By page, the table for each of its marks."""
    rows, run = {row.name: row for row in result.rows}, result.run
    return {
        "findings.md": {
            "divergences": divergences(rows),
            "caveats": caveats(rows),
            "artefacts": artefacts(run),
            "bins": bins(run),
            "outside check": outside_check(rows),
        },
        "zoran-weiss.md": {"pairs": pairs(run)},
    }
