"""Runs the `hilbert` command in this process, and packages as they are once installed."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
from typing import NamedTuple
from unittest import mock

import pytest
from hatchling.builders.wheel import WheelBuilder

from hilbert.tools.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


def command(*arguments, stdin=""):
    given, out, err = (io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8") for text in (stdin, "", ""))
    redirected = contextlib.redirect_stdout(out), contextlib.redirect_stderr(err)
    with mock.patch("sys.stdin", given), redirected[0], redirected[1], pytest.raises(SystemExit) as exited:
        main([str(argument) for argument in arguments])
    out.seek(0), err.seek(0)
    return Done(exited.value.code, out.read(), err.read())


def install(project, site):
    """Builds the project's wheel with no network, and unpacks it, which is all that installing pure Python takes."""
    with tempfile.TemporaryDirectory() as folder:
        (wheel,) = WheelBuilder(str(project)).build(directory=folder, versions=["standard"])
        shutil.unpack_archive(wheel, site, "zip")


def python(*arguments, site, cwd):
    """Runs Python with the site first on its path, and gives what it prints."""
    environment = {**os.environ, "PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8", cwd=cwd, env=environment)
    return done.stdout + done.stderr
