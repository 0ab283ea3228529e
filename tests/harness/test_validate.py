"""The command and `pytest validation/`, on the built-in papers."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import natstats
from natstats.images import builtin


def test_an_erratum_is_reported_without_failing(validate):
    status, rows, printed = validate("-k", "lpm.sphere")
    assert (status, validate.content["format"], validate.content["seed"]) == (0, 1, 0)
    assert [(c["dataset"], c["verdict"]) for c in rows.values()][:2] == [
        (None, "erratum"),
        (None, "reproduced"),
    ]
    assert "lpm.sphere.zero_sum (erratum)" in printed.out
    assert max(map(len, printed.out.splitlines())) <= 120


def test_an_unexpected_verdict_fails(write_paper, validate, monkeypatch):
    monkeypatch.setenv("SHIFT", "1")
    status, _, printed = validate("--paper", write_paper())
    assert status == 1
    assert "got differs, but EXPECTED reproduced" in printed.out


def test_stand_ins_are_never_judged(validate):
    status, rows, printed = validate("-k", "range.kl", "--offline")
    assert (status, validate.content["data"]) == (0, {})
    assert rows["lpm.range.kl"]["verdict"] == "stand-in"
    assert printed.out.splitlines()[-1].startswith("INCOMPLETE: 1 of 1 row ran on stand-ins")
    assert (validate.content["ok"], validate.content["complete"]) == (True, False)
    assert printed.err.count("NATSTATS_MIRROR") == 1
    assert validate("-k", "range.kl", "--offline", "--require-data")[0] == 1


def test_own_copies_run_the_papers_protocol(validate, tmp_path, rng):
    for k in range(2):
        scene = np.resize(builtin.dead_leaves(256, rng, leaves=500) * 100, (1024, 1536))
        scene.astype(">u2").tofile(tmp_path / f"imk0000{k}.iml")
    planes = np.concatenate([[444, 1440], np.resize(scene, 4 * 444 * 1440)])
    planes.astype(">u2").tofile(tmp_path / "V3_4.bin")
    own = "--offline", "--van-hateren", tmp_path, "--brown", tmp_path
    for keyword, count in (("patch_count:van-hateren", 2000), ("patch_count:brown", 4000)):
        (row,) = validate("-k", keyword, *own)[1].values()
        assert (row["measured"], row["verdict"]) == (count, "not run")
    baseline = Path(__file__).with_name("baseline-e6b3cc9.json")
    assert validate("-k", "optical.patch_count", "--baseline", baseline, *own)[0] == 1
    assert "your own images" in validate.content["failures"]["lpm.optical.patch_count:van-hateren"]
    status, rows, _ = validate("-k", "kl:brown", *own)
    row = rows["lpm.range.kl"]
    assert (status, row["interval"], row["verdict"]) == (0, [None, None], "inconclusive")
    assert row["basis"] == "own data"
    assert validate.content["data"] == {"brown": {"what": "your own copy", "sha256": None}}


@pytest.mark.parametrize(
    ("keyword", "source"),
    [
        ("diagonalises", "def to_sphere(p): return r.to_sphere(np.swapaxes(p, 1, 2))"),
        ("diagonalises", "D = 2 * r.D"),
        ("e8.sites", "def voronoi_sites(): return r.voronoi_sites()[:-1]"),
        ("binary.classes", "def binary_classes(): return r.binary_classes() // 2"),
        ("e8.kissing", "def nearest_binary(x): return r.nearest_binary(-x)"),
    ],
)
def test_a_wrong_implementation_fails_the_run_and_each_row_that_called_it(
    validate, tmp_path, keyword, source
):
    (path := tmp_path / "own.py").write_text(
        f"import numpy as np, natstats as r\nto_sphere = r.to_sphere\n{source}"
    )
    status, rows, printed = validate("-k", keyword, "--implementation", path)
    ((name, row),) = rows.items()
    assert (status, row["basis"]) == (1, "real")
    assert ("it called" in validate.content["failures"].get(name, "")) == bool(row["calls"])
    assert re.match("FAIL: .*own.py fails `natstats check`", printed.out.splitlines()[-1])


@pytest.mark.parametrize(("option", "status"), [([], 0), (["--require-data"], 1)])
def test_pytest_ends_with_the_same_table(validate, pytestconfig, option, status):
    command = [sys.executable, "-m", "pytest", "validation", "--offline", *option]
    command += ["-k", "zero_sum or range.patch_count"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == status
    assert "1 xfailed" in done.stdout
    line = validate("-k", "zero_sum")[2].out.splitlines()[2]
    assert line.split() in [each.split() for each in done.stdout.splitlines()]
    assert "2 of 2 rows were compared with the baseline" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("FAIL: 1 of 2" if status else "INCOMPLETE")


def test_the_reference_can_be_named(validate):
    assert validate("-k", "binary.edge_distance", "--implementation", "reference")[0] == 0
    assert validate.content["implementation"] == "reference"


def test_an_implementation_in_float32_passes_the_exact_rows(validate, tmp_path):
    (path := tmp_path / "single.py").write_text(
        "import numpy as np, natstats as r\n"
        "D, voronoi_sites = np.float32(r.D), np.float32(r.voronoi_sites())\n"
        "def to_sphere(p): return np.float32(r.to_sphere(p))"
    )
    for keyword in ("lpm.dct.diag", "lpm.e8.sites", "e8.type", "binary.c", "binary.edge_distance"):
        status, rows, _ = validate("-k", keyword, "--implementation", path)
        assert (status, {row["verdict"] for row in rows.values()}) == (0, {"reproduced"})


def test_a_row_is_found_by_its_statement_and_shows_where_it_is_from(validate):
    status, rows, printed = validate("-k", "first SHELL")
    assert (status, list(rows)) == (0, ["lpm.e8.kissing"])
    file, line = rows["lpm.e8.kissing"]["code"].split(":")
    assert f"holds 240 points (Sec. 4; {file}:{line})" in " ".join(printed.out.split())
    source = Path(natstats.__file__).parents[1].joinpath(file).read_text(encoding="utf-8")
    assert "e8.kissing" in source.splitlines()[int(line) - 1]


def in_the_clone(pytestconfig, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *map(str, arguments)]
    return subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "summary"),
    [
        (["validation/test_binary_classes.py"], "4 passed in"),
        (["validation/test_lpm2003.py::test_claim[lpm.e8.sites]"], "1 passed in"),
        (
            [".", "--ignore-glob=tests/*/*", "-k", "lpm.e8.sites or burnsides_lemma_gives_50"],
            "2 passed, ",
        ),
    ],
)
def test_pytest_runs_what_is_named_and_no_more(pytestconfig, arguments, summary):
    done = in_the_clone(pytestconfig, *arguments)
    assert (done.returncode, summary in done.stdout) == (0, True), done.stdout + done.stderr


def test_pytest_checks_the_implementation_whatever_else_passes(pytestconfig, tmp_path):
    (path := tmp_path / "bug.py").write_text(
        "import natstats\ndef to_sphere(x): return 1.01 * natstats.to_sphere(x)"
    )
    for keyword in ("burnside", "lpm.e8"):
        done = in_the_clone(pytestconfig, "validation", "--implementation", path, "-k", keyword)
        assert (done.returncode, "fails `natstats check`" in done.stdout) == (1, True)
