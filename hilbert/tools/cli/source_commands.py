"""The commands that work on source files. Each imports only the tools that it needs."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from hilbert.errors import HilbertError, counted
from hilbert.frontend.modules.finding import bundle_of_target
from hilbert.python.files.destinations import check_destination, replacing
from hilbert.tools import checking
from hilbert.tools.formatting import formatted
from hilbert.tools.source_files import difference, files_under, read_exactly


def check(options: Namespace) -> bool:
    files = _expanded(options.targets)
    findings = [checking.check(file, options.path) for file in files]
    # A mistake in a module is found from each file that opens it.
    errors = dict.fromkeys(str(error) for each in findings for error in each.errors)
    warnings = dict.fromkeys(str(warning) for each in findings for warning in each.warnings)
    for warning in warnings:
        print(f"warning: {warning}\n", file=sys.stderr)
    for error in errors:
        _complain(error)
    counts = counted(len(errors), "error") if errors else "no errors"
    counts += f" and {counted(len(warnings), 'warning')}" if warnings else ""
    return _conclude(f"{counts} in {counted(len(files), 'file')}", bool(errors))


def fmt(options: Namespace) -> bool:
    only_looks, has_failed = options.check or options.diff, False
    for name in _expanded(options.files):
        try:
            old, file = read_exactly(name), Path(name)
            new = formatted(old, name, [file.parent, *options.path])
            if name == "-" and not only_looks:
                sys.stdout.buffer.write(new.encode())
            elif new != old:
                if options.diff:
                    print(difference(name, old, new))
                if not only_looks:
                    check_destination("fmt", file, [file.suffix.lower()], inputs=())
                    with replacing(file) as stream:
                        stream.write(new.encode())
                print(f"{'would format' if only_looks else 'formatted'} {name}", file=sys.stderr)
                has_failed |= only_looks
        except HilbertError as mistake:
            _complain(mistake)
            has_failed = True
    return has_failed


def test(options: Namespace) -> bool:
    from hilbert.tools.doc_examples import run_examples

    passed = failed = unloaded = 0
    for target in _expanded(options.targets):
        try:
            for outcome in run_examples(bundle_of_target(target, options.path), options.engine):
                if outcome.problem:
                    _complain(outcome)
                passed, failed = passed + (not outcome.problem), failed + bool(outcome.problem)
        except HilbertError as mistake:
            _complain(mistake)
            unloaded += 1
    if not passed + failed + unloaded:
        raise HilbertError("no examples were found; one is a line `-- >>> expression`, then a line `-- expected`")
    problems = [f"{failed} failed"] * bool(failed) + [f"{counted(unloaded, 'file')} did not load"] * bool(unloaded)
    return _conclude(", ".join([f"{counted(passed, 'example')} passed", *problems]), bool(problems))


def doc(options: Namespace) -> None:
    from hilbert.tools.reference import reference

    bundles = [bundle_of_target(target, options.path) for target in _expanded(options.targets)]
    print(reference(bundles, options.title), end="")


def repl(options: Namespace) -> bool:
    from hilbert.tools.cli.repl import Repl

    return not Repl(options.target, options.path, options.engine).run()


def lsp(options: Namespace) -> None:
    from hilbert.tools.server.protocol import serve

    serve(options.path)


def _expanded(targets: Sequence[str]) -> list[str]:
    """Replaces each folder by the .hb files under it. With no targets, the current folder is meant."""
    found = []
    for target in targets or ["."]:
        inside = list(files_under(target)) if os.path.isdir(target) else [target]
        if not inside:
            raise HilbertError(f"there is no .hb file under {os.path.abspath(target)}")
        found += inside
    return list(dict.fromkeys(found))


def _complain(problem: object) -> None:
    print(f"error: {problem}\n", file=sys.stderr)


def _conclude(summary: str, has_failed: bool) -> bool:
    print(summary, file=sys.stderr if has_failed else sys.stdout)
    return has_failed
