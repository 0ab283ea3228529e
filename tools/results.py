"""Write docs/results.md, the README's scorecard and their pictures, all from one real run."""

import io
import platform
import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from natstats.papers.zw2009.evidence import TREE, fitted, pixel_patches
from natstats.report.document import document
from PIL import Image

import natstats
from natstats._base import atomic_write
from natstats.papers import LPM_OPTICAL, LPM_RANGE, plots
from natstats.papers.lpm2003 import evidence
from natstats.papers.validate import BUILT_IN
from natstats.reference.sphere import to_patches
from natstats.report import rows, validation
from natstats.report.tables import Table
from natstats.report.text import render
from natstats.stats.divergence import densest_cells

ROOT = Path(__file__).parents[1]
MARK = "<!-- scorecard -->"
#: Under --full these rows give the tables of what was ruled out.
WITH_ALTERNATIVES = ("kl:lpm-", "zw.loglik.tree")


def markdown(*blocks):
    """Without the padding, so that one changed number is one changed line."""
    return re.sub(r" +\|", " |", re.sub("-{4,}", "---", render(list(blocks), "markdown")))


def numbers(claim):
    return [rows.published(claim) + rows.unit(claim), rows.measured(claim)]


def scorecard(content):
    claims = [c for c in content["claims"] if c["headline"] and c["paper"] in ("lpm", "zw")]
    lines = [[c["statement"], *numbers(c), c["verdict"]] for c in claims]
    return markdown(Table(["Claim", "Published", "Measured [95%]", "Verdict"], lines))


def topic_section(title, claims):
    headers = ["Row", "Claim", "Published", "Measured [95%]", "Tolerance", "Verdict"]
    lines = [
        [rows.name(c), c["statement"], *numbers(c), rows.tolerance(c), rows.verdict(c)]
        for c in claims
    ]
    notes = [
        f"- `{rows.name(c)}`: {markdown(c['note'])}"
        for c in claims
        if c["verdict"] != "reproduced" or c["caveat"]
    ]
    return [f"### {title}", markdown(Table(headers, lines)), "\n".join(notes)]


def ruled_out():
    parts = ["## What was ruled out", "`natstats validate --full` computes these tables."]
    for keyword in WITH_ALTERNATIVES:
        for claim in document(natstats.validate(keyword=keyword, full=True))["claims"]:
            parts += [f"### {rows.name(claim)}", markdown(rows.alternatives(claim))]
            parts.append(claim["alternatives"]["conclusion"])
    return parts


def results_page(content):
    versions = ", ".join(map(" ".join, content["versions"].items()))
    parts = [
        "# Results",
        f"`make results` writes this page from one run at seed {content['seed']} on "
        f"{platform.machine()} ({versions}). [The method](method.md) explains the columns. Rows "
        "that train a model move a little from one processor to another.",
        markdown(validation.counts(content), validation.repeats(content["claims"])),
        "![The headline rows, published against measured](scorecard.png)",
    ]
    for name, paper in content["papers"].items():
        parts.append(f"## {paper['title']}")
        for topic in paper["topics"]:
            mine = [c for c in content["claims"] if (c["paper"], c["topic"]) == (name, topic)]
            parts += topic_section(topic, mine)
    return "\n\n".join(filter(None, [*parts, *ruled_out()])) + "\n"


def subject_picture(run):
    """What the two papers are about, with no pixel of anyone's photograph."""
    figure = Figure(layout="constrained")
    optical, ranges, edges, filters = plots.panels(figure, 1, 4, 2.3)
    for ax, dataset, kind in ((optical, LPM_OPTICAL, "optical"), (ranges, LPM_RANGE, "range")):
        top = densest_cells(evidence.groups(run, dataset, "cell").sum(axis=0))
        plots.mosaic(
            ax, plots.stretched(to_patches(natstats.voronoi_sites()[top]), signed=False), 5
        )
        plots.title(ax, f"Commonest {kind} patches")
    ideal = natstats.edge_patches(np.linspace(0, 90, 5), np.linspace(0.8, -0.8, 5)[:, None])
    plots.mosaic(edges, ideal.reshape(-1, 3, 3), 5)
    plots.title(edges, "The edge manifold")
    features = pixel_patches(run, fitted(run, TREE).model.components_)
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
    if not result.ok or any(row.expected is None for row in result._rows):
        raise SystemExit("a row could not be measured, or its verdict is not the expected one")
    content = document(result)
    before, _, after = (ROOT / "README.md").read_text(encoding="utf-8").split(MARK)
    readme = MARK.join([before, f"\n{scorecard(content)}\n", after])
    for path, text in (("docs/results.md", results_page(content)), ("README.md", readme)):
        with atomic_write(ROOT / path) as file:
            file.write(text.encode())
    save_picture(natstats.figure(result, "scorecard"), "scorecard.png")
    save_picture(subject_picture(result._run), "papers.png")


if __name__ == "__main__":
    main()
