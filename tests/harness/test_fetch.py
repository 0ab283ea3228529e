import hashlib
import io
import multiprocessing
import threading
import zipfile
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch.core
import pytest

from natstats.cli import main
from natstats.harness import download, registry
from natstats.harness.fetch import Fetcher

FILES = {f"imk{k}.iml": bytes([k]) * 50_000 for k in range(3)}
SOURCES = [
    registry.Source(name, len(body), hashlib.sha256(body).hexdigest(), "")
    for name, body in FILES.items()
]


@pytest.fixture
def server(monkeypatch):
    """A mirror on loopback. Each request first takes a fault from `faults`, if there is one."""
    state = SimpleNamespace(faults=[], asked=[], files=dict(FILES), over=threading.Event())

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
            self.send_response(404 if fault == "gone" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"cut": body[:99], "corrupt": b"x" + body[1:]}.get(fault or "", body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("NATSTATS_MIRROR", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setattr(registry, "sources", lambda _: SOURCES)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda _: None))
        yield state
        state.over.set()
        http.shutdown()


def contents(paths):
    return {path.name: path.read_bytes() for path in paths}


def test_the_registry_pins_every_file():
    counts = {name: len(registry.sources(name)) for name in registry.DATASETS}
    assert list(counts.values()) == [1, 1, 44, 13, 0]
    for source in (source for name in counts for source in registry.sources(name)):
        assert len(source.sha256) == 64
        assert len(source.url.split("/")[5]) == 40  # a commit


def test_files_are_fetched_once_and_mended(server):
    paths = Fetcher().fetch("helsinki")
    assert contents(paths) == FILES
    assert Fetcher(offline=True).fetch("helsinki") == Fetcher().fetch("helsinki") == paths
    paths[1].write_bytes(b"half")
    assert Fetcher(offline=True).fetch("helsinki") is None
    assert contents(Fetcher().fetch("helsinki")) == FILES
    assert server.asked == [f"/helsinki/imk{k}.iml" for k in (0, 1, 2, 1)]


@pytest.mark.parametrize("fault", ["cut", "corrupt", "dropped", "gone"])
def test_a_passing_fault_is_retried(server, fault):
    server.faults += [fault] * 2
    assert contents(Fetcher().fetch("helsinki")) == FILES


def test_a_cut_download_is_never_kept(server):
    server.faults += ["cut"] * 3
    fetcher = Fetcher()
    assert fetcher.fetch("helsinki") is None
    assert not list((fetcher.cache / "helsinki").iterdir())
    assert contents(Fetcher().fetch("helsinki")) == FILES


def test_a_wrong_hash_is_an_error_and_not_offline(server, capsys):
    server.faults += ["corrupt"] * 3
    assert main(["fetch", "helsinki"]) == 2
    assert "helsinki/imk0.iml" in (error := capsys.readouterr().err)
    assert "wrong SHA-256" in error


@pytest.mark.parametrize(("fault", "requests"), [("silent", 1), ("dropped", 3)])
def test_a_dead_network_is_given_up_once(server, monkeypatch, capsys, fault, requests):
    server.faults += [fault] * 20
    monkeypatch.setattr(download, "PATIENCE", 1 if fault == "silent" else 60)
    fetcher = Fetcher()
    assert [fetcher.fetch(name) for name in ("helsinki", "lpm-range")] == [None, None]
    assert len(server.asked) <= requests
    assert capsys.readouterr().err.count("NATSTATS_MIRROR") == 1


def test_a_dead_link_does_not_stop_the_other_sets(server):
    server.faults += ["gone"] * 3
    fetcher = Fetcher()
    assert fetcher.fetch("helsinki") is None
    assert contents(fetcher.fetch("lpm-range")) == FILES


def test_a_mirror_may_be_a_folder_but_must_exist(server, monkeypatch, tmp_path):
    monkeypatch.setenv("NATSTATS_MIRROR", str(tmp_path / "mirror é"))
    with pytest.raises(ValueError, match="mirror é is neither a folder nor an HTTP URL"):
        Fetcher()
    (folder := tmp_path / "mirror é" / "helsinki").mkdir(parents=True)
    for name, body in FILES.items():
        (folder / name).write_bytes(body)
    assert contents(Fetcher().fetch("helsinki")) == FILES
    assert Fetcher().fetch("lpm-range") is None


def test_an_unwritable_cache_is_named(server, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NATSTATS_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(ValueError, match=r"file.cache.*Set NATSTATS_CACHE"):
        Fetcher().fetch("helsinki")


def test_eight_processes_fill_one_cache(server):
    start = multiprocessing.get_context("spawn")
    code = (
        "from natstats.harness import fetch, registry\n"
        "from natstats.harness.registry import Source\n"
        f"registry.sources = lambda _: {SOURCES!r}\n"
        "ready.wait(); assert fetch.Fetcher().fetch('helsinki')"
    )
    with start.Manager() as manager, ProcessPoolExecutor(8, start) as pool:
        list(pool.map(exec, [code] * 8, [{"ready": manager.Barrier(8)}] * 8))
    assert contents((Fetcher().cache / "helsinki").iterdir()) == FILES


@pytest.mark.parametrize("spoiled", [False, True])
def test_the_whole_collection_is_vouched_for_by_the_known_hashes(server, spoiled):
    members = FILES | {"imk9.iml": b"other"} | ({"imk1.iml": b"changed"} if spoiled else {})
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, body in members.items():
            archive.writestr("vanhateren_iml/" + name, body)
    server.files[registry.ARCHIVE.file] = buffer.getvalue()
    fetcher = Fetcher()
    if spoiled:
        with pytest.raises(ValueError, match=r"imk1\.iml"):
            fetcher.fetch("van-hateren-full")
    else:
        assert contents(fetcher.fetch("van-hateren-full")) == members
    assert fetcher.is_cached("van-hateren-full") != spoiled


def test_the_command_lists_and_fetches_only_what_is_named(server, capsys):
    assert main(["fetch"]) == 0
    assert not server.asked
    assert main(["fetch", "helsinki"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [line[3] for line in lines if line[:1] == ["helsinki"]] == ["no", "yes"]
    assert main(["fetch", "nonesuch"]) == 2
