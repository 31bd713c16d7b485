"""Keeps a module that grows entry by entry, as at a prompt or in a notebook."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.errors import CircleError, CompileError, Source
from hilbert.frontend.modules.finding import Bundle, Folder, bundle_of_text
from hilbert.frontend.modules.linking import link
from hilbert.frontend.syntax.parser import parse, source_of, tokens
from hilbert.tools.trees import owners


class Revision(NamedTuple):
    bundle: Bundle
    defined: list[str]
    # These earlier definitions no longer fit, as when a callee has gained a parameter. Each has its reason.
    dropped: dict[str, str]


class Workspace:
    """Keeps the definitions so far as text, so that their functions pickle like those of any module."""

    def __init__(self, path: Sequence[Folder] = ()) -> None:
        self.path = list(path)
        self._openings: list[str] = []
        self._texts: dict[str, str] = {}

    def add(self, text: str, file: str) -> Revision:
        """Adds an entry, whose definitions replace earlier ones of the same name. An error changes nothing."""
        source = source_of(file, text)
        fresh, dropped = _texts_by_name(source), dict[str, str]()
        kept = {name: each for name, each in self._texts.items() if name not in fresh}
        while True:
            # The entry comes first, so that its lines keep their numbers.
            bundle = bundle_of_text("\n\n".join([source.text, *self._openings, *kept.values()]), self.path, file)
            mistakes: list[CompileError] = []
            link(bundle, mistakes)
            if not mistakes:
                break
            first, declarations = mistakes[0], parse(bundle[-1].source).declarations
            name = owners([first], declarations).pop() if first.places[0].file == file else ""
            if name not in kept or isinstance(first, CircleError):
                raise first
            dropped[name] = first.message
            del kept[name]
        opened = (f"open {opening.module}" for opening in parse(source).openings)
        self._openings, self._texts = list(dict.fromkeys([*self._openings, *opened])), kept | fresh
        return Revision(bundle, list(fresh), dropped)


def _texts_by_name(source: Source) -> dict[str, str]:
    """Maps each declaration's name to its text, with its documentation above it."""
    declarations = parse(source).declarations
    starts = [token.start_pos for token in tokens(source) if token.type in ("DEF", "FN", "OPEN")]
    parts = (source.text[start:stop] for start, stop in itertools.pairwise([*starts, None]))
    bodies = [part for part in parts if not part.startswith("open")]
    return {
        declaration.name: "".join(f"-- {line}\n" for line in declaration.doc.splitlines()) + body
        for declaration, body in zip(declarations, bodies, strict=True)
    }
