"""Write the tables and pictures of docs/bsds300.md, from one full run of the leaderboard."""

import io
import re
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from natstats._base import atomic_write
from natstats.harness.plot import Plot
from natstats.papers import bsds300 as figures
from natstats.papers.bsds300.leaderboard import leaderboard
from natstats.report import Table
from natstats.report.leaderboard import report
from natstats.report.page import draw
from natstats.report.text import render

DOCS = Path(__file__).parents[1] / "docs"


def save_picture(name, plot):
    buffer = io.BytesIO()
    draw(plot).savefig(buffer, format="png", dpi=110)
    with atomic_write(DOCS / f"bsds300-{name}.png") as file:
        Image.open(buffer).convert("RGB").quantize(64).save(file, "png", optimize=True)


def main():
    start = time.perf_counter()
    result = leaderboard()
    cost = (
        f"The run took {time.perf_counter() - start:.0f} s, for {time.process_time():.0f} s of CPU "
        "time. Other jobs on the machine lengthen the first figure and the table's seconds."
    )
    ranking, paired, _ = (b for b in report(result).blocks if isinstance(b, Table))
    text = (DOCS / "bsds300.md").read_text(encoding="utf-8")
    for name, block in (("cost", cost), ("ranking", ranking), ("paired", paired)):
        before, _, after = re.split(f"<!-- /?{name} -->", text)
        text = f"{before}<!-- {name} -->\n{render([block], 'markdown')}\n<!-- /{name} -->{after}"
    with atomic_write(DOCS / "bsds300.md") as file:
        file.write(text.encode())
    sampled = {name: result._fitted[name] for name in ("gaussian", "tree", "mixture")}
    samples = partial(figures.draw_samples, models=sampled, rng=np.random.default_rng(0))
    eigenvectors = partial(figures.draw_eigenvectors, mixture=sampled["mixture"])
    save_picture("scores", report(result).plots()["leaderboard"])
    save_picture("samples", Plot(samples, ""))
    save_picture("eigenvectors", Plot(eigenvectors, ""))


if __name__ == "__main__":
    main()
