"""Write docs/results.md, its pictures and the measured tables of other pages, from one real run."""

import io
import platform
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from tabulate import tabulate

import natstats
from natstats._base import atomic_write
from natstats.harness import Verdict
from natstats.papers import LPM_OPTICAL, LPM_RANGE, VAN_HATEREN_4X4, plots
from natstats.papers.lpm2003.samples import group_histograms
from natstats.papers.planning import BUILT_IN
from natstats.papers.zw2009.common import fitted, pixel_patches
from natstats.reference.sphere import to_patches
from natstats.report import Table, cell, render
from natstats.report import validation as view
from natstats.report.json_output import versions
from natstats.stats.dense_cells import densest_cells
from tools.doc_tables import tables
from tools.pages import DOCS, replace_part

ROOT = Path(__file__).parents[1]
MARK = "<!-- scorecard -->"
COLUMNS = ["Published", "Would agree", "Measured [95%]", "Verdict"]
#: The README's rows: what each measures, and what to make of its verdict, in plain words.
IN_THE_README = {
    "lpm.optical.kl:van-hateren-4x4": (
        "How unevenly patches of photographs cover the sphere (KL divergence)",
        "",
    ),
    "lpm.range.kl:lpm-range": (
        "The same for patches of laser scans",
        "The one public sample may be unlike the paper's",
    ),
    "lpm.edge.tube_volume": (
        "The share of the sphere that is within 26 degrees of an edge, where half of the "
        "photographs' patches lie",
        "",
    ),
    "lpm.optical.count_slope:van-hateren-4x4": (
        "The power by which the number of patches grows with their distance from an edge",
        "No amount of data can decide it, since it depends on bins that the paper does not give",
    ),
    "lpm.optical.density_slope:van-hateren-4x4": (
        "The power by which their density falls with that distance",
        "It depends on the same bins",
    ),
    "lpm.range.density_slope:lpm-range": (
        "The same for laser scans, with the distance from a two-valued patch",
        "",
    ),
    "lpm.binary.volume": (
        "The share of the sphere that is within 30 degrees of one of the 510 two-valued patches",
        "The printed figure counts only one of the 510",
    ),
    "zw.loglik.tree:helsinki": (
        "How well the tree model predicts new patches (log-likelihood)",
        "",
    ),
    "zw.loglik.ica:helsinki": (
        "The same for ICA, whose filters are independent",
        "PCA and ISA differ too, but the tree is still the best of the four",
    ),
    "zw.order.ica_over_isa:helsinki": ("How far ICA scores above ISA", ""),
}
#: Under --full these rows give the tables of what was ruled out.
WITH_ALTERNATIVES = ("kl:lpm-", "zw.loglik.tree")


def unpadded(text):
    """So that one changed number is one changed line."""
    return re.sub(r" +\|", " |", re.sub("-{4,}", "---", text))


def markdown(*blocks):
    return unpadded(render(list(blocks), "markdown"))


def lines_of(row, *before, verdict):
    """The row's own line, and one for each figure that stands beside it."""
    yield [*before, view.published(row), view.agreeing(row), view.measured(row), verdict]
    for name, other in row.measurement.beside.items():
        yield [f"({name})", *[""] * (len(before) + 1), cell(other), "no verdict"]


def scorecard(rows):
    by_name, lines = {row.name: row for row in rows}, []
    for name, (words, remark) in IN_THE_README.items():
        row = by_name[name]
        verdict = ". ".join(filter(None, [row.verdict, row.caveat.removesuffix("."), remark]))
        lines.append([words, view.published(row), view.measured(row), verdict])
    return markdown(Table(["What is measured", "Published", "Measured [95%]", "Verdict"], lines))


def topic_section(title, rows):
    lines, notes = [], []
    for before, row in pairwise([None, *rows]):
        statement = "The same" if before and before.claim is row.claim else row.claim.statement
        lines += lines_of(row, row.name, statement, verdict=view.verdict(row))
        is_plain_pass = row.verdict == Verdict.REPRODUCED and not row.note_matters
        # The verdict's column gives the reason, and only an imprecise row's words add to that.
        note = row.note if row.needs else row.note.removeprefix(row.why_inconclusive).strip()
        if note and (not is_plain_pass or row.dataset is VAN_HATEREN_4X4):
            notes.append(f"- `{row.name}`: {markdown(note)}")
    return [f"### {title}", markdown(Table(["Row", "Claim", *COLUMNS], lines)), "\n".join(notes)]


def ruled_out():
    parts = ["## What was ruled out", "`natstats validate --full` computes these tables."]
    for keyword in WITH_ALTERNATIVES:
        for row in natstats.validate(keyword=keyword, full=True).rows:
            tried = row.measurement.alternatives
            parts += [f"### {row.name}", markdown(view.alternatives(tried)), tried.conclusion]
    return parts


def caveats_of_the_chart(rows):
    marked = [row for row in rows if row.headline and view.is_marked(row)]
    return "\n".join(f"- `{row.name}`: {markdown(row.caveat)}" for row in marked)


def results_page(result):
    used = ", ".join(map(" ".join, versions().items()))
    parts = [
        "# Results",
        f"`make results` writes this page from one run at seed {result.seed} on "
        f"{platform.machine()} ({used}). [The method](method.md) explains the columns. Rows "
        "that train a model move a little from one processor to another.",
        markdown(view.counts(result.rows), view.repeats(result.rows)),
        "![The headline rows, published against measured](scorecard.png)",
        caveats_of_the_chart(result.rows),
    ]
    for paper, rows in view.by_paper(result.rows).items():
        parts.append(f"## {paper.title}")
        for topic in paper.topics:
            parts += topic_section(topic, [row for row in rows if row.claim.topic == topic])
    return "\n\n".join(filter(None, [*parts, *ruled_out()])) + "\n"


def subject_picture(run):
    """What the two papers are about, with no pixel of anyone's photograph."""
    figure = Figure(layout="constrained")
    optical, ranges, edges, filters = plots.panels(figure, 1, 4, 2.3)
    for ax, dataset, kind in ((optical, LPM_OPTICAL, "optical"), (ranges, LPM_RANGE, "range")):
        top = densest_cells(group_histograms(run, dataset, "cell").sum(axis=0))
        plots.mosaic(
            ax, plots.stretched(to_patches(natstats.voronoi_sites()[top]), signed=False), 5
        )
        plots.title(ax, f"Commonest {kind} patches")
    ideal = natstats.edge_patches(np.linspace(0, 90, 5), np.linspace(0.8, -0.8, 5)[:, None])
    plots.mosaic(edges, ideal.reshape(-1, 3, 3), 5)
    plots.title(edges, "The edge manifold")
    features = pixel_patches(run, fitted(run).rotation)
    strongest = np.argsort(-features.std(axis=(1, 2)))[:25]
    plots.mosaic(filters, plots.stretched(features[strongest], signed=True), 5)
    plots.title(filters, "The tree model's features")
    return figure


def save_picture(figure, name):
    figure.savefig(picture := io.BytesIO(), dpi=130)
    small = Image.open(picture).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1)
    with atomic_write(ROOT / "docs" / name) as file:
        small.save(file, "png", optimize=True)


def main():
    result = natstats.validate(papers=BUILT_IN)
    if not (result.ok and result.outcome.is_complete):
        raise SystemExit("a row could not be measured, or its verdict is not the expected one")
    before, _, after = (ROOT / "README.md").read_text(encoding="utf-8").split(MARK)
    readme = MARK.join([before, f"\n{scorecard(result.rows)}\n", after])
    for path, text in (("docs/results.md", results_page(result)), ("README.md", readme)):
        with atomic_write(ROOT / path) as file:
            file.write(text.encode())
    for page, by_mark in tables(result).items():
        for mark, table in by_mark.items():  # their cells are Markdown already
            text = tabulate(table.rows, table.headers, "github", disable_numparse=True)
            replace_part(DOCS / page, mark, unpadded(text))
    save_picture(natstats.figure(result, "scorecard"), "scorecard.png")
    save_picture(subject_picture(result.run), "papers.png")


if __name__ == "__main__":
    main()
