import hashlib
import json
import os
import textwrap
from pathlib import Path

import pytest

from natstats.cli import main

PREAMBLE = """
import os

from natstats.harness import Dataset, Estimate, Measurement, NotRun, Paper, Verdict, shared

paper = Paper("mine", title="My <b>paper</b>", citation="Nowhere (2000).")
numbers = Dataset(
    "my-numbers", base_url="http://127.0.0.1:9/", files={{"a b.txt": "{sha256}"}}, credit="Made up"
)
FAR = Estimate(9, 8, 10)

@paper.claim("mean", statement="The mean", published="0.31", data=[numbers], control="nines")
def mean(run, dataset):
    value = float(run.files(dataset)[0].read_text()) + float(os.environ.get("SHIFT", 0))
    return Measurement(Estimate(value, value - 0.01, value + 0.01), control=FAR, note="A\\nnote.")
"""


@pytest.fixture
def write_paper(tmp_path):
    """Write an outsider's paper with one claim and any further code, and mirror its data."""
    (folder := Path(os.environ["NATSTATS_MIRROR"], "my-numbers")).mkdir()
    (folder / "a b.txt").write_bytes(b"0.312")

    def write(more=""):
        source = PREAMBLE.format(sha256=hashlib.sha256(b"0.312").hexdigest())
        (path := tmp_path / "mine.py").write_text(source + textwrap.dedent(more), encoding="utf-8")
        return path

    return write


@pytest.fixture
def validate(tmp_path, capsys):
    """Run the command, and return its status, its rows by id, and what it printed."""

    def validate(*arguments):
        (path := tmp_path / "out.json").unlink(missing_ok=True)
        status = main(["validate", *map(str, arguments), "--json", str(path)])
        validate.content = json.loads(path.read_bytes()) if path.exists() else {"claims": []}
        rows = {claim["id"]: claim for claim in validate.content["claims"]}
        return status, rows, capsys.readouterr()

    return validate
