"""One HTML page for any result. It holds its own pictures and styles, and has no scripts."""

import base64
import io
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from natstats._base import PathLike, atomic_write
from natstats.report import tables
from natstats.report.document import Document, Result
from natstats.report.figures.overview import PAPERS
from natstats.report.figures.sheets import Sheet, sheets
from natstats.report.text import printable

_DPI = 150


class Picture(NamedTuple):
    name: str
    sheet: Sheet
    png: str
    width: int
    height: int

    def shows(self, claim: Document) -> bool:
        return any(fnmatchcase(claim["id"], pattern) for pattern in self.sheet.entry.claims.split())


@dataclass
class Block:
    """Claims, and the figures that stand beside them."""

    claims: list[Document] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def _picture(name: str, sheet: Sheet) -> Picture:
    figure, file = sheet.draw(), io.BytesIO()
    figure.savefig(file, format="png", dpi=_DPI, metadata={"Software": None})
    width, height = (int(inches * _DPI) for inches in figure.get_size_inches())
    return Picture(name, sheet, base64.b64encode(file.getvalue()).decode(), width, height)


def _topics(claims: list[Document], pictures: list[Picture]) -> dict[str, dict[str, list[Block]]]:
    """Blocks by paper and topic. A figure stands by its first claim; later topics link to it."""
    blocks: dict[tuple[str, str, str], Block] = {}
    waiting = list(pictures)
    for claim in claims:
        mine = [picture for picture in pictures if picture.shows(claim)]
        key = PAPERS[claim["id"].partition(".")[0]], claim["topic"], mine[0].name if mine else ""
        block = blocks.setdefault(key, Block())
        block.pictures += [picture for picture in waiting if picture.shows(claim)]
        waiting = [picture for picture in waiting if not picture.shows(claim)]
        block.claims.append({**claim, "elsewhere": None if block.pictures else key[2]})
    # A run of a few claims may have the data for a figure, and none of that figure's own claims.
    block.pictures += waiting
    papers: dict[str, dict[str, list[Block]]] = {}
    for (paper, topic, _), block in blocks.items():
        topics = papers.setdefault(paper, {}).setdefault(topic, [])
        if topics and not (block.pictures or topics[-1].pictures):
            topics[-1].claims += block.claims
        else:
            topics.append(block)
    return papers


def _as_text(value: object) -> object:
    return printable(value) if type(value) is str and not value.isprintable() else value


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
    environment.globals["tables"] = tables
    pictures = [_picture(name, sheet) for name, sheet in sheets(result).items()]
    if content["command"] == "validate":
        overview, *others = pictures
        papers = _topics(content["claims"], others)
        page = environment.get_template("validation.html").render(
            content, overview=overview, papers=papers
        )
    else:
        page = environment.get_template("yours.html").render(
            content, content=content, pictures=pictures
        )
    with atomic_write(path) as file:
        file.write(page.encode())
