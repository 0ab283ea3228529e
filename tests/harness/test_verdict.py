"""The verdict rule, and what an open row says about itself."""

import numpy as np
import pytest

from natstats.harness import Dataset, Estimate, Measurement, Paper, Run, Verdict, shared
from natstats.harness.row import Basis, Row
from natstats.harness.verdict import Claim

FAR = Estimate(1, 0, 2)
IMAGES = Dataset("images", unit="images", size=40, whole_size=1000)


def claim(published="10", **changes):
    return Claim(
        "test", None, "", statement="", published=published, **{"control": "noise", **changes}
    )


def row(measurement, dataset=IMAGES, **changes):
    judged = claim(**changes)
    return Row(Paper("test"), judged, dataset, measurement, judged.judge(measurement), Basis.REAL)


def around(value, half_width):
    return Estimate.exact(value).widen(half_width)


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
    measurement = Measurement(Estimate(*estimate), control and Estimate(*control))
    for expected in Verdict:
        assert claim(expected=expected, drift=5).judge(measurement) == verdict


@pytest.mark.parametrize(
    ("estimate", "verdict"),
    [((12, 11, 13), "reproduced"), ((12, 9.9, 13), "inconclusive"), ((9, 8, 10), "differs")],
)
def test_a_bound_needs_the_whole_interval(estimate, verdict):
    assert claim(relation=">").judge(Measurement(Estimate(*estimate), FAR)) == verdict
    value, low, high = (20 - x for x in estimate)
    mirrored = Measurement(Estimate(value, high, low), Estimate(19, 18, 20))
    assert claim(relation="<").judge(mirrored) == verdict


@pytest.mark.parametrize(
    ("value", "verdict"),
    [(8, "differs"), (9.5, "inconclusive"), (10.5, "inconclusive"), (12, "reproduced")],
)
def test_a_verdict_must_survive_the_seed_margin(value, verdict):
    assert claim(relation=">", seed_margin=1).judge(Measurement(around(value, 0.1), FAR)) == verdict


def test_nothing_statistical_passes_without_a_control_that_fails():
    close = around(10, 0.1)
    assert claim(control="").judge(Measurement(close)) == "inconclusive"
    assert claim(control="").judge(Measurement(Estimate.exact(10))) == "reproduced"
    assert claim().judge(Measurement(close, FAR, gaussian=close)) == "inconclusive"
    assert claim().judge(Measurement(close, FAR, gaussian=around(10, 3))) == "inconclusive"
    assert claim().judge(Measurement(close, FAR, gaussian=FAR)) == "reproduced"


def test_an_erratum_needs_a_proof_and_must_still_be_measured_wrong():
    assert claim(expected=Verdict.ERRATUM).judge(Measurement(FAR, FAR)) == "differs"
    assert claim().judge(Measurement(FAR, FAR, proof="Because.")) == "erratum"
    assert claim().judge(Measurement(Estimate.exact(10), FAR, proof="Because.")) == "reproduced"


@pytest.mark.parametrize(
    ("printed", "half"), [("1.62", 0.005), ("70", 0.5), ("6.3e-3", 5e-5), ("4.0", 0.05)]
)
def test_the_band_starts_from_the_printed_digits(printed, half):
    band = claim(printed).band(Measurement(FAR, band={"other": 1}))
    assert band == pytest.approx({"rounding": half, "other": 1})


@pytest.mark.parametrize(
    ("measurement", "reason"),
    [
        (Measurement(around(10, 0.1), FAR), None),
        (Measurement(around(10, 2), FAR), "imprecise"),
        (Measurement(around(10, 2), FAR, readings=[around(10.2, 2)]), "imprecise"),
        (Measurement(around(10, 0.1), FAR, readings=[around(12, 0.1)]), "unspecified"),
        (Measurement(around(10, 0.1), around(10, 0.1)), "control passes"),
        (Measurement(around(10, 0.1), FAR, gaussian=around(10, 0.1)), "control passes"),
    ],
)
def test_an_open_row_says_why(measurement, reason):
    assert row(measurement).reason == reason
    assert bool(row(measurement).needs) == (reason == "imprecise")


def test_an_imprecise_row_says_how_much_data_would_decide_it():
    # Half the width takes four times the images, and a tenth of it a hundred times.
    assert (
        row(Measurement(around(10, 0.97), FAR)).needs == "about 160 images, where this run has 40"
    )
    hopeless = row(Measurement(around(10.1, 1), FAR), relation=">")
    assert hopeless.needs.startswith(("about 4,0", "about 4,1", "about 4,2"))
    assert "even the whole collection of 1,000 would not" in hopeless.note
    assert row(Measurement(around(10, 0.97), FAR), None).needs == "about 4 times as many samples"
    assert "at least two" in row(Measurement(around(10, np.inf), FAR)).needs


def test_a_line_break_in_a_note_means_nothing():
    plain = row(Measurement(around(10, 0.1), FAR, note="One.\nTwo."))
    assert (plain.note_matters, plain.note) == (False, "One.\nTwo.")
    assert row(plain.measurement, expected=Verdict.DIFFERS).note_matters


INSIDE, OUTSIDE = around(10.4, 0.05), around(10.7, 0.05)  # of the band, which ends at 10.5


@pytest.mark.parametrize(
    ("measurement", "words"),
    [
        (Measurement(INSIDE, FAR, readings=[INSIDE], uncorrected=[INSIDE]), ""),
        (Measurement(OUTSIDE, FAR, readings=[INSIDE]), "only some of the choices"),
        (Measurement(INSIDE, FAR, readings=[OUTSIDE]), "only some of the choices"),
        (Measurement(INSIDE, FAR, uncorrected=[OUTSIDE]), "only with a correction of 0.3."),
        (Measurement(OUTSIDE, FAR, uncorrected=[INSIDE]), "only without a correction of 0.3."),
        (Measurement(INSIDE, FAR, caveat="Others disagree."), "Others disagree."),
    ],
)
def test_a_pass_says_what_it_rests_on(measurement, words):
    passed = row(measurement)
    assert passed.verdict == Verdict.REPRODUCED
    assert bool(passed.caveat) == passed.note_matters == bool(words)
    assert words in passed.caveat
    assert words in passed.note


def test_the_explanation_of_a_pass_is_its_caveat():
    words = {"explanation": "Only just. Here is why."}
    assert row(Measurement(INSIDE, FAR), None, **words).caveat == "Only just."
    assert not row(Measurement(OUTSIDE, FAR), None, expected=Verdict.DIFFERS, **words).caveat


def test_claims_share_settings_and_take_their_words_from_the_docstring():
    paper = Paper("mine")
    in_words = paper.claims(kind="qualitative", where="Sec. 1", drift=1)

    @in_words("lead", "> 0.5", drift=2)
    def lead(run):
        """The first leads
        the second.

        By a little.
        """

    found = paper.declared["lead"]
    assert (found.statement, found.explanation) == ("The first leads the second", "By a little.")
    assert (found.relation, found.value, found.where, found.drift) == (">", 0.5, "Sec. 1", 2)


def test_shared_work_is_done_once_however_its_arguments_are_given():
    @shared
    def work(run, a, b=2):
        return [a, b]

    run = Run()
    assert work(run, 1) is work(run, 1, 2) is work(run=run, b=2, a=1)
    assert work(run, 1, b=3) == [1, 3]
