"""What a benchmark finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from natstats.bench.gate import Finding
from natstats.stats import Estimate


@dataclass
class Result:
    """One module or peer on one function. If it is not right, it has only an error and a cause."""

    right: bool
    error: float | None
    cause: str | None = None
    peer: bool = False
    #: The time for the race's points, and for a search the same by kind of input.
    seconds: Estimate | None = None
    by_input: dict[str, float] = field(default_factory=dict)
    #: Its time over that of the first module, or of `fast` if there is none; and over `fast`'s.
    ratio: Estimate | None = None
    to_fast: Estimate | None = None
    #: How many cores it kept busy, and the memory of a call. They are None if not truly known.
    cores: float | None = None
    peak_bytes: int | None = None
    #: For a learner, in nats a held-out patch: its score, and how far that is below the best one's.
    log_likelihood: Estimate | None = None
    below_best: Estimate | None = None
    clearly_worse: bool = False
    scaling: list[tuple[int, float]] = field(default_factory=list)
    #: The functions that take most of its time, each with its share in percent.
    hotspots: list[tuple[str, float]] = field(default_factory=list)


class Lead(NamedTuple):
    """The fastest of some contestants, its closest rival, and the rival's time over its own."""

    fastest: str
    rival: str | None
    ratio: Estimate | None


@dataclass
class Race:
    """All the results for one function."""

    results: dict[str, Result] = field(default_factory=dict)
    points: int = 0
    #: Among everything in the table.
    lead: Lead | None = None
    #: The gate's findings by module and size, and those that are no pass in plain lines.
    gate: dict[str, dict[int, Finding]] = field(default_factory=dict)
    regressions: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    #: The user's modules that do not offer the function.
    lacking: list[str] = field(default_factory=list)


@dataclass
class Bench:
    """The result of `bench`."""

    modules: list[str]
    races: dict[str, Race]
    absent_peers: list[str]
    machine: str
    fail_slower: float | None
    #: The revision that the first module is of, if any, and the tolerances that the user has set.
    against: str | None = None
    tolerances: dict[str, float] = field(default_factory=dict)

    @property
    def status(self) -> int:
        """1 for a wrong module or a regression, 2 if the gate could not decide, and otherwise 0."""
        if any(race.regressions for race in self.races.values()):
            return 1
        return 2 if any(race.undecided for race in self.races.values()) else 0
