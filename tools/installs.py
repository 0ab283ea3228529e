"""Install the package in new environments outside the checkout, and use it there."""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROUTES = ("wheel", "sdist", "git", "oldest")
EXTRAS = ("dask", "exr", "topology")
ROWS = ("optical.kl:van-hateren-4x4", "range.kl", "zw.loglik.ica")
WRITE_PHOTOGRAPHS = "from natstats.images import builtin; builtin.write_photographs('photos')"
PRINT_IF_CACHED = """
from natstats.harness.fetch import Fetcher
from natstats.papers import HELSINKI

if not Fetcher(offline=True).lacking(HELSINKI):
    print("cached")
"""
USE_THE_EXTRAS = """
import distributed, natstats, numpy as np, OpenEXR
from natstats.papers.carlsson2008 import betti_numbers

depth = np.random.default_rng(0).uniform(1, 2, (64, 64)).astype("f4")
OpenEXR.File({"type": OpenEXR.scanlineimage}, {"Z": depth}).write("depth.exr")
assert np.array_equal(natstats.read_image("depth.exr", kind="range"), depth)
loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": ":0"}
with distributed.Client(processes=False, **loopback) as client:
    assert natstats.summarize("photos", executor=client.get_executor()).images == 9
angles = np.linspace(0, 2 * np.pi, 4000)
assert betti_numbers(np.column_stack([np.cos(angles), np.sin(angles)]))[1].value == 1
"""


def requirements(route, folder, run):
    if route == "git":
        return [f"git+{ROOT.as_uri()}"]
    options = ["--sdist"] if route == "sdist" else []  # by default, the wheel is built from that
    run("python", "-m", "pip", "install", "build")
    run("python", "-m", "build", *options, "-o", folder, ROOT)
    built = list(folder.glob("*.tar.gz" if route == "sdist" else "*.whl"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [name for extra in EXTRAS for name in project["optional-dependencies"][extra]]
    pinned = [name.replace(">=", "==") for name in [*project["dependencies"], *extras]]
    return built + (pinned if route == "oldest" else [])


def check(route, python, whole):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(program, *arguments, **environment):
            command = [folder / "env" / "bin" / program, *arguments]
            done = subprocess.run(
                command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(f"{route}: {program} {arguments} failed:\n{done.stdout}{done.stderr}")
            return done.stdout

        subprocess.run([python, "-m", "venv", folder / "env"], check=True)
        run("python", "-m", "pip", "install", "--quiet", *requirements(route, folder, run))
        has_data = os.environ.get("NATSTATS_MIRROR") or run("python", "-c", PRINT_IF_CACHED)
        for keyword in [""] if whole else ROWS:
            validate, label = ("natstats", "validate", "-k", keyword), f"{route} {keyword}".strip()
            offline = run(*validate, "--offline", NATSTATS_CACHE=str(folder / "none"))
            print(f"{label}, offline: {offline.splitlines()[-1]}", flush=True)
            if has_data:
                real = run(*validate, "--require-data", "--html", "claims.html")
                print(f"{label}, with data: {real.splitlines()[-1]}")
        run("python", "-c", WRITE_PHOTOGRAPHS)
        analysis = run("natstats", "analyze", "photos", "--strict", "--html", "own.html")
        print(f"{route}, analyze: {analysis.splitlines()[2]}", flush=True)
        run("python", "-m", "pytest", "-p", "natstats.pytest_plugin", "-k", "e8.sites", "--offline")
        if route == "oldest":
            run("python", "-c", USE_THE_EXTRAS)
            print(f"{route}: the extras work")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routes", nargs="*", default=ROUTES, help=f"of {', '.join(ROUTES)}")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--whole", action="store_true", help="validate every row, not just three")
    options = parser.parse_args()
    if unknown := set(options.routes) - set(ROUTES):
        parser.error(f"no such route: {', '.join(unknown)}")
    for route in options.routes:
        check(route, options.python, options.whole)
