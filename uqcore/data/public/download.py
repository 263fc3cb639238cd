"""A public set's files, fetched so that a broken download resumes, then checked and unpacked."""

import hashlib
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import requests

from uqcore.data.public.catalogue import Download, PublicSet
from uqcore.records import InputError

Transfer = Callable[[str, int, int | None], None]
"""Called with what is being done, the bytes done, and the bytes in all if they are known."""


def get(
    public: PublicSet,
    folder: Path,
    *,
    mirror: str | None = None,
    password: str | None = None,
    progress: Transfer = lambda *_: None,
) -> None:
    """Fetch what the folder lacks. A file that was put there under its catalogue name is checked and used."""
    for download in public.downloads:
        if download.is_in(folder):
            if not download.members and (folder / download.name).is_file():
                _check(folder / download.name, download)
            continue
        if download.password_in and not password:
            raise InputError(f"The publisher locks {download.name}. Read {download.password_in}, and give --password.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path = folder / download.name
            if path.is_file():
                _check(path, download)
            else:
                partial = folder / f"{download.name}.part"
                _fetch(f"{mirror.rstrip('/')}/{download.name}" if mirror else download.url, partial, progress)
                try:
                    _check(partial, download)
                except InputError:
                    partial.replace(folder / f"{download.name}.bad")  # Or every later run would resume it.
                    raise
                partial.replace(path)
            if download.members:
                _unpack(path, download.members, password, progress)
                path.unlink()
        except OSError as error:
            raise InputError(f"{folder} cannot be written ({error.strerror}). Name another with --data.") from None


def _fetch(url: str, partial: Path, progress: Transfer) -> None:
    done = partial.stat().st_size if partial.is_file() else 0
    by_hand = f"Use --mirror, or download it yourself as {partial.with_suffix('')} and run this again."
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=60) as response:
            status, span = response.status_code, response.headers.get("Content-Range", "")
            if status == 416 and span == f"bytes */{done}":
                return
            if done and (status == 416 or (status == 206 and not span.startswith(f"bytes {done}-"))):
                partial.unlink()
                _fetch(url, partial, progress)
                return
            if status not in (200, 206):
                raise InputError(f"{url} answers {status} {response.reason}. {by_hand}")
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise InputError(f"{url} gives a web page, not the file. {by_hand}")
            done *= status == 206  # A server that ignores the range sends the whole file.
            length = response.headers.get("Content-Length", "")
            total = done + int(length) if length.isdigit() else None
            with partial.open("ab" if done else "wb") as file:
                for block in response.iter_content(1 << 16):
                    done += file.write(block)
                    progress(partial.stem, done, total)
    except requests.exceptions.SSLError:
        raise InputError(f"The certificate of {url} cannot be verified. {by_hand}") from None
    except requests.RequestException as error:
        if isinstance(error, ValueError):
            raise InputError(f"'{url}' is not a web address. Start --mirror with https://.") from None
        if done:
            raise InputError(f"{url} broke off at {done:,} bytes. Run this again to resume.") from None
        raise InputError(f"{url} cannot be reached. Check the network. {by_hand}") from None


def _check(path: Path, download: Download) -> None:
    remedy = "Fetch it again; if its publisher has changed it, unpack it yourself and run `uqcore data prepare`."
    if download.checksum:
        algorithm, expected = download.checksum.split(":")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
        if digest.hexdigest() != expected:
            raise InputError(f"{download.name} does not match its {algorithm.upper()} checksum. {remedy}")
    if download.members and not zipfile.is_zipfile(path):
        raise InputError(f"{download.name} is not a whole zip. {remedy}")


def _unpack(path: Path, members: str, password: str | None, progress: Transfer) -> None:
    """Only the wanted members, as plain files inside the folder."""
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = {match[1]: each for each in archive.infolist() if (match := re.fullmatch(members, each.filename))}
            if not wanted:
                raise InputError(f"{path} holds none of the expected files. Delete it, and check the address.")
            # As a Windows path, a name is cut at both kinds of slash, and shows a drive.
            if any(".." in name.parts or name.anchor or ":" in str(name) for name in map(PureWindowsPath, wanted)):
                raise InputError(f"{path} names a file outside its folder. Delete it, and do not trust its source.")
            done, total = 0, sum(member.file_size for member in wanted.values())
            if total > shutil.disk_usage(path.parent).free:
                raise InputError(f"Unpacking {path} needs {total / 1e9:.1f} GB. Make room, and run this again.")
            for name, member in wanted.items():
                (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
                with (
                    archive.open(member, pwd=password.encode() if password else None) as packed,
                    (path.parent / name).open("wb") as file,
                ):
                    shutil.copyfileobj(packed, file)
                done += member.file_size
                progress(f"Unpacking {path.name}", done, total)
    except NotImplementedError:
        raise InputError(
            f"{path} is packed in a way that Python cannot read. Unpack it there, and delete it."
        ) from None
    except RuntimeError:
        raise InputError(f"The password does not open {path}. Check --password.") from None
    except zipfile.BadZipFile, zlib.error, EOFError:
        raise InputError(f"{path} is damaged. Delete it, and run this again.") from None
