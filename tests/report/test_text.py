"""The four formats of a table, and the size of a validation's."""

import csv
import io
from dataclasses import replace

import pytest

import natstats
from natstats.harness import Estimate
from natstats.report import Table, cell, render
from tests.made_up import as_recorded


@pytest.fixture
def result(pytestconfig):
    return as_recorded(pytestconfig.rootpath)


def test_the_default_table_fits_a_screen_and_the_full_one_has_every_row(result):
    beside = {"another method, whose name is long enough to widen the table": Estimate(1, 0, 2)}
    rows = {
        row.name: replace(row, measurement=replace(row.measurement, beside=beside))
        for row in result.rows
    }
    result = replace(result, measured=rows)
    brief = natstats.table(result).splitlines()
    assert len(brief) <= 38  # the real caveats take four more lines, and so does pytest
    full = natstats.table(replace(result, listed=True))
    assert full.count("no verdict\n") == len(rows)
    assert max(map(len, brief)) <= 120
    for row in result.rows:
        assert row.name in full.split()
        assert (row.name in " ".join(brief).split()) == row.headline


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("format", ["plain", "markdown", "latex", "csv"])
def test_a_pass_shows_its_caveat_in_every_format(result, format, listed):
    text = natstats.table(replace(result, listed=listed), format=format)
    assert "only if the paper rounded its 26 degrees down" in " ".join(text.split())
    assert format == "csv" or "reproduced: with a caveat" in text


def test_counts_are_given_by_kind(result):
    lines = [line.split() for line in natstats.table(result).splitlines()]
    exact = next(line for line in lines if line[:2] == ["lpm:", "exact"])
    passes = [r for r in result.rows if (r.claim.kind, r.verdict) == ("exact", "reproduced")]
    assert int(exact[3]) == len(passes)


def test_a_spreadsheet_has_every_row_and_numbers_that_parse(result):
    rows = list(csv.DictReader(io.StringIO(natstats.table(result, format="csv"))))
    assert [float(row["measured"]) for row in rows] == [
        r.measurement.estimate.value for r in result.rows
    ]
    assert all(float(row["measured low"]) <= float(row["measured high"]) for row in rows)


@pytest.mark.parametrize(
    ("format", "name", "shown"),
    [
        ("markdown", "a|b *c* [d](e) <i> _f_ g_h", r"a\|b \*c\* \[d\](e) \<i\> \_f\_ g_h"),
        ("latex", r"[a]_b & 5% \x {y} #$", r"{}[a]\_b \& 5\% \textbackslash{}x \{y\} \#\$"),
        ("csv", "=1+1", "'=1+1,"),
        ("csv", " @SUM(A1)", "' @SUM(A1),"),
        ("csv", "-2+3", "'-2+3,"),
        ("csv", 'a,"b"', '"a,""b""",'),
        ("plain", "a\x1b[2J\nb", r"a\x1b[2J\nb"),
    ],
)
def test_a_name_stays_text(format, name, shown):
    text = render([Table(["name", "score [95%]"], [[name, cell((-1.5, -2, -1))]])], format)
    assert shown in text
    assert ("-1.5,-2,-1" if format == "csv" else "-1.5 [-2.0, -1.0]") in text


def test_an_unknown_format_is_named(result):
    with pytest.raises(ValueError, match="plain, markdown, latex, csv, not 'html'"):
        natstats.table(result, format="html")
