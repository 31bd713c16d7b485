"""Finds and reads a file, and all that it opens."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from hilbert import limits, locks
from hilbert.errors import CompileError, Source, Span, nearest
from hilbert.frontend.modules import on_demand
from hilbert.frontend.syntax.parser import parse, source_of

CORE = "Prelude.Core"
# The prelude is built from the modules under this name, and does not pass their definitions on.
WORKINGS = "Prelude.Workings."
ENTRY_POINTS = "hilbert.modules"
_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the prelude inside the package, and a checkout beside it.
SHIPPED = (_PACKAGE if (_PACKAGE / "prelude" / "Core.hb").exists() else _PACKAGE.parent) / "prelude"
# The language server puts here the texts that an editor holds, by their resolved paths.
UNSAVED: dict[Path, str] = {}

Folder: TypeAlias = str | os.PathLike[str]
SearchPath: TypeAlias = Folder | Iterable[Folder] | None


class ModuleText(NamedTuple):
    name: str
    source: Source
    # These are the positions in the bundle of the modules that it opens.
    opens: tuple[int, ...]
    is_shipped: bool


# A bundle holds a module and all that it opens, each after those that it needs. It can travel to another machine.
Bundle: TypeAlias = tuple[ModuleText, ...]


def bundle_of_target(target: Folder, path: SearchPath = None) -> Bundle:
    """Reads the bundle of a target, which is a module's name or the path of a file."""
    finder = _Finder(path)
    if isinstance(target, str) and not target.lower().endswith(".hb") and all(map(str.isidentifier, target.split("."))):
        finder.add_module(target, [], None)
    else:
        file = Path(target).expanduser()
        name = {shipped: name for name, shipped in shipped_modules().items()}.get(file.resolve(), file.stem)
        finder.add(name, read_source(file), file.resolve(), [file.parent])
    return tuple(finder.bundle)


def bundle_of_text(text: str, path: SearchPath = None, file: str = "<text>") -> Bundle:
    if not isinstance(text, str):
        raise CompileError(f"source text is a str, not {type(text).__name__}; hilbert.load reads a file")
    finder = _Finder(path)
    finder.add("Main", source_of(file, text), None, [])
    return tuple(finder.bundle)


def read_source(file: Path, opened_at: Span | None = None) -> Source:
    if UNSAVED and (text := UNSAVED.get(file.resolve())) is not None:
        return source_of(str(file), text)
    try:
        with file.open(encoding="utf-8") as stream:
            return source_of(str(file), stream.read(limits.SOURCE_CHARACTERS + 1))
    except UnicodeDecodeError:
        raise CompileError(f"{file} is not UTF-8 text; save it with that encoding", opened_at) from None
    except OSError as problem:
        raise CompileError(f"cannot read {file}: {problem.strerror}", opened_at) from None


def shipped_modules() -> dict[str, Path]:
    return public_modules() | {WORKINGS + file.stem: file for file in sorted(SHIPPED.glob("Workings/*.hb"))}


def public_modules() -> dict[str, Path]:
    return {f"Prelude.{file.stem}": file for file in sorted(SHIPPED.glob("*.hb"))}


def _installed_folders() -> Iterator[Path]:
    from importlib import metadata

    for entry in metadata.entry_points(group=ENTRY_POINTS):
        yield from map(Path, entry.load().__path__)


class _Finder:
    def __init__(self, path: SearchPath) -> None:
        given = [path] if isinstance(path, str | os.PathLike) else list(path or ())
        listed = os.environ.get("HILBERT_PATH", "").split(os.pathsep)
        self._folders = [Path(folder).expanduser() for folder in (*given, *listed) if folder]
        self._shipped = shipped_modules()
        self._positions: dict[Path | None, int] = {}
        self._opening: dict[Path | None, str] = {}
        self.bundle: list[ModuleText] = []

    def add(self, name: str, source: Source, file: Path | None, nearby: Sequence[Path]) -> None:
        self._opening[file] = name
        opens = [] if file == self._shipped[CORE] else [self.add_module(CORE, None, None)]
        # The shipped modules open only one another, so that no user's file can change them.
        folders = None if file in self._shipped.values() else nearby
        source = source._replace(is_library=folders is None and bool(opens))
        openings = on_demand.openings(source) if folders is None else parse(source).openings
        with locks.deeper_recursion():
            opens += [self.add_module(opening.module, folders, opening.span) for opening in openings]
        del self._opening[file]
        self._positions[file] = len(self.bundle)
        self.bundle.append(ModuleText(name, source, tuple(opens), folders is None))

    def add_module(self, name: str, nearby: Sequence[Path] | None, at: Span | None) -> int:
        file = self._shipped[name] if nearby is None else self._find(name, nearby, at)
        identity = file.resolve()
        if identity in self._opening:
            circle = [*list(self._opening.values())[list(self._opening).index(identity) :], name]
            raise CompileError(f"modules open each other in a circle: {' → '.join(circle)}", at)
        if identity not in self._positions:
            root = file.absolute().parents[name.count(".")]
            self.add(name, read_source(file, at), identity, [file.parent, root])
        return self._positions[identity]

    def _find(self, name: str, nearby: Sequence[Path], at: Span | None) -> Path:
        relative = Path(*name.split(".")).with_suffix(".hb")
        folders = [*nearby, *self._folders]
        found = _first_file(folders, relative) or self._shipped.get(name)
        if found := found or _first_file([Path(), *_installed_folders()], relative):
            return found
        package = name.removesuffix(relative.stem)
        beside = [package + file.stem for folder in folders for file in (folder / relative.parent).glob("*.hb")]
        by_stem = {module.rpartition(".")[2]: module for module in (*self._shipped, *beside)}
        near = nearest(relative.stem, by_stem)
        hint = f"; did you mean {by_stem[near]}?" if near else ""
        raise CompileError(f"there is no module {name}: {relative} is not beside this file or on the path{hint}", at)


def _first_file(folders: Iterable[Path], relative: Path) -> Path | None:
    files = (folder / relative for folder in folders)
    return next((file for file in files if os.path.isfile(file) or (UNSAVED and file.resolve() in UNSAVED)), None)
