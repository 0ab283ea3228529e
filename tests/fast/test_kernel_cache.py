import os
import shutil
import subprocess
import sys
from pathlib import Path

import natstats

ROOT = Path(natstats.__file__).parent


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    # A file in the place of each folder blocks it, even for root.
    copy = shutil.copytree(
        ROOT, tmp_path / "natstats", ignore=shutil.ignore_patterns("__pycache__")
    )
    for blocked in (copy / "reference" / "__pycache__", tmp_path / "file"):
        blocked.touch()
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "NATSTATS_CACHE"], str(blocked / "x")
    )
    code = "import natstats as n; print(n.__file__, n.voronoi_cell(n.voronoi_sites()[7:8]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | nowhere
    )
    assert printed.decode().strip() == f"{copy / '__init__.py'} [7]"
