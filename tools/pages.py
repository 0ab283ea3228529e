"""Replacing the measured parts of a page of the docs."""

import re
from pathlib import Path

from natstats._base import atomic_write

DOCS = Path(__file__).parents[1] / "docs"


def replace_part(page: Path, name: str, text: str) -> None:
    """Put this text between the comments <!-- NAME --> and <!-- end -->."""
    whole = page.read_text("utf-8")
    old = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", whole, re.S)
    with atomic_write(page) as file:
        file.write(f"{whole[: old.start(1)]}{text}\n{whole[old.end(1) :]}".encode())
