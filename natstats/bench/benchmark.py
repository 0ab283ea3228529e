"""`natstats bench`: checking each module, and giving it and each peer a process to be timed in."""

import platform
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from natstats._base import InputError, check_seed, progress, thread_count
from natstats._fast.dispatch import SMALL_CALL
from natstats.bench import workloads
from natstats.bench.contestant import Contestant
from natstats.bench.history import PastRun, last_run
from natstats.bench.peers import is_installed, peers_of
from natstats.bench.race import FULL, QUICK, Racing
from natstats.bench.results import Bench
from natstats.harness.checks import Check, Tolerances, check
from natstats.harness.checks.module import chosen_functions
from natstats.harness.checks.rules import check_tolerances
from natstats.harness.revision import exported
from natstats.implementations import FUNCTIONS, OUR_MODULES, SEARCHES, TABLES
from natstats.implementations.importing import folder_of
from natstats.implementations.process import TIMEOUT, ModuleProcess


@dataclass(frozen=True)
class _Entrant:
    """A module that the user has named, or its revision."""

    #: Gives it a new process, which has seen no input and has used no memory yet.
    new_process: Callable[[], ModuleProcess]
    check: Check


def bench(
    modules: Sequence[str] = (),
    *,
    functions: Sequence[str] = (),
    quick: bool = False,
    fail_slower: float | None = None,
    against: str | None = None,
    history: Sequence[PastRun] = (),
    tolerances: Tolerances | None = None,
    timeout: float = TIMEOUT,
    seed: int = 0,
) -> Bench:
    """Check and time these modules, on the named functions or else on all that the user's offer."""
    check_seed(seed)
    if fail_slower is not None and not 0 <= fail_slower < np.inf:
        raise InputError(f"--fail-slower takes a percentage of 0 or more, not {fail_slower}")
    if fail_slower is not None and len(modules) < 2 and against is None:
        raise InputError("--fail-slower needs two modules or more, or one and --against")
    if against is not None and (len(modules) != 1 or modules[0] in OUR_MODULES):
        raise InputError("--against needs one module of your own, which then meets its revision")
    tolerances = dict(tolerances or {})
    check_one = partial(check, quick=quick, seed=seed)
    entrants, chosen = _checked(modules, against, functions, tolerances, timeout, check_one)
    is_gate, machine, races = fail_slower is not None, _machine(), {}
    for function in chosen:
        with ExitStack() as stack:
            peers = [] if is_gate else list(filter(is_installed, peers_of(function)))
            contestants = _contestants(function, entrants, peers, stack, check_one, timeout)
            bar = stack.enter_context(progress(f"timing {function}"))
            last = last_run(history, function, modules[-1], machine) if modules else None
            races[function] = Racing(
                function,
                contestants,
                list(entrants),
                QUICK if quick else FULL,
                np.random.default_rng(seed),
                announce=partial(bar.set_postfix_str, refresh=False),
                earlier_size=last.points[function] if last else None,
                is_against=against is not None,
            ).run(fail_slower)
    wanted = dict.fromkeys(peer for function in chosen for peer in peers_of(function))
    absent = [] if is_gate else [peer for peer in wanted if not is_installed(peer)]
    return Bench(list(entrants), races, absent, machine, fail_slower, against, tolerances)


def _checked(
    modules: Sequence[str],
    against: str | None,
    functions: Sequence[str],
    tolerances: Tolerances,
    timeout: float,
    check_one: Callable[..., Check],
) -> tuple[dict[str, _Entrant], list[str]]:
    """The entrants by their labels, with any revision first, and the functions to time."""
    starters: dict[str, Callable[[], ModuleProcess]] = {}
    revision = None if against is None else exported(against, folder_of(modules[0]))
    if revision:
        starters[f"{modules[0]} at {against}"] = partial(revision.process, modules[0], timeout)
    for module in modules:
        starters[_new_label(module, starters, "again")] = partial(ModuleProcess, module, timeout)
    with ExitStack() as stack:
        processes = {label: stack.enter_context(new()).start() for label, new in starters.items()}
        named = list(processes.values())[1 if revision else 0 :]
        for process in reversed(processes.values()):  # a fault of both sides is the working tree's
            with revision.blamed() if revision and process not in named else nullcontext():
                process.load()
        users = [process for process in processes.values() if process.name not in OUR_MODULES]
        offers = [name for process in users for name in process.offers]
        chosen, entrants = chosen_functions(functions, offers or FUNCTIONS), {}
        check_tolerances(tolerances, offers)
        for process in named:
            if not set(chosen) & set(process.offers):
                raise InputError(f"{process.name}: it offers none of the functions to be timed")
        for label, process in processes.items():
            own = [name for name in chosen if name in process.offers]
            theirs = {name: x for name, x in tolerances.items() if name in own and process in users}
            nothing = Check(label, process.offers, {}, {})
            found = check_one(process, functions=own, tolerances=theirs) if own else nothing
            entrants[label] = _Entrant(starters[label], found)
    return entrants, chosen


def _contestants(
    function: str,
    entrants: dict[str, _Entrant],
    peers: list[str],
    stack: ExitStack,
    check_one: Callable[..., Check],
    timeout: float,
) -> dict[str, Contestant]:
    def started(new_process: Callable[[], ModuleProcess], peer: str = "") -> Contestant:
        return Contestant(function, stack.enter_context(new_process()).start(), peer)

    ours = partial(ModuleProcess, "fast", timeout)
    checks = {label: x.check for label, x in entrants.items() if function in x.check.functions}
    contestants = {label: started(entrants[label].new_process) for label in checks}
    fast = contestants["fast"] = contestants.get("fast") or started(ours)
    for peer in peers:
        contestants[_new_label(peer, contestants, "peer")] = started(ours, peer)
    checks["fast"] = check_one(fast.process, functions=[function])
    if function in (*SEARCHES, "kl_divergence"):  # it does without its kernel until a large call
        work = workloads.draw(function, 2 * SMALL_CALL, np.random.default_rng(0))
        fast.process.call(function, *work.arguments)
    for label, found in checks.items():
        faults = [f"{k} {x}" for k, x in found.faults.items() if k == function or k in TABLES]
        contestants[label].error = found.functions[function].worst
        contestants[label].cause = "; ".join(faults) or None
        contestants[label].tolerances = found.tolerances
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
