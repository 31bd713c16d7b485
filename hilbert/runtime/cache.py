"""Keeps programs and object code on disk, under a hash of all that went into them, so that none is ever stale.

Whatever goes wrong here is a miss: it costs the time to compile, and nothing else.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import tempfile
from pathlib import Path

_TOTAL_BYTES = 256 * 2**20
# Entries whose names start with one digit share a sixteenth of the room, so a write has few others to look at.
_SHARES = 16
# To look at them takes milliseconds, so it is done only about this often while a share's worth of bytes is written.
_SWEEPS_PER_SHARE = 32
# The folder may hold the user's own files too. Only these, entries and their unfinished drafts, are ever removed.
_OURS = re.compile(r"[0-9a-f]{64}\.entry(\.\w+\.part)?")
_SEAL_BYTES = hashlib.sha256().digest_size


def read(key: str) -> bytes | None:
    with contextlib.suppress(OSError):
        if folder := _folder():
            path = folder / f"{key}.entry"
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                if not _is_private(status) or status.st_size > _TOTAL_BYTES // _SHARES:
                    return None
                seal, content = file.read(_SEAL_BYTES), file.read()
            if seal == _seal(key, content):
                with contextlib.suppress(OSError):
                    os.utime(path)
                return content
    return None


def write(key: str, content: bytes) -> None:
    with contextlib.suppress(OSError):
        if folder := _folder():
            handle, draft = tempfile.mkstemp(".part", f"{key}.entry.", folder)
            try:
                with open(handle, "wb") as file:
                    file.write(_seal(key, content) + content)
                os.replace(draft, folder / f"{key}.entry")
            finally:
                Path(draft).unlink(missing_ok=True)
            # The rest of the key serves as a random number.
            if int(key[1:9], 16) / 16**8 < len(content) * _SHARES * _SWEEPS_PER_SHARE / _TOTAL_BYTES:
                _evict(folder, key[0])


def is_on() -> bool:
    return os.environ.get("HILBERT_CACHE", "").lower() != "off"


def _folder() -> Path | None:
    if not (setting := os.environ.get("HILBERT_CACHE")):
        import platformdirs

        try:
            setting = platformdirs.user_cache_dir("hilbert", appauthor=False)
        except RuntimeError:  # The account has no home folder.
            return None
    folder = Path(os.path.expanduser(setting))
    # Without a home folder, ~ stays as it is.
    if not is_on() or str(folder).startswith("~"):
        return None
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder if _is_private(folder.stat()) else None


def _is_private(status: os.stat_result) -> bool:
    """Says whether only this user can write the file, as an entry runs as code. Windows has no such mode bits."""
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _evict(folder: Path, digit: str) -> None:
    """Removes the entries that were used longest ago."""
    files = {folder / name for name in os.listdir(folder) if name[0] == digit and _OURS.fullmatch(name)}
    statuses, total = {file: file.stat() for file in files}, 0
    for file in sorted(files, key=lambda file: -statuses[file].st_mtime_ns):
        total += statuses[file].st_size
        if total > _TOTAL_BYTES // _SHARES:
            file.unlink(missing_ok=True)
