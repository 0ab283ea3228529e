import json
import subprocess
import sys

import numpy as np
import pytest

from natstats.cli import main
from natstats.harness.claim import Verdict
from natstats.images import synthetic
from natstats.papers import published as reference


@pytest.fixture
def run(tmp_path, capsys):
    """Run a command, and return its status, its JSON, and what it printed."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def run(*arguments):
        (path := tmp_path / "out.json").unlink(missing_ok=True)
        status = main([*map(str, arguments), "--json", str(path)])
        content = json.loads(path.read_bytes(), parse_constant=refuse) if path.exists() else None
        return status, content, capsys.readouterr()

    return run


def test_validate_reports_an_erratum_without_failing(run):
    status, content, printed = run("validate", "-k", "lpm.sphere")
    assert (status, content["format"], content["seed"]) == (0, 1, 0)
    assert [(c["dataset"], c["verdict"]) for c in content["claims"][:2]] == [
        (None, "erratum"),
        (None, "reproduced"),
    ]
    assert "lpm.sphere.zero_sum (erratum)" in printed.out
    assert max(map(len, printed.out.splitlines())) <= 100


def test_an_unexpected_verdict_fails(run, monkeypatch):
    monkeypatch.setitem(reference.claim("lpm.e8.sites").expected, "", Verdict.DIFFERS)
    status, _, printed = run("validate", "-k", "e8.sites")
    assert status == 1
    assert "EXPECTED differs" in printed.out


def test_stand_ins_are_never_judged(run):
    status, content, printed = run("validate", "-k", "range.class_order", "--offline")
    assert (status, content["data"]) == (0, {})
    assert {claim["verdict"] for claim in content["claims"]} == {"stand-in"}
    assert printed.out.splitlines()[-1].startswith("2 of 2 claims were not checked")
    assert printed.err.count("NATSTATS_MIRROR") == 1
    assert run("validate", "-k", "patch_count", "--offline", "--require-data")[0] == 1


def test_own_copies_run_the_papers_protocol(run, tmp_path, rng):
    for k in range(2):
        scene = np.resize(synthetic.dead_leaves(256, rng, leaves=500) * 100, (1024, 1536))
        scene.astype(">u2").tofile(tmp_path / f"imk0000{k}.iml")
    planes = np.concatenate([[444, 1440], np.resize(scene, 4 * 444 * 1440)])
    planes.astype(">u2").tofile(tmp_path / "V3_4.bin")
    own = "--offline", "--van-hateren", tmp_path, "--brown", tmp_path
    rows = run("validate", "-k", "patch_count", *own)[1]["claims"]
    counted = {c["dataset"]: (c["measured"], c["verdict"]) for c in rows}
    assert (counted["van-hateren"], counted["brown"]) == ((2000, "not run"), (4000, "not run"))
    status, content, _ = run("validate", "-k", "kl:brown", *own)
    assert (status, content["claims"][0]["interval"]) == (0, [None, None])
    assert content["claims"][0]["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("option", "status", "closing"), [([], 0, "1 of 2 claims"), (["--require-data"], 1, "1 of 2")]
)
def test_pytest_ends_with_the_same_table(run, pytestconfig, option, status, closing):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "validation",
        "-k",
        "zero_sum or patch_count:lpm-range",
        "--offline",
    ]
    done = subprocess.run(
        [*command, *option], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert done.returncode == status
    assert "1 xfailed" in done.stdout
    assert run("validate", "-k", "zero_sum")[2].out.splitlines()[2] in done.stdout
    assert done.stdout.splitlines()[-1].startswith(closing)
