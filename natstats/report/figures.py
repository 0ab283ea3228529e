"""The figures. Importing this loads matplotlib, so it is imported only when one is wanted."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from natstats._base import InputError, PathLike, atomic_write
from natstats.harness.plot import Plot
from natstats.images.pictures import check_is_ours
from natstats.report.views import Result, view_of


def figure(result: Result, name: str) -> Figure:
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
    found = view_of(result).plots(result)
    if name not in found:
        raise InputError(f"this result has no figure named {name!r}; it has {', '.join(found)}")
    return draw(found[name])


def save_figures(result: Result, folder: PathLike) -> None:
    """Write every figure of the result as NAME.pdf and NAME.png."""
    plots = view_of(result).plots(result)
    pictures = (Path(folder, f"{name}.png") for name in plots)
    # The figures of earlier releases bear no mark, but each has its PDF beside it.
    check_is_ours(path for path in pictures if not path.with_suffix(".pdf").exists())
    for name, plot in plots.items():
        drawn = draw(plot)
        with atomic_write(Path(folder, f"{name}.png")) as file:
            drawn.savefig(file, format="png", dpi=200, metadata={"Software": "natstats"})
        drawn.set_layout_engine("none")  # it is laid out already
        # Publishers refuse the default Type 3 fonts. Without a date, a rerun gives the same bytes.
        with atomic_write(Path(folder, f"{name}.pdf")) as file, rc_context({"pdf.fonttype": 42}):
            drawn.savefig(file, format="pdf", dpi=300, metadata={"CreationDate": None})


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
