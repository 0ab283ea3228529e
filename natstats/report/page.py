"""Figures, and one HTML page for any report, with its own pictures and styles and no scripts."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from natstats._base import InputError, PathLike, atomic_write, number, printable
from natstats.harness.paper import Plot
from natstats.images.pictures import check_figures
from natstats.report.content import Report
from natstats.report.json_output import versions
from natstats.report.results import report_of
from natstats.report.wording import cell

#: Without a date, a rerun gives the same bytes.
_PDF_MARK = {"Creator": "natstats", "CreationDate": None}


def figure(result: object, name: str) -> Figure:
    """Draw one figure of a result.

    Parameters
    ----------
    result : what `validate`, `summarize`, `compare`, `rank` or the like returned
    name : str
        For instance "overview" of a validation, "statistics" of a summary, "differences" of a
        comparison, or "likelihood". The HTML page gives each figure's name in its caption.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, which pyplot does not know of. Keep it with its `savefig`.

    Raises
    ------
    ValueError
        If this result has no such figure. The message lists those that it has.
    """
    found = report_of(result).plots()
    if name not in found:
        raise InputError(f"this result has no figure named {name!r}; it has {', '.join(found)}")
    return draw(found[name])


def save_figures(report: Report, folder: PathLike) -> None:
    """Write every figure of the report as NAME.pdf and NAME.png."""
    plots = report.plots()
    check_figures(folder, plots)
    for name, plot in plots.items():
        drawn = draw(plot)
        check_figures(folder, [name])  # drawing takes time, and runs a user's code
        with atomic_write(Path(folder, f"{name}.png")) as file:
            drawn.savefig(file, format="png", dpi=200, metadata={"Software": "natstats"})
        drawn.set_layout_engine("none")  # it is laid out already
        # Publishers refuse the default Type 3 fonts.
        with atomic_write(Path(folder, f"{name}.pdf")) as file, rc_context({"pdf.fonttype": 42}):
            drawn.savefig(file, format="pdf", dpi=300, metadata=_PDF_MARK)


def draw(plot: Plot) -> Figure:
    drawn = Figure(layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.06))
    plot.draw(drawn)
    if plot.stand_ins:
        drawn.set_figheight(drawn.get_figheight() + 0.35)
        drawn.suptitle(
            f"STAND-IN DATA in place of {', '.join(plot.stand_ins)}",
            size=10,
            weight="bold",
            parse_math=False,
            bbox={"facecolor": "#ffe066", "edgecolor": "black", "pad": 3},
        )
    return drawn


_DPI = 150


class Picture(NamedTuple):
    name: str
    plot: Plot
    png: str
    width: int
    height: int


def _picture(name: str, plot: Plot) -> Picture:
    figure, file = draw(plot), io.BytesIO()
    figure.savefig(file, format="png", dpi=_DPI, metadata={"Software": None})
    width, height = (int(inches * _DPI) for inches in figure.get_size_inches())
    return Picture(name, plot, base64.b64encode(file.getvalue()).decode(), width, height)


def _as_text(value: object) -> object:
    return (
        printable(value)
        if isinstance(value, str) and not hasattr(value, "__html__") and not value.isprintable()
        else value
    )


def as_page(report: Report, seed: int | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("natstats.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(cell=cell, number=number)
    return environment.get_template(report.template).render(
        report.context,
        report=report,
        pictures={name: _picture(name, plot) for name, plot in report.plots().items()},
        seed=report.json.get("seed", seed),
        versions=versions(),
    )
