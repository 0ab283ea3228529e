import email.utils
import hashlib
import io
import multiprocessing
import os
import threading
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch.core
import pytest

from natstats.cli import main
from natstats.harness import Dataset, fetch
from natstats.harness.fetch import Fetcher
from natstats.papers import datasets

FILES = {f"imk{k}.iml": bytes([k]) * 50_000 for k in range(3)}
HASHES = {name: hashlib.sha256(body).hexdigest() for name, body in FILES.items()}
FIRST, SECOND = Dataset("first", files=HASHES), Dataset("second", files=HASHES)
BODIES = {"cut": lambda body: body[:99], "corrupt": lambda body: b"x" + body[1:]}
BODIES["html"] = lambda body: b"\n<!DOCTYPE html><title>Log in</title>".ljust(len(body))


@pytest.fixture
def server(monkeypatch):
    """A mirror on loopback. Each request first takes a fault from `faults`, if there is one."""
    state = SimpleNamespace(
        faults=[], pauses=[], asked=[], files=dict(FILES), over=threading.Event()
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            fault, body = (
                state.faults and state.faults.pop(0),
                state.files[self.path.split("/")[-1]],
            )
            if fault == "silent":
                state.over.wait()
            if fault in ("silent", "dropped"):
                return
            status, pause = (
                fault if isinstance(fault, tuple) else (404 if fault == "gone" else 200, None)
            )
            self.send_response(status)
            if pause:
                self.send_header("Retry-After", pause)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(BODIES.get(fault or "", bytes)(body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("NATSTATS_MIRROR", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setattr(datasets, "DOWNLOADABLE", (FIRST, SECOND))
        monkeypatch.setattr(datasets, "VAN_HATEREN", FIRST)
        clock = SimpleNamespace(sleep=state.pauses.append, monotonic=time.monotonic)
        monkeypatch.setattr(fetch, "time", clock)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda _: None))
        yield state
        state.over.set()
        http.shutdown()


def contents(paths):
    return {path.name: path.read_bytes() for path in paths}


def test_files_are_fetched_once_and_mended(server):
    paths = Fetcher().fetch(FIRST)
    assert contents(paths) == FILES
    assert Fetcher(offline=True).fetch(FIRST) == Fetcher().fetch(FIRST) == paths
    paths[1].write_bytes(b"half")
    assert Fetcher(offline=True).fetch(FIRST) is None
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert server.asked == [f"/first/imk{k}.iml" for k in (0, 1, 2, 1)]


@pytest.mark.parametrize("fault", ["cut", "corrupt", "dropped", "gone"])
def test_a_passing_fault_is_retried(server, fault):
    server.faults += [fault] * 2
    assert contents(Fetcher().fetch(FIRST)) == FILES


def test_a_cut_download_is_never_kept(server):
    server.faults += ["cut"] * 3
    fetcher = Fetcher()
    assert fetcher.fetch(FIRST) is None
    assert not list((fetcher.cache / "first").iterdir())
    assert contents(Fetcher().fetch(FIRST)) == FILES


def test_a_wrong_hash_is_an_error_and_not_offline(server, capsys):
    server.faults += ["corrupt"] * 3
    assert main(["fetch", "first"]) == 2
    assert "first/imk0.iml" in (error := capsys.readouterr().err)
    assert "wrong SHA-256" in error


@pytest.mark.parametrize(("fault", "requests"), [("silent", 1), ("dropped", 3)])
def test_a_dead_network_is_given_up_once(server, monkeypatch, capsys, fault, requests):
    server.faults += [fault] * 20
    monkeypatch.setattr(fetch, "PATIENCE", 1 if fault == "silent" else 60)
    fetcher = Fetcher()
    assert [fetcher.fetch(name) for name in (FIRST, SECOND)] == [None, None]
    assert len(server.asked) <= requests
    assert capsys.readouterr().err.count("NATSTATS_MIRROR") == 1


def test_a_dead_link_does_not_stop_the_other_sets(server):
    server.faults += ["gone"] * 3
    fetcher = Fetcher()
    assert fetcher.fetch(FIRST) is None
    assert contents(fetcher.fetch(SECOND)) == FILES


def test_a_mirror_may_be_a_folder_but_must_exist(server, monkeypatch, tmp_path):
    monkeypatch.setenv("NATSTATS_MIRROR", str(tmp_path / "mirror é"))
    with pytest.raises(ValueError, match="mirror é is neither a folder nor an HTTP URL"):
        Fetcher()
    (folder := tmp_path / "mirror é" / "first").mkdir(parents=True)
    for name, body in FILES.items():
        (folder / name).write_bytes(body)
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert Fetcher().fetch(SECOND) is None


def test_an_unwritable_cache_is_named(server, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NATSTATS_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(ValueError, match=r"file.cache.*Set NATSTATS_CACHE"):
        Fetcher().fetch(FIRST)


def test_eight_processes_fill_one_cache(server):
    start = multiprocessing.get_context("spawn")
    code = "from natstats.harness.fetch import Fetcher; ready.wait(); assert Fetcher().fetch(files)"
    with start.Manager() as manager, ProcessPoolExecutor(8, start) as pool:
        list(pool.map(exec, [code] * 8, [{"ready": manager.Barrier(8), "files": FIRST}] * 8))
    assert contents((Fetcher().cache / "first").iterdir()) == FILES


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_waited_for_as_long_as_it_asks(server, status):
    soon = email.utils.formatdate(time.time() + 100, usegmt=True)
    server.faults += [(status, "7"), (status, None), (status, soon)]
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert server.pauses[:2] == [7, 2]
    assert 0 < server.pauses[2] <= 100


@pytest.mark.parametrize(("wait", "pauses"), [("3600", []), ("1", [1, 1, 1])])
def test_a_server_that_stays_busy_is_left_and_a_rerun_resumes(server, capsys, wait, pauses):
    server.faults += [None] + [(429, wait)] * (len(pauses) + 1)
    fetcher = Fetcher()
    assert (fetcher.fetch(FIRST), fetcher.fetch(SECOND), server.pauses) == (None, None, pauses)
    assert "a rerun resumes" in capsys.readouterr().err
    server.asked.clear()
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert server.asked == ["/first/imk1.iml", "/first/imk2.iml"]


def test_a_web_page_in_place_of_a_file_is_named(server):
    server.faults += ["html"] * 3
    with pytest.raises(ValueError, match=r"first/imk0\.iml.*a page of HTML"):
        Fetcher().fetch(FIRST)


def test_cached_files_are_as_readable_as_any_new_file(server, tmp_path):
    (tmp_path / "new").touch()
    assert {p.stat().st_mode for p in Fetcher().fetch(FIRST)} == {(tmp_path / "new").stat().st_mode}


def test_without_a_mirror_the_data_sets_own_address_is_asked(server, monkeypatch):
    base = os.environ["NATSTATS_MIRROR"] + "home"
    monkeypatch.delenv("NATSTATS_MIRROR")
    assert contents(Fetcher().fetch(Dataset("own", base_url=base, files=HASHES))) == FILES
    assert server.asked[0] == "/home/imk0.iml"


@pytest.mark.parametrize("spoiled", [False, True])
def test_the_whole_collection_is_vouched_for_by_the_known_hashes(server, spoiled):
    members = FILES | {"imk9.iml": b"other"} | ({"imk1.iml": b"changed"} if spoiled else {})
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, body in members.items():
            archive.writestr("vanhateren_iml/" + name, body)
    server.files[datasets.ARCHIVE] = buffer.getvalue()
    fetcher = Fetcher()
    if spoiled:
        with pytest.raises(ValueError, match=r"imk1\.iml"):
            datasets.fetch_collection(fetcher)
    else:
        assert contents(datasets.fetch_collection(fetcher)) == members
    assert datasets.image_folder(fetcher).is_dir() != spoiled
    assert (fetcher.cache / "van-hateren-full" / datasets.ARCHIVE).exists() == spoiled


def test_the_command_lists_and_fetches_only_what_is_named(server, capsys):
    assert main(["fetch"]) == 0
    assert not server.asked
    assert main(["fetch", "first"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [line[3] for line in lines if line[:1] == ["first"]] == ["no", "yes"]
    assert main(["fetch", "nonesuch"]) == 2
