"""`natstats bench`: checking each module, and giving it and each peer a process to be timed in."""

import platform
from collections.abc import Container, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np

from natstats._base import InputError, check_seed, progress, thread_count
from natstats._fast.dispatch import SMALL_CALL
from natstats.bench import workloads
from natstats.bench.contestant import Contestant
from natstats.bench.peers import is_installed, peers_of
from natstats.bench.race import FULL, QUICK, Racing
from natstats.bench.results import Bench
from natstats.harness.checks import Check, check
from natstats.harness.checks.module import chosen_functions
from natstats.implementations import FUNCTIONS, OUR_MODULES, SEARCHES, TABLES
from natstats.implementations.process import TIMEOUT, ModuleProcess


def bench(
    modules: Sequence[str] = (),
    *,
    functions: Sequence[str] = (),
    quick: bool = False,
    fail_slower: float | None = None,
    timeout: float = TIMEOUT,
    seed: int = 0,
) -> Bench:
    """Check and time these modules, on the named functions or else on all that the user's offer."""
    check_seed(seed)
    if fail_slower is not None and not 0 <= fail_slower < np.inf:
        raise InputError(f"--fail-slower takes a percentage of 0 or more, not {fail_slower}")
    if fail_slower is not None and len(modules) < 2:
        raise InputError("--fail-slower needs two modules or more: the later ones meet the first")
    sources: dict[str, str] = {}
    for module in modules:
        sources[_new_label(module, sources, "again")] = module
    with ExitStack() as stack:
        processes = {
            k: stack.enter_context(ModuleProcess(x, timeout)).start() for k, x in sources.items()
        }
        users = [
            process
            for process in processes.values()
            if process.load() and process.name not in OUR_MODULES
        ]
        chosen = chosen_functions(functions, [x for one in users for x in one.offers] or FUNCTIONS)
        if fail_slower is not None and not set(chosen) & set(processes[modules[0]].offers):
            raise InputError(f"{modules[0]}: it offers none of the functions that are to be gated")
        checks = {
            label: check(process, functions=own, quick=quick, seed=seed)
            for label, process in processes.items()
            if (own := [name for name in chosen if name in process.offers])
        }
    races = {}
    for function in chosen:
        with ExitStack() as stack:
            contestants = _contestants(function, checks, stack, quick, timeout, seed)
            bar = stack.enter_context(progress(f"timing {function}"))
            effort, rng = QUICK if quick else FULL, np.random.default_rng(seed)
            announce = partial(bar.set_postfix_str, refresh=False)
            racing = Racing(function, contestants, list(sources), effort, rng, announce)
            races[function] = racing.run(fail_slower)
    peers = dict.fromkeys(peer for function in chosen for peer in peers_of(function))
    absent = [peer for peer in peers if not is_installed(peer)]
    return Bench(list(sources), races, absent, _machine(), fail_slower)


def _contestants(
    function: str,
    checks: dict[str, Check],
    stack: ExitStack,
    quick: bool,
    timeout: float,
    seed: int,
) -> dict[str, Contestant]:
    """Each gets a new process, which has seen no input and has used no memory yet."""

    def started(source: str, peer: str = "") -> Contestant:
        return Contestant(
            function, stack.enter_context(ModuleProcess(source, timeout)).start(), peer
        )

    checks = {label: found for label, found in checks.items() if function in found.functions}
    contestants = {label: started(found.implementation) for label, found in checks.items()}
    fast = contestants["fast"] = contestants.get("fast") or started("fast")
    for peer in filter(is_installed, peers_of(function)):
        contestants[_new_label(peer, contestants, "peer")] = started("fast", peer)
    checks["fast"] = check(fast.process, functions=[function], quick=quick, seed=seed)
    if function in SEARCHES:  # it does without its kernel until it has had a large call
        work = workloads.draw(function, 2 * SMALL_CALL, np.random.default_rng(seed))
        fast.process.call(function, *work.arguments)
    for label, found in checks.items():
        faults = [f"{k} {x}" for k, x in found.faults.items() if k == function or k in TABLES]
        contestants[label].error = found.functions[function].worst
        contestants[label].cause = "; ".join(faults) or None
    return contestants


def _new_label(name: str, taken: Container[str], note: str) -> str:
    while name in taken:
        name += f" ({note})"
    return name


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    return f"{processor}, {platform.system()}, {thread_count()} threads"
