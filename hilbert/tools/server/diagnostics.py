"""Checks a document after each edit, and examines again only the definitions that the edit can have changed."""

from __future__ import annotations

import bisect
import re
from pathlib import Path

from lsprotocol import types

from hilbert.errors import HilbertError, Place, Span
from hilbert.tools.checking import Findings, Survey
from hilbert.tools.server.documents import Document, uri_of


class Review:
    def __init__(self, document: Document, earlier: Review | None) -> None:
        self._document, self.survey = document, Survey(document.source, document.path)
        text = self.survey.source.text
        self._starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        # A definition's findings stand while its text, its role and all that it reads stay the same.
        self._lines: dict[str, int] = {}
        self._texts: set[tuple[str, str, bool]] = set()
        for each in self.survey.file.declarations:
            first, last = (bisect.bisect(self._starts, at) for at in (each.span.offset, each.body.span.end))
            self._lines[each.name] = first
            lines = text[self._starts[first - 1] : self._starts[last] - 1]
            self._texts.add((each.name, lines, self.survey.is_helper(each.name)))
        self.examined: dict[str, Findings] = {}
        edited = {name for name, *_ in self._texts ^ earlier._texts} if earlier else set()
        if earlier and earlier.survey.module.opened == self.survey.module.opened:
            kept = (earlier.examined.keys() & self.survey.sound) - self.survey.with_readers(edited)
            # A mistake cites its lines, so it is sought again if they may have moved.
            has_moved = self._lines != earlier._lines
            self.examined = {name: found for name in kept if not (any(found := earlier.examined[name]) and has_moved)}
        self.waiting = sorted(
            (name for name in self.survey.sound if name not in self.examined), key=lambda name: name not in edited
        )

    def diagnostics(self) -> list[types.Diagnostic]:
        errors, warnings = self.survey.findings(self.examined.values())
        found = [
            *(self._diagnostic(each, types.DiagnosticSeverity.Error) for each in errors),
            *(self._diagnostic(each, types.DiagnosticSeverity.Warning) for each in warnings),
        ]
        # Several calls may lead to one mistake.
        return list({(str(each.range), each.message): each for each in found}.values())

    def _diagnostic(self, mistake: HilbertError, severity: types.DiagnosticSeverity) -> types.Diagnostic:
        """It stands at the innermost of its places in this document, or else at the `open` that leads to it."""
        message, here = mistake.message, next((each for each in mistake.places if self._is_here(each)), None)
        if not here and mistake.places:
            file, line, *_ = mistake.places[0]
            openings = sorted(self.survey.file.openings, key=lambda each: not each.module.endswith(Path(file).stem))
            message = f"{Path(file).name}, line {line}: {message}"
            here = openings[0].span.place() if openings else None
        related = [
            types.DiagnosticRelatedInformation(self._location(each), f"in {each.definition or Path(each.file).name}")
            for each in mistake.places
            if each is not here
        ]
        where = self._location(here or Span(self.survey.source, 0).place()).range
        return types.Diagnostic(where, message, severity, source="hilbert", related_information=related or None)

    def _is_here(self, place: Place) -> bool:
        return place.file == self._document.file

    def _location(self, place: Place) -> types.Location:
        if self._is_here(place):
            at = self._starts[place.line - 1] + place.column - 1
            return types.Location(self._document.uri, self._document.range(at - place.before, at + place.after))
        start = types.Position(place.line - 1, self._document.codec.client_num_units(place.text[: place.column - 1]))
        return types.Location(uri_of(place.file), types.Range(start, start))
