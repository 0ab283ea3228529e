import email.utils
import gzip
import hashlib
import io
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch.core
import pytest
import urllib3.util.retry

from natstats.cli import main
from natstats.harness import Dataset, Run, fetch
from natstats.harness.fetch import Fetcher
from natstats.harness.validation import Plan, rows_of
from natstats.papers import datasets
from natstats.papers.planning import load_papers

NOW = 1_700_000_000
FILES = {f"imk{k}.iml": bytes([k]) * 50_000 for k in range(3)}
HASHES = {name: hashlib.sha256(body).hexdigest() for name, body in FILES.items()}
FIRST, SECOND = Dataset("first", files=HASHES), Dataset("second", files=HASHES)
BODIES = {"cut": lambda body: body[:99], "corrupt": lambda body: b"x" + body[1:]}
BODIES["html"] = lambda body: b"\n<!DOCTYPE html><title>Log in</title>".ljust(len(body))


@pytest.fixture
def server(monkeypatch):
    """A mirror on loopback. Each request first takes a fault from `faults`, if there is one."""
    state = SimpleNamespace(faults=[], pauses=[], asked=[], files=dict(FILES), clients=set())
    state.over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            state.asked.append(self.path)
            state.clients.add(self.client_address)
            state.encodings = self.headers["Accept-Encoding"]
            fault = state.faults.pop(0) if state.faults else None
            status, headers = fault if isinstance(fault, tuple) else (200, {})
            body = state.files[self.path.split("/")[-1]]
            self.close_connection = fault in ("silent", "dropped", "cut")
            if fault == "silent":
                state.over.wait()
            if fault in ("silent", "dropped"):
                return
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(BODIES[fault](body) if isinstance(fault, str) else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("NATSTATS_MIRROR", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setattr(datasets, "DOWNLOADABLE", (FIRST, SECOND))
        monkeypatch.setattr(datasets, "VAN_HATEREN", FIRST)
        clock = SimpleNamespace(sleep=state.pauses.append, time=lambda: NOW)
        monkeypatch.setattr(urllib3.util.retry, "time", clock)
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


@pytest.mark.parametrize("fault", ["cut", "corrupt", "dropped", (502, {})])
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


def test_one_connection_serves_every_set_through_redirects_and_refusals(server):
    moved = 302, {"Location": "/moved/imk0.iml"}
    server.faults += [moved, None, (429, {"Retry-After": "1"}), (404, {})]
    fetcher = Fetcher()
    assert fetcher.fetch(FIRST) is None
    assert contents(fetcher.fetch(SECOND)) == FILES
    assert (server.asked[1], len(server.clients)) == ("/moved/imk0.iml", 1)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (["dropped"] * 3, "closed connection"),
        ([(404, {})], "404 Not Found"),
        ([(403, {})], "403 Forbidden"),
        ([(500, {})] * 3, "500 Internal"),
        ([(429, {})] * 4, "stays busy: too many 429"),
        ([(429, {"Retry-After": "3600"})], "a pause of 3,600 s"),
    ],
)
def test_a_lasting_fault_costs_one_set(server, capsys, faults, cause):
    server.faults += faults
    fetcher = Fetcher()
    assert (fetcher.fetch(FIRST), len(server.asked)) == (None, len(faults))
    assert contents(fetcher.fetch(SECOND)) == FILES
    (line,) = capsys.readouterr().err.splitlines()
    assert "first/imk0.iml" in line
    assert cause in line


def test_a_silent_server_costs_one_set(server, monkeypatch, capsys):
    server.faults += ["silent"]
    fetcher = Fetcher()
    with monkeypatch.context() as patch:
        patch.setattr(fetch, "READ_SECONDS", 0.2)
        fetcher.fetch(FIRST)
    assert "was silent" in capsys.readouterr().err
    server.faults.clear()
    assert contents(fetcher.fetch(SECOND)) == FILES


def test_a_server_that_has_taken_the_connection_gets_30_seconds(server, monkeypatch):
    timeouts, read = set(), socket.SocketIO.readinto

    def readinto(stream, buffer):
        timeouts.add(stream._sock.gettimeout())
        return read(stream, buffer)

    monkeypatch.setattr(socket.SocketIO, "readinto", readinto)
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert timeouts == {None, 30}  # the server's end, and ours


@pytest.mark.parametrize("hangs", [False, True])
@pytest.mark.parametrize("step", [(socket, "getaddrinfo"), (socket.socket, "connect")])
def test_a_machine_with_no_network_finds_out_once(server, monkeypatch, capsys, step, hangs):
    def fail(*_):
        if hangs:
            server.over.wait()
        raise OSError("Network is unreachable")

    monkeypatch.setattr(*step, fail)
    monkeypatch.setattr(fetch, "CONNECT_SECONDS", 0.05 if hangs else 60)
    fetcher = Fetcher()
    assert [fetcher.fetch(dataset) for dataset in (FIRST, SECOND)] == [None, None]
    first, second = capsys.readouterr().err.splitlines()
    assert ("took no connection" if hangs else "Network is unreachable") in first
    assert ("NATSTATS_MIRROR" in first, "NATSTATS_MIRROR" in second) == (True, False)
    assert "earlier in this run" in second


def test_a_host_that_has_answered_is_asked_again_after_an_outage(server, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    fetcher = Fetcher()
    server.faults += ["cut"] * 3
    assert fetcher.fetch(FIRST) is None
    with monkeypatch.context() as patch:
        patch.setattr(socket.socket, "connect", refuse)
        assert fetcher.fetch(FIRST) is None
    assert contents(fetcher.fetch(SECOND)) == FILES


def test_the_environments_proxy_is_used(server, monkeypatch):
    monkeypatch.setenv("http_proxy", os.environ["NATSTATS_MIRROR"])
    monkeypatch.setenv("NATSTATS_MIRROR", mirror := os.environ["NATSTATS_MIRROR"] + "far")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert server.asked[0] == f"{mirror}/first/imk0.iml"  # only a proxy is told the whole URL


def test_missing_certificates_are_not_blamed_on_the_cache(server, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("NATSTATS_MIRROR", os.environ["NATSTATS_MIRROR"].replace("http", "https"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "absent.pem"))
    assert Fetcher().fetch(FIRST) is None
    assert "absent.pem" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["a.dat.gz", "a.dat"])
def test_a_file_arrives_as_stored_when_the_server_declares_gzip(server, name):
    server.files[name] = gzip.compress(b"patches")
    stored = server.files[name] if name.endswith(".gz") else b"patches"
    server.faults += [(200, {"Content-Encoding": "gzip"})]
    dataset = Dataset("packed", files={name: hashlib.sha256(stored).hexdigest()})
    assert contents(Fetcher().fetch(dataset)) == {name: stored}
    assert server.encodings == "identity"


def test_what_the_headlines_need_is_fetched_first(monkeypatch):
    order = []
    monkeypatch.setattr(Fetcher, "fetch", lambda _, dataset: order.append(dataset.name))
    rows = rows_of(load_papers(["lpm2003", "zw2009"]), Run())
    Plan(Run(), rows).fetch(rows)
    assert order == ["lpm-range", "van-hateren-4x4", "helsinki", "van-hateren", "lpm-optical"]


def test_two_versions_of_a_set_never_replace_each_others_files(server):
    old = Fetcher().fetch(FIRST)
    server.files["imk1.iml"], server.asked[:] = b"mended", []
    mended = Dataset("first", files=HASHES | {"imk1.iml": hashlib.sha256(b"mended").hexdigest()})
    new = Fetcher().fetch(mended)
    assert (contents(old), contents(new)) == (FILES, server.files)
    assert server.asked == ["/first/imk1.iml"]  # the cache had the others
    assert [Fetcher(offline=True).fetch(each) for each in (FIRST, mended)] == [old, new]


@pytest.mark.parametrize("faults", [[(404, {})], ["corrupt"] * 3, ["html"] * 3, ["dropped"] * 3])
@pytest.mark.parametrize(
    "start",
    [
        "http://me:secret@",
        "http://secret@",
        "http://me:secret/x@",
        "ftp://me:secret@",
        "me:secret@",
    ],
)
def test_a_mirrors_password_is_never_printed(server, monkeypatch, capsys, start, faults):
    monkeypatch.setenv("NATSTATS_MIRROR", os.environ["NATSTATS_MIRROR"].replace("http://", start))
    server.faults += faults
    assert main(["fetch", "first"]) != 0
    printed = "".join(capsys.readouterr())
    assert ("secret" in printed, "***@127.0.0.1" in printed) == (False, True)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_termination_leaves_no_partial_download_even_on_a_rows_thread(server, tmp_path):
    (tmp_path / "mine.py").write_text(f"""
import os, signal, time
from natstats.harness import Dataset, Paper, fetch
paper = Paper("mine", thread_safe=True)
paper.claim("a", "1")(lambda run: run.files(Dataset("first", files={HASHES})))
fetch._verify = lambda *_: (os.kill(os.getpid(), signal.SIGTERM), time.sleep(100))
""")
    done = subprocess.run(
        [sys.executable, "-m", "natstats", "validate", "--paper", tmp_path / "mine.py"]
    )
    assert (done.returncode, os.listdir(Fetcher().cache / "first")) == (-signal.SIGTERM, [])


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


def test_several_processes_fill_one_cache(server):
    start = multiprocessing.get_context("spawn")
    code = "from natstats.harness.fetch import Fetcher; ready.wait(); assert Fetcher().fetch(files)"
    with start.Manager() as manager, ProcessPoolExecutor(3, start) as pool:
        list(pool.map(exec, [code] * 3, [{"ready": manager.Barrier(3), "files": FIRST}] * 3))
    assert contents((Fetcher().cache / "first").iterdir()) == FILES


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_busy_server_is_waited_for_as_long_as_it_asks(server, capsys, status):
    date = email.utils.formatdate(NOW + 100, usegmt=True)
    server.faults += [(status, {"Retry-After": pause}) for pause in ("7", "soon", date)]
    assert contents(Fetcher().fetch(FIRST)) == FILES
    assert server.pauses == [7, 4, 100]
    assert "a pause of 100 s" in capsys.readouterr().err


def test_a_rerun_resumes_after_a_rate_limit(server, capsys):
    server.faults += [None, (429, {"Retry-After": "3600"})]
    assert (Fetcher().fetch(FIRST), server.pauses) == (None, [])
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
