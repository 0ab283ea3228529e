"""One HTML page for any result. It holds its own pictures and styles, and has no scripts."""

import base64
import io
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from natstats._base import PathLike, atomic_write
from natstats.harness.plot import Plot
from natstats.harness.wording import number, printable
from natstats.report import rows
from natstats.report.figures import draw
from natstats.report.tables import measured
from natstats.report.views import Document, Result, view_of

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


def write_page(result: Result, content: Document, path: PathLike) -> None:
    """Write the page for a result, whose `document` is `content`."""
    environment = Environment(
        loader=PackageLoader("natstats.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(rows=rows, measured=measured, number=number)
    view = view_of(result)
    pictures = {name: _picture(name, plot) for name, plot in view.plots(result).items()}
    page = environment.get_template(getattr(view, "TEMPLATE", "result.html")).render(
        content, content=content, view=view, pictures=pictures
    )
    with atomic_write(path) as file:
        file.write(page.encode())
