import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from natstats._base import InputError
from natstats.bench import history
from natstats.bench.history import append_history, read_history

RELEASED = Path(__file__).with_name("history-f265fcb.json")
(RUN,) = read_history(RELEASED)


def test_a_released_history_opens_and_keeps_the_keys_that_we_do_not_know(tmp_path):
    assert RUN.ratios["nearest_binary"]["natstats.reference"].value == pytest.approx(
        5.658, abs=1e-3
    )
    content = json.loads(RELEASED.read_bytes()) | {"owner": "me"}
    content["runs"][0]["note"] = "before the rewrite"
    (path := tmp_path / "h.json").write_text(json.dumps(content))
    append_history(path, RUN)
    after = json.loads(path.read_bytes())
    assert (after["owner"], after["runs"][0]) == ("me", content["runs"][0])
    assert read_history(path) == [RUN, RUN]


def test_runs_that_share_a_history_lose_no_entry(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: append_history(tmp_path / "h.json", RUN), range(40)))
    assert len(read_history(tmp_path / "h.json")) == 40
    assert [path.name for path in tmp_path.iterdir()] == ["h.json"]


def test_a_full_history_stays_readable(tmp_path, monkeypatch):
    append_history(path := tmp_path / "h.json", RUN)
    monkeypatch.setattr(history, "MOST_BYTES", path.stat().st_size + 10)
    with pytest.raises(InputError, match="start another file"):
        append_history(path, RUN)
    assert read_history(path) == [RUN]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notes", "no history"),
        ('{"format": 2}', "upgrade"),
        ('{"format": 1, "runs": [1]}', "no hi"),
    ],
)
def test_another_file_is_not_taken_for_a_history(text, message, tmp_path):
    (path := tmp_path / "h.json").write_text(text)
    with pytest.raises(InputError, match=message):
        append_history(path, RUN)
    assert path.read_text() == text
