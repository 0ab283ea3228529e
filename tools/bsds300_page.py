"""Write the table and the pictures of docs/your-model.md, from a full run of the leaderboard."""

import io
import re
from pathlib import Path

from PIL import Image

import natstats
from natstats._base import atomic_write
from natstats.report import Table, render
from natstats.report.results import report_of

DOCS = Path(__file__).parents[1] / "docs"


def save_picture(name, figure):
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    with atomic_write(DOCS / f"bsds300-{name}.png") as file:
        Image.open(buffer).convert("RGB").quantize(64).save(file, "png", optimize=True)


def main():
    result = natstats.leaderboard()
    ranking, paired, _ = (block for block in report_of(result).blocks if isinstance(block, Table))
    ours = {row[0]: row for row in ranking.rows}
    headers = [*ranking.headers[:3], *paired.headers[2:]]
    table = Table(headers, [[*ours[row[0]][:3], *row[2:]] for row in paired.rows])
    before, _, after = re.split("<!-- /?scores -->", (DOCS / "your-model.md").read_text("utf-8"))
    text = f"{before}<!-- scores -->\n{render([table], 'markdown')}\n<!-- /scores -->{after}"
    with atomic_write(DOCS / "your-model.md") as file:
        file.write(text.encode())
    save_picture("scores", natstats.figure(result, "leaderboard"))
    validation = natstats.validate(papers="bsds300")
    for name in ("samples", "eigenvectors"):
        save_picture(name, natstats.figure(validation, name))


if __name__ == "__main__":
    main()
