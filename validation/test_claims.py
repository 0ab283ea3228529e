"""One test for each row of the table."""

import pytest

from natstats._base import InputError
from natstats.harness.claim import Verdict
from natstats.harness.runner import evaluate, plan, row_name
from validation import gate


class NotReproduced(Exception):
    """The one exception that an expected failure may raise, so that no crash passes for it."""


def pytest_generate_tests(metafunc):
    rows = plan(brown=metafunc.config.option.brown is not None)
    metafunc.parametrize(("claim", "dataset"), rows, ids=[row_name(*row) for row in rows])


def test_claim(claim, dataset, suite, request):
    try:
        row = evaluate(suite.run, claim, dataset)
    except InputError as error:
        pytest.exit(str(error), returncode=2)
    suite.rows.append(row)

    if row.verdict == Verdict.STAND_IN and suite.option.require_data:
        pytest.fail("--require-data was given, and the data are out of reach", pytrace=False)
    if row.unexpected:
        pytest.fail(
            f"expected {row.expected}, got {row.verdict}: {row.measurement.estimate}", False
        )
    if row.expected and not row.control_fails:
        pytest.fail(f"the claim must be false on its control: {row.measurement.control}", False)
    part = gate.section(suite.run, row)
    if part and gate.is_gated(suite.run) and not suite.option.update_baseline:
        gate.check(row, suite.baseline[part])

    if row.verdict in (Verdict.ERRATUM, Verdict.DIFFERS):
        request.applymarker(
            pytest.mark.xfail(reason=row.verdict, raises=NotReproduced, strict=True)
        )
        raise NotReproduced(row.note)
    if row.verdict != Verdict.REPRODUCED:
        pytest.skip(f"{row.verdict}: {row.note}")
