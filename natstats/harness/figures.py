"""The figures that go with the rows of a validation."""

import inspect
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import Any

from natstats._base import InputError
from natstats.harness.checks import NoResult
from natstats.harness.dataset import Dataset
from natstats.harness.measuring import blame
from natstats.harness.paper import Plot
from natstats.harness.row import Row, by_paper
from natstats.harness.run import NotRun, Run

#: The figures that every validation has.
_OVERVIEWS = ("overview", "scorecard")


def figure_names(rows: Sequence[Row]) -> list[str]:
    """All that a run of these rows' papers may give."""
    own = [(paper.name, name) for paper in by_paper(rows) for name in paper.plots]
    return [*_OVERVIEWS, *(name for _, name in own), *map(".".join, own)]


def plots_of(rows: Sequence[Row], run: Run) -> dict[str, Plot]:
    """The figures of each topic with a measured row. A name that is taken gains its paper's."""
    found: dict[str, Plot] = {}
    for paper, measured in by_paper([row for row in rows if row.was_measured]).items():
        for name, plot in paper.plots.items():
            shown = [row for row in measured if (paper.name, row.claim.topic) == plot.topic]
            datasets = list(dict.fromkeys(row.dataset for row in shown if row.dataset))
            arity = len(inspect.signature(plot.draw).parameters)
            if shown and (datasets or arity < 3):
                key = f"{paper.name}.{name}" if name in (*found, *_OVERVIEWS) else name
                found[key] = plot._replace(
                    draw=partial(_draw, key, plot, run, datasets, arity),
                    stand_ins=tuple(sorted({d.name for row in shown for d in row.unreached})),
                )
    return found


def _draw(name: str, plot: Plot, run: Run, data: list[Dataset], arity: int, figure: Any) -> None:
    try:
        # What it prints would spoil the table.
        with redirect_stdout(sys.stderr), run.implementation.running:
            arguments = figure, run, data
            plot.draw(*arguments[:arity])  # as many of them as it takes
    except (NotRun, NoResult) as error:
        figure.clear()
        figure.text(0.5, 0.5, str(error), ha="center", wrap=True, parse_math=False)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise blame(f"the figure {name}", plot.draw, error, run)  # noqa: B904  # it may be that error
    if figure.get_children() == [figure.patch]:
        raise InputError(f"the figure {name} is blank: draw on the figure that it is given")
