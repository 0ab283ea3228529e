"""The command and `pytest validation/`, on the built-in papers."""

import subprocess
import sys

import numpy as np
import pytest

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
    status, rows, printed = validate("-k", "optical.top_cells", "--offline")
    assert (status, validate.content["data"]) == (0, {})
    assert rows["lpm.optical.top_cells"]["verdict"] == "stand-in"
    assert printed.out.splitlines()[-1].startswith("2 of 2 claims were not checked")
    assert printed.err.count("NATSTATS_MIRROR") == 1
    assert validate("-k", "optical.patch_count", "--offline", "--require-data")[0] == 1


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
    status, rows, _ = validate("-k", "kl:brown", *own)
    row = rows["lpm.range.kl"]
    assert (status, row["interval"], row["verdict"]) == (0, [None, None], "inconclusive")
    assert validate.content["data"] == {"brown": {"what": "your own copy", "sha256": None}}


@pytest.mark.parametrize(
    ("keyword", "source"),
    [
        ("diagonalises", "def to_sphere(p): return r.to_sphere(np.swapaxes(p, 1, 2))"),
        ("diagonalises", "D = 2 * r.D"),
        ("e8.sites", "def voronoi_sites(): return r.voronoi_sites()[:-1]"),
        ("binary.classes", "def binary_classes(): return r.binary_classes() // 2"),
        ("edge_distance.3", "def nearest_edge(x): return np.radians(r.nearest_edge(x))"),
    ],
)
def test_the_claims_run_on_the_implementation_that_is_named(validate, tmp_path, keyword, source):
    (path := tmp_path / "own.py").write_text(
        f"import numpy as np, natstats.reference as r\n{source}"
    )
    assert validate("-k", keyword, "--implementation", "reference")[0] == 0
    assert validate.content["implementation"] == "reference"
    assert validate("-k", keyword, "--implementation", path)[0] in (1, 2)


@pytest.mark.parametrize(("option", "status"), [([], 0), (["--require-data"], 1)])
def test_pytest_ends_with_the_same_table(validate, pytestconfig, option, status):
    command = [sys.executable, "-m", "pytest", "validation", "--offline", *option]
    command += ["-k", "zero_sum or optical.patch_count"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == status
    assert "1 xfailed" in done.stdout
    line = validate("-k", "zero_sum")[2].out.splitlines()[2]
    assert line.split() in [each.split() for each in done.stdout.splitlines()]
    assert "2 of 2 rows were compared with the baseline" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("1 of 2 claims")
