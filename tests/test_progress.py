import time

from natstats._base import progress, progress_bars, tracked


def test_a_log_gets_whole_lines_with_the_time_left(monkeypatch, capsys):
    import tqdm

    class Shown(tqdm.tqdm):  # the other tests turn progress off
        def __init__(self, **options):
            super().__init__(**options, disable=False)

    monkeypatch.setattr(tqdm, "tqdm", Shown)
    with progress("short work", 1) as bar:
        bar.update()
    monkeypatch.setattr(progress_bars, "_LOG_DELAY", 0)
    monkeypatch.setattr(progress_bars, "_LOG_INTERVAL", 0)
    for _ in tracked("abc", "long work", "letter"):
        time.sleep(0.001)
    printed = capsys.readouterr()
    assert "long work: 0 of 3 after " in printed.err
    assert "?" not in printed.err
    assert "long work: 2 of 3 after " in printed.err
    assert " left\n" in printed.err
    assert (printed.out, "\r" in printed.err, "short" in printed.err) == ("", False, False)
