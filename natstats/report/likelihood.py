"""How a LikelihoodTable is shown."""

from functools import partial
from typing import TYPE_CHECKING

from natstats.harness.paper import Plot
from natstats.papers import plots as drawing
from natstats.papers.zw2009.table import published_likelihoods
from natstats.report.content import Report, Table
from natstats.report.density_check import normaliser_json, normaliser_text
from natstats.report.json_output import estimate_of, remarks_of
from natstats.report.summary import provenance
from natstats.report.wording import assumptions, cell, protocol_table, remarks
from natstats.sets.likelihood_table import LikelihoodTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def likelihood_report(result: LikelihoodTable) -> Report:
    models = {name: (score, result.gains[name]) for name, score in result.models.items()}
    json = {
        "command": "likelihood",
        "models": {
            name: {
                **estimate_of(score),
                "gain": estimate_of(gain),
                **normaliser_json(result.normalisation[name]),
            }
            for name, (score, gain) in models.items()
        },
        "protocol": result.protocol,
        "data": {"sha256": result.digest},
        "assumed": dict(result.assumed),
        **remarks_of(result),
    }
    rows = [
        [
            f"{name} (SUSPECT)" if name in result.suspects else str(name),
            cell(score),
            cell(gain),
            normaliser_text(result.normalisation[name]),
        ]
        for name, (score, gain) in models.items()
    ]
    headers = ["model", "log-likelihood [95%]", "gain over the Gaussian [95%]", "log normaliser"]
    table = Table(headers, rows)
    caption = (
        "Log-likelihoods with 95% intervals; higher is better. The paper's are for other images "
        "and settings, so compare the order of the models and not the values."
    )
    return Report(
        "Density models of your images",
        json,
        [table, protocol_table(result.protocol), *assumptions(result.assumed), *remarks(result)],
        lambda: {"likelihood": Plot(partial(_draw_likelihoods, result), caption)},
        warnings=result.warnings(),
        provenance=provenance({"the images": result.digest}),
    )


def _draw_likelihoods(table: LikelihoodTable, figure: "Figure") -> None:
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
