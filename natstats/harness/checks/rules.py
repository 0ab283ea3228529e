"""The rule for each function, and the tolerances that a user may set in place of ours."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from natstats._base import InputError
from natstats.harness.checks.learners import LEARNER_RULES
from natstats.harness.checks.rule import Rule
from natstats.harness.checks.searches import SEARCH_RULES
from natstats.harness.checks.selection import SELECTION_RULES
from natstats.harness.checks.statistics import STATISTIC_RULES
from natstats.harness.checks.tree_model import TREE_MODEL_RULES

RULES = SELECTION_RULES | SEARCH_RULES | STATISTIC_RULES | TREE_MODEL_RULES | LEARNER_RULES
#: By function, in its unit.
Tolerances = Mapping[str, float]


def rule_for(name: str, tolerances: Tolerances) -> Rule:
    return replace(RULES[name], tolerance=tolerances.get(name, RULES[name].tolerance))


def parse_tolerances(given: Iterable[str]) -> dict[str, float]:
    """From the words of `--tolerance FUNCTION=VALUE`."""
    tolerances = {}
    for text in given:
        name, _, value = text.partition("=")
        try:
            tolerances[name] = float(value)
        except ValueError:
            raise InputError(
                f"--tolerance {text}: expected FUNCTION=VALUE, such as nearest_edge=0.1"
            ) from None
    return tolerances


def check_tolerances(tolerances: Tolerances, offers: Sequence[str]) -> None:
    """`offers` has what the user's own modules offer."""
    for name, value in tolerances.items():
        if name not in RULES or name not in offers:
            offered = ", ".join(x for x in RULES if x in offers) or "none"
            raise InputError(f"--tolerance {name}: the functions of your code are {offered}")
        if not 0 <= value < math.inf:
            raise InputError(f"--tolerance {name}: it must be finite and not negative, not {value}")


def tolerances_in_words(tolerances: Tolerances) -> str:
    """A sentence for the last line, if there are any."""
    each = (
        f"{value:g} {RULES[name].unit}".rstrip() + f" for {name}"
        for name, value in tolerances.items()
    )
    return f"The tolerance was set to {' and '.join(each)}." if tolerances else ""
