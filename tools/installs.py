"""Install the package in new environments outside the checkout, and use it there."""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from natstats.harness.fetch import Fetcher
from natstats.images.builtin import photograph_paths

ROOT = Path(__file__).parents[1]
ROUTES = ("wheel", "sdist", "git", "oldest")


def requirements(route, folder):
    if route == "git":
        return [f"git+{ROOT.as_uri()}"]
    options = ["--sdist"] if route == "sdist" else []  # by default, the wheel is built from that
    subprocess.run(
        [sys.executable, "-m", "build", *options, "-o", folder, ROOT],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    built = list(folder.glob("*.tar.gz" if route == "sdist" else "*.whl"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return built + [
        name.replace(">=", "==") for name in project["dependencies"] if route == "oldest"
    ]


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
        run("python", "-m", "pip", "install", "--quiet", *requirements(route, folder))
        keyword = [] if whole else ["-k", "kl"]
        offline = run(
            "natstats", "validate", *keyword, "--offline", NATSTATS_CACHE=str(folder / "none")
        )
        print(f"{route}, offline: {offline.splitlines()[-1]}", flush=True)
        if os.environ.get("NATSTATS_MIRROR") or Fetcher(offline=True).is_cached("helsinki"):
            real = run("natstats", "validate", *keyword, "--require-data", "--html", "claims.html")
            print(f"{route}, with data: {real.splitlines()[-1]}")
        analysis = run("natstats", "analyze", *photograph_paths(), "--strict", "--html", "own.html")
        print(f"{route}, analyze: {analysis.splitlines()[2]}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routes", nargs="*", default=ROUTES, help=f"of {', '.join(ROUTES)}")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--whole", action="store_true", help="validate every row, not just a few")
    options = parser.parse_args()
    if unknown := set(options.routes) - set(ROUTES):
        parser.error(f"no such route: {', '.join(unknown)}")
    for route in options.routes:
        check(route, options.python, options.whole)
