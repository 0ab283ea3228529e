"""What a paper is written against: data sets, claims, measurements and verdicts.

The harness fetches the data, judges each claim and gates its drift. It knows no paper by name.
"""

from natstats.harness.claim import Alternatives, Claim, Measurement, Paper, Verdict
from natstats.harness.fetch import Dataset
from natstats.harness.run import NotRun, Run, shared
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
