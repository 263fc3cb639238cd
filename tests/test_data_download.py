import hashlib
import io
import json
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from typer.testing import CliRunner

from uqcore.cli.data import app
from uqcore.data.public.catalogue import SETS, Download, PublicSet
from uqcore.data.public.download import get
from uqcore.records import InputError

CONTENT = np.random.default_rng(0).bytes(300_000)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.headers["Range"])
        if self.path not in server.files:
            return self.send_error(404)
        whole = server.files[self.path]
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and server.ranges else 0
        self.send_response(416 if start >= len(whole) else 206 if start else 200)
        if start:
            span = "*" if start >= len(whole) else f"{start}-{len(whole) - 1}"
            self.send_header("Content-Range", f"bytes {span}/{len(whole)}")
        self.send_header("Content-Length", len(whole[start:]))
        self.end_headers()
        return self.wfile.write(whole[start : server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.asked, server.ranges, server.cut = {"/a.bin": CONTENT}, [], True, None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def published(server, name="a.bin", **fields):
    return PublicSet("set", "", "", "", "", (Download(name, f"{server.url}/{name}", None, **fields),))


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes_or_starts_again(server, tmp_path, ranges):
    public = published(server, checksum=f"md5:{hashlib.md5(CONTENT).hexdigest()}")
    server.cut, server.ranges = 2**17, ranges
    with pytest.raises(InputError, match=r"broke off at 131,072 bytes\. Run this again"):
        get(public, tmp_path)
    assert not public.is_in(tmp_path)
    server.cut, steps = None, []
    get(public, tmp_path, progress=lambda *step: steps.append(step))
    get(public, tmp_path)
    assert server.asked == [None, "bytes=131072-"]
    assert steps[0] == ("a.bin", 2**16 + 2**17 * ranges, 300_000)
    assert names(tmp_path) == ["a.bin"] and (tmp_path / "a.bin").read_bytes() == CONTENT


@pytest.mark.parametrize(("partial", "requests"), [(CONTENT, 1), (CONTENT + b"more", 2)], ids=["whole", "too long"])
def test_a_part_with_nothing_left_to_fetch(server, tmp_path, partial, requests):
    (tmp_path / "a.bin.part").write_bytes(partial)
    get(published(server), tmp_path)
    assert (tmp_path / "a.bin").read_bytes() == CONTENT and len(server.asked) == requests


def test_a_wrong_checksum_is_refused_and_not_resumed(server, tmp_path):
    public = published(server, checksum=f"sha256:{hashlib.sha256(CONTENT).hexdigest()}")
    (tmp_path / "a.bin.part").write_bytes(b"spoilt")
    with pytest.raises(InputError, match="does not match its SHA256 checksum"):
        get(public, tmp_path)
    get(public, tmp_path)
    assert (tmp_path / "a.bin").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "answers 404"),
        (b"<html>Sign in</html>", "not a whole zip"),
        (zipped({"other/a": "a"}), "none of the expected files"),
        (zipped({"set/a": "a", "set/../out": "b"}), "outside its folder"),
        (zipped({"set/..\\out": "b"}), "outside its folder|none of"),
        (zipped({"set/a": "sound"}).replace(b"sound", b"noise"), "is damaged"),
    ],
    ids=range(6),
)
def test_a_bad_archive_is_named_and_writes_nowhere_else(server, tmp_path, content, message):
    server.files = {"/a.zip": content} if content else {}
    public = published(server, "a.zip", members="set/(.+)", sign="a")
    with pytest.raises(InputError, match=message):
        get(public, tmp_path / "set")
    assert not public.is_in(tmp_path / "set") and all(name.startswith("set/") for name in names(tmp_path))


def test_a_locked_set_asks_for_its_password_before_fetching(server, tmp_path):
    with pytest.raises(InputError, match=r"BriefingDocument2018\.pdf, and give --password"):
        get(SETS["ucr"], tmp_path, mirror=server.url)
    assert server.asked == []


@pytest.mark.parametrize(
    ("name", "members", "kept"),
    [
        ("mitdb", ["db/234.atr", "db/234.xws", "db/x_mitdb/x_108.hea"], ["234.atr"]),
        ("ucr", ["UCR/ECG5000/ECG5000_TEST.tsv", "UCR/Beef/Beef_TEST.tsv"], ["ECG5000_TEST.tsv"]),
        (
            "sprsound",
            ["S/BioCAS2022/train2022_json/a.json", "S/BioCAS2023/a.wav"],
            ["BioCAS2022/train2022_json/a.json"],
        ),
    ],
)
def test_get_unpacks_what_is_needed_from_a_mirror_and_list_shows_it(server, tmp_path, monkeypatch, name, members, kept):
    download = replace(SETS[name].downloads[0], checksum="", url=server.url)
    monkeypatch.setitem(SETS, name, replace(SETS[name], downloads=(download,)))
    server.files = {f"/copy/{download.name}": zipped(dict.fromkeys(members, "x"))}
    options = ["--data", str(tmp_path), "--mirror", f"{server.url}/copy/", "--password", "word"]
    result = CliRunner().invoke(app, ["get", name, *options])
    size = {"mitdb": "77 MB", "ucr": "316 MB", "sprsound": "size not published"}[name]
    assert result.exit_code == 0 and result.stderr.startswith(f"Getting {name} ({size}).")
    assert names(tmp_path / name) == kept

    sets = [json.loads(line) for line in CliRunner().invoke(app, ["list", "--json", *options[:2]]).stdout.splitlines()]
    assert [each["name"] for each in sets if each["downloaded"]] == [name]
    assert not any(each["prepared"] for each in sets)
    assert CliRunner().invoke(app, ["list", *options[:2]]).stdout.count("has not been tried") == 5
