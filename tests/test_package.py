import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import natstats
from natstats.papers.planning import BUILT_IN
from tools.fault_list import FAULTS

ROOT = Path(natstats.__file__).parent
#: A module may import from its own layer and from those with a lower number.
ORDER = "_base reference _fast models implementations images stats harness papers"
LAYERS = {
    name: k
    for k, name in enumerate(
        [*ORDER.split(), "bench", "sets", "report", "cli", "pytest_plugin", "__main__", "__init__"]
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


def imported_files(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("natstats."):
            folder = ROOT.joinpath(*node.module.split(".")[1:])
            for alias in node.names:
                files = (
                    folder / f"{alias.name}.py",
                    folder / "__init__.py",
                    folder.with_suffix(".py"),
                )
                yield next(file for file in files if file.exists())


def test_no_files_import_each_other():
    imports = {path: set(imported_files(path)) for path in ROOT.rglob("*.py")}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_an_init_file_holds_a_docstring_and_exports():
    for path in ROOT.glob("*/**/__init__.py"):
        module = ast.parse(path.read_bytes())
        assert ast.get_docstring(module), path
        for node in module.body[1:]:
            assert isinstance(node, ast.ImportFrom) or ast.unparse(node).startswith("__all__ ="), (
                path
            )


def test_validating_a_paper_needs_none_of_the_tools_for_images(tmp_path):
    code = f"""
import sys
sys.modules["natstats.sets"] = None  # which makes importing it an error
import natstats.pytest_plugin
from natstats.cli import main
papers = [word for name in {BUILT_IN} for word in ("--paper", name)]
sys.exit(main(["validate", *papers, "-k", "e8.sites", "--html", "page.html"]))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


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
