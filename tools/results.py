"""Write docs/results.md, and the README's picture and findings, from a real run."""

import io
import re
from pathlib import Path

from PIL import Image
from tabulate import tabulate

import natstats
from natstats._base import atomic_write
from natstats.report import tables
from natstats.report.document import document

ROOT = Path(__file__).parents[1]
HEADLINES = {
    "lpm.optical.within_26:lpm-optical": "Optical patches within 26 degrees of an edge (%)",
    "lpm.edge.tube_volume": "The part of the sphere that this is (%)",
    "lpm.range.within_30:lpm-range": "Range patches within 30 degrees of a binary patch (%)",
    "lpm.binary.volume": "The part of the sphere that this is (%); the paper gives one cap of 510",
    "lpm.optical.kl:lpm-optical": "Optical patches' divergence from uniform (bits)",
    "lpm.range.kl:lpm-range": "Range patches' divergence from uniform (bits)",
    "zw.loglik.tree:helsinki": "Log-likelihood of the tree model (nats)",
    "zw.loglik.ica:helsinki": "Of ICA",
    "zw.loglik.isa:helsinki": "Of ISA, which comes out above ICA and not below",
}


def cells(claim):
    return [tables.published(claim), tables.measured(claim["measured"], claim["interval"])]


def markdown(rows, headers):
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def results_page(content):
    claims, versions = content["claims"], ", ".join(map(" ".join, content["versions"].items()))
    parts = [
        "# Results",
        f"`make results` writes this page from `natstats validate` at seed {content['seed']} "
        f"({versions}). [The method](method.md) explains the columns.",
        tables.tally(claims),
    ]
    for topic in dict.fromkeys(claim["topic"] for claim in claims):
        mine = [claim for claim in claims if claim["topic"] == topic]
        rows = [
            [f"`{tables.name(c)}`", c["statement"], *cells(c), tables.tolerance(c), c["verdict"]]
            for c in mine
        ]
        headers = ["Row", "Claim", "Published", "Measured [95%]", "Tolerance", "Verdict"]
        notes = [
            f"- `{tables.name(c)}`: {c['note']}"
            for c in mine
            if c["verdict"] != "reproduced" or c["caveat"]
        ]
        parts += [
            f"## {topic}",
            re.sub(r" +\|", " |", re.sub("-{4,}", "---", markdown(rows, headers))),
            "\n".join(notes),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def findings(content):
    by_name = {tables.name(claim): claim for claim in content["claims"]}
    rows = [
        [label, *cells(by_name[name]), by_name[name]["verdict"]]
        for name, label in HEADLINES.items()
    ]
    table = markdown(rows, ["", "Published", "Measured [95%]", "Verdict"])
    return f"{tables.tally(content['claims'])}\n\n{table}"


def main():
    result = natstats.validate()
    if not result.ok or "stand-in" in result.verdicts.values():
        raise SystemExit("a data set is out of reach, or a verdict is not the expected one")
    content, readme = document(result), (ROOT / "README.md").read_text(encoding="utf-8")
    before, _, after = readme.split("<!-- findings -->")
    readme = "<!-- findings -->".join([before, f"\n{findings(content)}\n", after])
    for path, text in (("docs/results.md", results_page(content)), ("README.md", readme)):
        with atomic_write(ROOT / path) as file:
            file.write(text.encode())
    natstats.figure(result, "overview").savefig(picture := io.BytesIO(), dpi=130)
    with atomic_write(ROOT / "docs" / "overview.png") as file:
        small = (
            Image.open(picture).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1)
        )
        small.save(file, "png", optimize=True)


if __name__ == "__main__":
    main()
