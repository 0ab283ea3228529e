import ast
from pathlib import Path

import natstats
from tools.fault_list import FAULTS

ROOT = Path(natstats.__file__).parent
#: A module may import from its own layer and from those with a lower number.
ORDER = "_base _modules reference _fast models images stats harness papers"
LAYERS = {
    name: k
    for k, name in enumerate(
        [*ORDER.split(), "bench", "report", "cli", "pytest_plugin", "__main__", "__init__"]
    )
}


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


def test_no_private_name_crosses_the_border_of_a_folder():
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            package, layer, *modules = [*(getattr(node, "module", None) or "").split("."), ""]
            if package == "natstats" and layer != own:
                names = [*modules, *(alias.name for alias in node.names)]
                assert not [name for name in names if name.startswith("_")], path


def test_the_public_names_are_these():
    """Each is a promise, so none may go, and none should come by accident."""
    assert " ".join(sorted(natstats.__all__)) == (
        "BASIS D Summary binary_classes binary_patches bsds300 compare edge_patches figure harness "
        "leaderboard likelihood_table models nearest_binary nearest_edge papers rank read_image "
        "reference summarize table to_sphere validate voronoi_cell voronoi_sites"
    )
    assert sorted(natstats.models.__all__) == [
        "ISA",
        "MarginalICA",
        "MarginalPCA",
        "PatchMixture",
        "TreeComponents",
    ]
    assert all(getattr(natstats, name) is not None for name in natstats.__all__)


def test_every_planted_fault_finds_its_line():
    for fault in FAULTS:
        assert (ROOT / fault.file).read_text("utf-8").count(fault.old) == 1, fault.name
