import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import natstats

ROOT = Path(natstats.__file__).parent
#: A module may import from its own layer and from those with a lower number.
LAYERS = {"_base": 0, "_jit": 0, "geometry": 1, "models": 1, "data": 2, "stats": 3, "claims": 4}
LAYERS |= {"report": 5, "cli": 6, "__main__": 7, "__init__": 7}


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                package, *rest = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if package == "natstats":
                    yield rest[0] if rest and rest[0] in LAYERS else "__init__"


def test_imports_run_one_way():
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for layer in set(imported_layers(path)) - {own}:
            assert LAYERS[layer] < LAYERS[own], f"{path} imports {layer}"


def test_the_public_names_are_these():
    """Each is a promise, so none may go, and none should come by accident."""
    assert " ".join(sorted(natstats.__all__)) == (
        "BASIS D Summary binary_classes binary_patches compare edge_patches figure "
        "likelihood_table models nearest_binary nearest_edge read_image summarize table to_sphere "
        "validate voronoi_cell voronoi_sites"
    )
    assert sorted(natstats.models.__all__) == [
        "ISA",
        "MarginalICA",
        "MarginalPCA",
        "TreeComponents",
    ]
    assert all(getattr(natstats, name) is not None for name in natstats.__all__)


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    # A file in the place of each folder blocks it, even for root.
    copy = shutil.copytree(
        ROOT, tmp_path / "natstats", ignore=shutil.ignore_patterns("__pycache__")
    )
    for blocked in (copy / "geometry" / "__pycache__", tmp_path / "file"):
        blocked.touch()
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "NATSTATS_CACHE"], str(blocked / "x")
    )
    code = "import natstats as n; print(n.__file__, n.voronoi_cell(n.voronoi_sites()[7:8]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | nowhere
    )
    assert printed.decode().strip() == f"{copy / '__init__.py'} [7]"
