"""How a LikelihoodTable is shown."""

from functools import partial
from typing import TYPE_CHECKING

from natstats.harness.plot import Plot
from natstats.papers import plots as drawing
from natstats.papers.published import published_likelihoods
from natstats.report.document import estimate_of, remarks_of
from natstats.report.tables import Block, Table, assumptions, measured, remarks
from natstats.report.views import Document
from natstats.stats.likelihood_table import LikelihoodTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLE = "Density models of your images"


def body(result: LikelihoodTable) -> Document:
    return {
        "command": "likelihood",
        "models": {
            name: {**estimate_of(estimate), "gain": estimate_of(result.gains[name])}
            for name, estimate in result.models.items()
        },
        "protocol": result.protocol,
        "data": {"sha256": result._digest},
        "assumed": dict(result.assumed),
        **remarks_of(result),
    }


def blocks(content: Document) -> list[Block]:
    rows = [
        [str(name), measured(m["value"], m["interval"]), measured(**m["gain"])]
        for name, m in content["models"].items()
    ]
    protocol = [[key.replace("_", " "), str(value)] for key, value in content["protocol"].items()]
    return [
        Table(["model", "log-likelihood [95%]", "gain over the Gaussian [95%]"], rows),
        Table(["protocol", ""], protocol),
        *assumptions(content),
        *remarks(content),
    ]


def plots(result: LikelihoodTable) -> dict[str, Plot]:
    caption = (
        "Log-likelihoods with 95% intervals; higher is better. The paper's are for other images "
        "and settings, so compare the order of the models and not the values."
    )
    return {"likelihood": Plot(partial(_draw, result), caption)}


def _draw(table: LikelihoodTable, figure: "Figure") -> None:
    printed = published_likelihoods()
    heights = [0.9 + 0.28 * len(rows) for rows in (table.models, table.gains, printed)]
    scores, gains, paper = drawing.panels(figure, 3, 1, heights)
    for ax, estimates in ((scores, table.models), (gains, table.gains)):
        drawing.dots(ax, range(len(estimates)), list(estimates.values()))
        drawing.name_rows(ax, list(estimates))
    drawing.title(scores, "Your images")
    drawing.title(gains, "Your images, paired with the Gaussian patch by patch")
    drawing.mark(paper, list(printed.values()), range(len(printed)), "")
    drawing.name_rows(paper, list(printed))
    drawing.title(paper, "The paper, with its own images and protocol")
    for ax in (scores, paper):
        ax.set_xlabel("held-out log-likelihood (nats per patch)")
    gains.set_xlabel("gain over the Gaussian (nats per patch)")
