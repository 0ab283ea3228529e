"""Throughput, memory, threads and start-up."""

import os
import subprocess
import sys
from functools import partial

import pytest

import natstats
from benchmarks.conftest import timed
from benchmarks.worker import worker
from benchmarks.workloads import SEARCHES
from natstats.images.builtin import write_photographs
from natstats.papers.datasets import VAN_HATEREN


@pytest.fixture(scope="module")
def files(run, tmp_path_factory):
    if run.reaches(VAN_HATEREN):
        return run.files(VAN_HATEREN)
    return write_photographs(tmp_path_factory.mktemp("photographs"))


@pytest.mark.filterwarnings("ignore:(?s).*too narrow")
def test_images_a_second(files, benchmark, facts, small):
    natstats.summarize(files * (1 if small else 5))  # enough points to load every kernel
    summary = benchmark.pedantic(natstats.summarize, (files,), rounds=5)
    assert summary.patches == 1000 * len(files)
    if not small:
        reading = min(timed(lambda: [len(f.read_bytes()) for f in files])[0] for _ in range(5))
        facts["note"] = (
            f"summarize: {len(files) / benchmark.stats['median']:.0f} images a second, "
            f"where reading the bytes alone manages {len(files) / reading:.0f}."
        )


def measure(name, scale, repeats=3, **environment):
    with worker(**environment) as run:
        run(name, min(scale, 0.1))  # loads the kernels
        runs = [run(name, scale) for _ in range(repeats)]
    return min(runs)._replace(megabytes=runs[-1].megabytes)


@pytest.mark.parametrize("name", ["summarize", "analysis"])
def test_memory_does_not_grow_with_the_input(name, benchmark, facts, small):
    scales = [0.002] if small else [0.1, 1]
    runs = benchmark.pedantic(lambda: [measure(name, scale, 1) for scale in scales])
    seconds, megabytes, _ = zip(*runs, strict=True)
    assert max(megabytes) < min(1000, 1.5 * min(megabytes))
    facts["note"] = f"{name}: " + "; ".join(
        f"{scale:g}x {s:.2f} s, {mb:.0f} MB"
        for scale, s, mb in zip(scales, seconds, megabytes, strict=True)
    )
    facts["lines"] = [
        {"plot": "scaling", "axes": ["input size (x)", label], "name": name, "x": scales, "y": y}
        for label, y in (("seconds", seconds), ("peak memory (MB)", megabytes))
    ]


@pytest.mark.parametrize("name", [*SEARCHES, "summarize"])
def test_one_thread_against_two(name, benchmark, facts, small):
    scale = 0.002 if small else 0.1 if name == "summarize" else 1
    run = partial(measure, name, scale, 1 if small else 3)
    one, two = benchmark.pedantic(lambda: [run(NUMBA_NUM_THREADS=n) for n in "12"])
    assert one.digest == two.digest
    facts["note"] = (
        f"{name}: {one.seconds:.3g} s on one thread, and {two.seconds:.3g} s on two "
        f"({one.seconds / two.seconds:.1f}x), with the same result."
    )


def test_first_analyze(files, benchmark, facts, small, tmp_path):
    files = files[: 1 if small else None]
    command = [sys.executable, "-m", "natstats", "analyze", *files]
    environment = os.environ | ({} if small else {"NUMBA_CACHE_DIR": str(tmp_path)})
    analyze = partial(subprocess.check_output, command, env=environment)
    (cold, first), (warm, second) = benchmark.pedantic(lambda: [timed(analyze), timed(analyze)])
    assert first == second
    facts["note"] = (
        f"natstats analyze on {len(files)} images takes {cold:.1f} s with an empty numba cache, "
        f"and {warm:.1f} s after that, with the same result."
    )
