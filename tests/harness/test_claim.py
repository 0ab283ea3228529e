from dataclasses import replace

import numpy as np
import pytest

from natstats.harness import runner
from natstats.harness.claim import CLAIMS, Claim, Measurement, Verdict
from natstats.papers.lpm2003.evidence import gaussian_like
from natstats.reference.sphere import normalise
from natstats.stats.estimate import Estimate
from validation import gate

CLAIM = Claim("test", "", "", "10", control="noise")
FAR = Estimate(1, 0, 2)


@pytest.mark.parametrize(
    ("estimate", "control", "verdict"),
    [
        ((10.2, 10.1, 10.3), FAR, "reproduced"),
        ((10.7, 10.4, 11.0), FAR, "reproduced"),  # it meets the band
        ((10.9, 10.6, 11.2), FAR, "differs"),
        ((10.0, 9.4, 10.6), FAR, "inconclusive"),  # noise earns nothing
        ((10.0, 9.9, 10.1), (10.0, 9.9, 10.1), "inconclusive"),  # the control passes too
        ((10.0, 9.9, 10.1), (12, 5, 19), "inconclusive"),  # the control may
        ((10.0, 10.0, 10.0), None, "inconclusive"),  # the control was not run
        ((np.nan, np.nan, np.nan), FAR, "inconclusive"),
    ],
)
def test_the_verdict_on_a_figure(estimate, control, verdict):
    assert CLAIM.judge(Measurement(Estimate(*estimate), control and Estimate(*control))) == verdict


@pytest.mark.parametrize(
    ("estimate", "verdict"),
    [((12, 11, 13), "reproduced"), ((12, 9.9, 13), "inconclusive"), ((9, 8, 10), "differs")],
)
def test_a_bound_needs_the_whole_interval(estimate, verdict):
    assert replace_claim(relation=">").judge(Measurement(Estimate(*estimate), FAR)) == verdict
    value, low, high = (20 - x for x in estimate)
    mirrored = Measurement(Estimate(value, high, low), Estimate(19, 18, 20))
    assert replace_claim(relation="<").judge(mirrored) == verdict


@pytest.mark.parametrize(
    ("value", "verdict"),
    [(8, "differs"), (9.5, "inconclusive"), (10.5, "inconclusive"), (12, "reproduced")],
)
def test_an_unsteady_verdict_must_survive_the_drift(value, verdict):
    claim = replace_claim(relation=">", drift=1, unsteady=True)
    assert claim.judge(Measurement(Estimate.exact(value).widen(0.1), FAR)) == verdict


def replace_claim(published="10", **changes):
    return Claim("test", "", "", published, **{"control": "noise", **changes})


def test_nothing_statistical_passes_without_a_control_that_fails():
    close = Estimate(10, 9.9, 10.1)
    assert replace_claim(control="").judge(Measurement(close)) == "inconclusive"
    assert replace_claim(control="").judge(Measurement(Estimate.exact(10))) == "reproduced"
    assert CLAIM.judge(Measurement(close, FAR, gaussian=close)) == "inconclusive"


def test_an_erratum_must_still_be_measured_wrong():
    erratum = replace_claim(expected={"": Verdict.ERRATUM})
    assert erratum.judge(Measurement(FAR, FAR)) == "erratum"
    assert erratum.judge(Measurement(Estimate.exact(10), FAR)) == "reproduced"


@pytest.mark.parametrize(
    ("printed", "half"), [("1.62", 0.005), ("70", 0.5), ("6.3e-3", 5e-5), ("4.0", 0.05)]
)
def test_the_band_starts_from_the_printed_digits(printed, half):
    band = replace_claim(printed).band(Measurement(FAR, band={"other": 1}))
    assert band == pytest.approx({"rounding": half, "other": 1})


def test_the_list_is_complete_in_itself():
    assert len({claim.id for claim in CLAIMS}) == len(CLAIMS)
    for claim in CLAIMS:
        if "" not in claim.expected and Verdict.NOT_RUN not in claim.expected.values():
            assert claim.control, f"{claim.id} reads data, and so needs a control"
        if {Verdict.DIFFERS, Verdict.ERRATUM} & set(claim.expected.values()):
            assert claim.explanation, claim.id
    baseline, rows = gate.load(), runner.plan()
    assert {name: row["verdict"] for name, row in baseline["real"].items()} == {
        runner.row_name(claim, dataset): claim.expected[dataset] for claim, dataset in rows
    }
    assert list(baseline["stand-in"]) == [runner.row_name(*row) for row in rows if row[1]]


def test_the_gaussian_control_has_the_datas_moments(rng):
    points = normalise(rng.laplace(size=(20_000, 8)) @ rng.normal(size=(8, 8)))
    control = gaussian_like(points, 200_000, rng)
    np.testing.assert_allclose(
        control.T @ control / 200_000, points.T @ points / 20_000, atol=0.003
    )


def test_the_gate_sees_values_and_verdicts():
    recorded = {"test": {"measured": 10.0, "half_width": 0.0, "verdict": "reproduced"}}
    row = runner.Row(CLAIM, "", Measurement(Estimate.exact(10.009)), Verdict.REPRODUCED, None)
    gate.check(row, recorded)
    for moved, cause in [
        (replace(row, measurement=Measurement(Estimate.exact(10.02))), "value moved"),
        (replace(row, measurement=Measurement(Estimate.exact(np.nan))), "value moved"),
        (replace(row, measurement=Measurement(Estimate(10, 9, 11))), "half-width moved"),
        (replace(row, verdict=Verdict.DIFFERS), "verdict was"),
        (replace(row, dataset="new"), "no baseline"),
    ]:
        with pytest.raises(gate.Drift, match=cause):
            gate.check(moved, recorded)
