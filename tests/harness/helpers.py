"""Small claims and baselines, which the tests of the harness write to files."""

import json


def claim(body, options=""):
    declaration = f'@paper.claim("other", statement="Other", published="1", {options})'
    return f"{declaration}\ndef other(run, *dataset):\n    {body}\n"


ONE = {"measured": 1, "half_width": 0, "verdict": "reproduced"}


EXACTLY_ONE = claim("return Measurement(Estimate.exact(1))")


def baseline_of(folder, real, **changes):
    stored = {"format": 1, "seed": 0, "real": real, "stand-in": {}} | changes
    (path := folder / "b.json").write_text(json.dumps(stored))
    return path
