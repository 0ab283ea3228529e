"""The regression gate: whether our own code still gives what it gave when the baseline was made."""

import json
from pathlib import Path

from natstats.harness.claim import Verdict
from natstats.harness.runner import plan, row_name
from natstats.report.document import write_json

PATH = Path(__file__).with_name("baseline.json")
FORMAT = 1
SEED = 0


class Drift(Exception):
    """A row has moved from its baseline."""


def is_gated(run):
    return run.seed == SEED and not run.full and not run.own


def section(run, row):
    """Real data and stand-ins have a baseline each. A row that mixes the two has none."""
    reached = {bool(run.files(name)) for name in (row.dataset, *row.claim.also_reads) if name}
    if len(reached) > 1:
        return None
    return "stand-in" if row.verdict == Verdict.STAND_IN else "real"


def load(path=PATH):
    if not path.exists():
        return {"format": FORMAT, "seed": SEED, "real": {}, "stand-in": {}}
    baseline = json.loads(path.read_bytes())
    if baseline["format"] != FORMAT:
        raise ValueError(f"its format is {baseline['format']}, and only {FORMAT} is known")
    return baseline


def check(row, recorded):
    if row.name not in recorded:
        raise Drift(f"{row.name} has no baseline; record one with --update-baseline")
    before, now = recorded[row.name], row.measurement.estimate.value
    if before["verdict"] != row.verdict:
        raise Drift(f"the verdict was {before['verdict']}, and is now {row.verdict}")
    allowed = row.claim.drift
    if allowed is None:
        allowed = 0 if row.claim.rounding == 0 else max(1e-3 * abs(before["measured"]), 1e-6)
    if not abs(now - before["measured"]) <= allowed:
        raise Drift(f"the value moved from {before['measured']} to {now}, by more than {allowed:g}")
    # A trained model's interval moves with its optimum, as its value does.
    width = row.measurement.estimate.half_width
    if row.claim.drift is None and not abs(width - before["half_width"]) <= 0.1 * width + 1e-9:
        raise Drift(f"the interval's half-width moved from {before['half_width']} to {width}")


def update(baseline, run, rows, path=PATH):
    """Replace the rows that ran, keep the others, and drop those of claims that are gone."""
    for row in rows:
        if part := section(run, row):
            estimate = row.measurement.estimate
            baseline[part][row.name] = {
                "measured": float(f"{estimate.value:.9g}"),
                "half_width": float(f"{estimate.half_width:.3g}"),
                "verdict": row.verdict.value,
            }
    names = [row_name(*row) for row in plan()]
    for part in ("real", "stand-in"):
        baseline[part] = {name: baseline[part][name] for name in names if name in baseline[part]}
    write_json(baseline, path)
