"""What a paper is written against: data sets, claims, measurements and verdicts.

The harness fetches the data, judges each claim and gates its drift. It knows no paper by name.
"""

from natstats.harness.dataset import Dataset
from natstats.harness.paper import Paper
from natstats.harness.run import NotRun, Run, shared
from natstats.harness.verdict import Alternatives, Claim, Measurement, Verdict
from natstats.stats import Estimate

__all__ = [
    "Alternatives",
    "Claim",
    "Dataset",
    "Estimate",
    "Measurement",
    "NotRun",
    "Paper",
    "Run",
    "Verdict",
    "shared",
]
