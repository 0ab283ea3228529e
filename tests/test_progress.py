import time

import pytest
import tqdm

from natstats._base import progress, progress_bars


@pytest.fixture
def logged(monkeypatch, capsys):
    class Shown(tqdm.tqdm):  # the other tests turn progress off
        def __init__(self, **options):
            super().__init__(**options, disable=False)

    monkeypatch.setattr(tqdm, "tqdm", Shown)
    with progress("short work", 1) as bar:
        bar.update()
    assert capsys.readouterr() == ("", "")
    for name, seconds in {"_LOG_DELAY": 0, "_LOG_INTERVAL": 0, "_TICK": 0.001}.items():
        monkeypatch.setattr(progress_bars, name, seconds)

    def logged(unit, done):
        """The last line, once the bar has ticked at so many of ten steps."""
        with progress("long work", 10, unit) as bar:
            bar.update(done)
            text = ""
            while text.count(f"{done} of 10") < 4:
                time.sleep(0.001)
                text += capsys.readouterr().err
        assert "\r" not in text
        return text.splitlines()[-1]

    return logged


@pytest.mark.parametrize(
    ("unit", "done", "is_shown"), [("image", 1, False), ("image", 2, True), ("row", 9, False)]
)
def test_the_time_left_is_shown_once_a_fifth_of_even_steps_are_done(unit, done, is_shown, logged):
    line = logged(unit, done)
    assert f"long work: {done} of 10 after " in line
    assert line.endswith(" left") == is_shown
