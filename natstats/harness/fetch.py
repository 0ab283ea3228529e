"""Filling the cache from the data sets' URLs or from a mirror, with every hash checked."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pooch
from tqdm import tqdm

from natstats._base import InputError, in_background, progress, removed_on_termination
from natstats.harness.cache import cache_folder, claim_folder, folder_of
from natstats.harness.dataset import Dataset, file_under

if TYPE_CHECKING:
    from requests import Response, Session

#: Seconds to find a host and connect to it. A machine with no network waits this long, once.
CONNECT_SECONDS = 7.0
#: Seconds of silence from a server that has taken the connection, and may have to fetch the file.
READ_SECONDS = 30.0
#: The longest pause that a busy server is granted, in seconds. A rerun is better than a longer one.
LONGEST_PAUSE = 120.0
#: How often a file is asked for again. A passing fault is over by then, and requests are rationed.
RETRIES = 2


class _GiveUp(Exception):
    """A failure that neither urllib3 nor pooch retries."""


class _NoConnection(_GiveUp):
    """The host was not reached in time."""


def looks_like_html(path: Path) -> bool:
    """As a proxy's request to log in does."""
    with path.open("rb") as file:
        start = file.read(1024).lower()
    return b"<!doctype html" in start or b"<html" in start


class Fetcher:
    """Fetches data sets for one run. A failure costs only the set in which it happens."""

    def __init__(self, *, offline: bool = False) -> None:
        self.cache = cache_folder()
        self._offline, self._advised = offline, False
        # A host whose first connection fails is not asked again, as there may be no network.
        self._is_reachable: dict[str, bool] = {}
        self._mirror = "" if offline else os.environ.get("NATSTATS_MIRROR", "")
        if self._mirror and not _is_http_url(self._mirror):
            folder = Path(os.path.expanduser(self._mirror))
            if not folder.is_dir():
                shown = _without_password(self._mirror)
                raise InputError(f"NATSTATS_MIRROR={shown} is neither a folder nor an HTTP URL")
            self._mirror = str(folder.absolute())

    def fetch(self, dataset: Dataset) -> list[Path] | None:
        """The data set's files, or None if they are out of reach."""
        if not dataset.files:
            return None
        folder = claim_folder(self.cache, dataset)
        if not self.download(dataset, self.lacking(dataset, folder), folder):
            return None
        return [folder / file for file in dataset.files]

    def lacking(self, dataset: Dataset, folder: Path | None = None) -> dict[str, str]:
        """The hashes of the files that are absent or damaged, in the cache or another folder."""
        folder = folder or folder_of(self.cache, dataset)
        try:
            return {
                file: sha256
                for file, sha256 in dataset.files.items()
                if not _has_hash(folder / file, sha256)
            }
        except OSError as error:
            raise self.unusable(error) from error

    def download(self, dataset: Dataset, hashes: Mapping[str, str | None], folder: Path) -> bool:
        """Put these files in this folder of the cache, and say whether all were within reach."""
        if not hashes:
            return True
        urls = {file: self._source(dataset, file, sha256) for file, sha256 in hashes.items()}
        if None in urls.values():
            if not self._advised:
                self._explain(f"{dataset.name} is not in the cache, and this run is offline")
            return False
        store = pooch.Pooch(folder, "", dict(hashes), urls, retry_if_failed=RETRIES)
        pooch.get_logger().setLevel("WARNING")
        with progress(f"fetching {dataset.name}", len(urls), "file") as bar:
            for file, url in urls.items():
                if cause := self._download_file(store, file, bar):
                    self._explain(f"{dataset.name} is out of reach at {url}: {cause}")
                    return False
                bar.update()
        return True

    def _source(self, dataset: Dataset, file: str, sha256: str | None) -> str | None:
        """Where to get a file: from the disk if that has it, or else the mirror or its own URL."""
        if _has_hash(in_first_version := self.cache / dataset.name / file, sha256):
            return str(in_first_version)
        if "://" not in (url := dataset.url(file)) and os.path.isfile(url):
            return url
        if self._offline:
            return None
        return file_under(file_under(self._mirror, dataset.name), file) if self._mirror else url

    def _download_file(self, store: pooch.Pooch, file: str, bar: tqdm) -> str:
        """Why the file is out of reach, if it is."""
        url = store.get_url(file)

        def downloader(url: str, output: str, _: object) -> None:
            path = Path(output)
            path.unlink()  # pooch made it private, and the cache may serve as others' mirror
            with removed_on_termination(path):
                if "://" in url:
                    self._save(url, path, bar)
                else:
                    shutil.copyfile(url, path)
                name = f"{store.path.name}/{file} from {_without_password(url)}"
                _verify(path, store.registry[file], name)

        if "://" not in url and not os.path.isfile(url):
            return "it does not exist"
        try:
            (store.path / file).parent.mkdir(parents=True, exist_ok=True)  # pooch's own mkdir races
            if not self._is_reachable.get(_host(url), True):
                return "its host could not be reached earlier in this run"
            store.fetch(file, downloader=downloader)
        except InputError:
            raise
        except (_GiveUp, OSError, ValueError) as error:
            from requests import RequestException

            if isinstance(error, OSError) and not isinstance(error, RequestException):
                raise self.unusable(error) from error
            if _did_not_connect(error):
                self._is_reachable.setdefault(_host(url), False)
            return _cause(error)
        return ""

    @cached_property
    def _session(self) -> "Session":
        return _new_session()

    def _save(self, url: str, path: Path, bar: tqdm) -> None:
        with _get(self._session, url) as response, path.open("xb") as file:
            self._is_reachable[_host(url)] = True
            if not response.ok:
                response.raw.drain_conn()  # so that the connection serves the next request
                fault = _GiveUp if response.status_code < 500 else ValueError  # pooch retries that
                raise fault(f"the server answers {response.status_code} {response.reason}")
            if urlsplit(url).path.endswith((".gz", ".tgz")):
                # Some servers declare the file's own compression, and requests would undo it.
                response.raw.headers.discard("Content-Encoding")
            for chunk in response.iter_content(1 << 16):
                file.write(chunk)
                bar.set_postfix_str(f"{file.tell() / 1e6:,.1f} MB of this file", refresh=False)

    def _explain(self, reason: str) -> None:
        """Say why a data set is out of reach, and the first time also what to do."""
        advice = (
            " The cache keeps every complete file, so a rerun resumes. To use a copy, set "
            "NATSTATS_MIRROR to a folder or URL that holds <dataset>/<file>."
        )
        reason = _without_password(reason)
        tqdm.write(f"natstats: {reason}.{'' if self._advised else advice}", file=sys.stderr)
        self._advised = True

    def unusable(self, error: OSError) -> InputError:
        return InputError(
            f"cannot write or read the cache {self.cache}: {error}. "
            "Set NATSTATS_CACHE to a writable folder."
        )


def _is_http_url(text: str) -> bool:
    try:
        # A password with a stray slash reads as a port, and a library would print that.
        return urlsplit(text).scheme in ("http", "https") and urlsplit(text).port != 0
    except ValueError:
        return False


def _without_password(text: str) -> str:
    """The name before the password goes too, since a token may stand in its place."""
    return re.sub(r"(?<=://).*@|^(?!.*://).*:.*@", "***@", text)


def _has_hash(path: Path, sha256: str | None) -> bool:
    return os.path.isfile(path) and pooch.file_hash(str(path)) == sha256


def _verify(path: Path, expected: str | None, name: str) -> None:
    """pooch checks too, but deletes the file before we could say what it was."""
    if expected is None or (found := pooch.file_hash(str(path))) == expected:
        return
    if looks_like_html(path):
        raise InputError(
            f"{name} is a page of HTML in place of the file. A proxy or a network that wants a "
            "login may have sent it, or the address is that of a web page."
        )
    raise InputError(
        f"{name} has the wrong SHA-256 hash: expected {expected} but got {found}. "
        "The copy there is corrupt or has changed."
    )


def _new_session() -> "Session":
    """It keeps its connections, obeys the environment's proxies, and waits for a busy server."""
    from requests import Session
    from requests.adapters import HTTPAdapter
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    class WhenBusy(Retry):
        RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})  # GitHub limits with 403 too

        def get_retry_after(self, response: Any) -> float | None:
            try:
                pause = super().get_retry_after(response)
            except InvalidHeader:
                return None
            asks = (
                f"the server answers {response.status} and asks for a pause of {pause or 0:,.0f} s"
            )
            if pause and pause > LONGEST_PAUSE:
                raise _GiveUp(asks)
            if pause:
                tqdm.write(f"natstats: waiting, since {asks}.", file=sys.stderr)
            return pause

    class Adapter(HTTPAdapter):
        def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
            pool: Any = super().get_connection_with_tls_context(*arguments, **options)
            pool.ConnectionCls = partial(_connection, type(pool).ConnectionCls)
            return pool

    # Every other fault is left to pooch, whose retries also cover the body of the file.
    retry = WhenBusy(
        RETRIES + 1, connect=0, read=False, other=0, status_forcelist=(429, 503), backoff_factor=2
    )
    session = Session()
    session.headers["Accept-Encoding"] = "identity"  # or a .gz file might be compressed twice
    for scheme in ("http://", "https://"):
        session.mount(scheme, Adapter(max_retries=retry))
    return session


def _connection(kind: Callable[..., Any], **options: Any) -> Any:
    """One of urllib3's connections, which has `CONNECT_SECONDS` in all to get a socket.

    The library's own timeout skips the look-up of the name, and starts anew for each address.
    """
    connection = kind(**options)
    connect = connection.connect

    def connect_in_time() -> None:
        outcome = in_background(connect)
        if not wait([outcome], CONNECT_SECONDS).done and connection.sock is None:
            raise _NoConnection(f"{connection.host} took no connection in {CONNECT_SECONDS:g} s")
        outcome.result()

    connection.connect = connect_in_time
    return connection


def _get(session: "Session", url: str) -> "Response":
    import requests

    try:
        return session.get(url, stream=True, timeout=READ_SECONDS)
    except requests.ReadTimeout as error:
        raise _GiveUp(f"the server was silent for {READ_SECONDS:g} s") from error
    except requests.exceptions.RetryError as error:
        raise _GiveUp(f"the server stays busy: {_cause(error)}") from error
    except requests.RequestException:
        raise
    except OSError as error:  # such as a missing file of certificates; the cache is not at fault
        raise _GiveUp(error) from error


def _host(url: str) -> str:
    return urlsplit(url).netloc


def _did_not_connect(error: Exception) -> bool:
    from urllib3.exceptions import MaxRetryError

    return isinstance(error, _NoConnection) or any(isinstance(x, MaxRetryError) for x in error.args)


def _cause(error: BaseException) -> str:
    """The innermost message, since requests and urllib3 wrap it in several of their own."""
    from requests.exceptions import ProxyError

    origin = "the proxy failed: " if isinstance(error, ProxyError) else ""
    while not isinstance(error, _GiveUp) and (inner := error.__cause__ or error.__context__):
        error = inner
    return origin + (str(error).rstrip(".") or type(error).__name__)
