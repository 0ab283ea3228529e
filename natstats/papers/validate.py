"""`natstats.validate`, which reruns the claims from Python."""

from collections.abc import Mapping, Sequence
from typing import Any

from natstats._base import InputError, PathLike
from natstats.harness.validation import Validation
from natstats.papers.against import planned
from natstats.papers.planning import Options, PaperName


def validate(
    *,
    keyword: str = "",
    offline: bool = False,
    full: bool = False,
    quick: bool = False,
    seed: int = 0,
    van_hateren: PathLike | None = None,
    brown: PathLike | None = None,
    papers: PaperName | Sequence[PaperName] | None = None,
    implementation: Any = "fast",
    baseline: PathLike | None = None,
    update_baseline: bool = False,
    against: str | None = None,
    tolerances: Mapping[str, float] | None = None,
) -> Validation:
    """Rerun the claims of some papers.

    Parameters
    ----------
    keyword : str
        Run only the rows that have this text in their id, data set or statement.
    offline : bool
        Fetch nothing. Data sets that are not in the cache get stand-ins, if they have any.
    full : bool
        Use the paper's Monte Carlo sizes, and try other protocols for the rows that differ.
    quick : bool
        Use smaller Monte Carlo samples, for a slow implementation. Intervals are then wider.
    seed : int
    van_hateren, brown : path, optional
        A folder with your own copy of that collection, to run the paper's exact protocol on.
    papers : list, optional
        `Paper` objects, or the names of built-in papers, modules or .py files. The default is
        "lpm2003" and "zw2009".
    implementation : str, path or module
        Whose functions to use: "fast", "reference", or your own module. The result's `ok` is false
        if that fails `natstats check`, or if no row calls it.
    baseline : path, optional
        The result's `ok` is false if a row has moved from this file, or cannot be compared with it.
    update_baseline : bool
        Record the rows in that file instead.
    against : str, optional
        A git revision of your module or paper, whose results take the place of a baseline.
    tolerances : mapping, optional
        By function, the error that `natstats check` admits in your module, in place of its own.

    Returns
    -------
    Validation
    """
    options = Options(
        papers=papers,
        implementation=implementation,
        baseline=baseline,
        update_baseline=update_baseline,
        offline=offline,
        full=full,
        quick=quick,
        seed=seed,
        van_hateren=van_hateren,
        brown=brown,
        against=against,
        tolerances=tolerances or {},
    )
    result = planned(options).carry_out(keyword)
    if result.outcome.status == 2:  # in Python, bad input is an exception
        for row in result.rows:
            if row.error:
                raise row.error
        if result.error:
            raise InputError(result.error)
    return result
