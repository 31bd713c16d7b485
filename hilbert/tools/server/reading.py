"""Works out what the names in a document stand for."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hilbert.errors import Span
from hilbert.frontend.modules.scope import Definition, Module
from hilbert.frontend.syntax import tree
from hilbert.tools.checking import opened_modules
from hilbert.tools.forms import Named, Names, is_known
from hilbert.tools.highlighting import NAME
from hilbert.tools.inference import MOST_STEPS, Inference
from hilbert.tools.server.documents import Document
from hilbert.tools.server.mending import mended
from hilbert.tools.trees import names_read

_WORD = re.compile(NAME)
# The names in a pattern or a shape stand within this many characters of its start.
_REACH = 2000
# What a parameter holds is looked for in this many of the definitions that lead to it.
_CALLERS_TRIED = 8


class Use(NamedTuple):
    """Holds one place where a name stands."""

    span: Span
    name: str
    meaning: Named
    # These are the locals, or the fields, that could stand there.
    choices: Names
    is_value: bool

    @property
    def origin(self) -> Span | None:
        return self.meaning.origin and located(self.meaning.origin, self.name)


def located(span: Span, name: str) -> Span | None:
    """Gives the first place that spells the name, from the span's offset on."""
    for word in _WORD.finditer(span.source.text, span.offset, span.offset + _REACH):
        if unicodedata.normalize("NFKC", word[0]) == name:
            return Span(span.source, word.start(), len(word[0]))
    return None


class Reading(Inference):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.source = document.source
        self.file = mended(self.source)
        self.module = Module(Path(document.file).stem, opened_modules(self.file.openings, document.path, [], []))
        self._definitions = [Definition(each, self.module) for each in self.file.declarations]
        self.module.definitions = {each.name: each for each in self._definitions}
        self.uses: dict[int, Use] = {}
        self._read: set[tuple[Definition, int]] = set()

    def note(self, span: Span, name: str, meaning: Named, choices: Names, is_value: bool = False) -> None:
        if span.source.file == self.source.file and (place := located(span, name)):
            # A name is passed once for each call that leads to it, and the first that knows anything of it stands.
            old = self.uses.get(place.offset)
            tells_more = old and (is_known(meaning.form) or (choices and not old.choices))
            if not old or (tells_more and not is_known(old.meaning.form)):
                self.uses[place.offset] = Use(place, name, meaning, choices, is_value)

    def read(self, definition: Definition, steps: int = MOST_STEPS) -> None:
        if (definition, steps) not in self._read:
            self._read.add((definition, steps))
            span, self.steps = definition.declaration.span, steps
            result = self.examine(definition)
            self.note(span, definition.name, Named(result if definition.is_constant else definition, span), {})

    def around(self, offset: int) -> Definition | None:
        return next((each for each in reversed(self._definitions) if each.declaration.span.offset <= offset), None)

    def use_at(self, offset: int) -> Use | None:
        """Gives the name at the offset. If its own definition does not say what it holds, its callers may."""
        use = None
        for definition in itertools.islice(self._leading_to(self.around(offset)), _CALLERS_TRIED):
            self.read(definition)
            touched = [each for each in self.uses.values() if each.span.start <= offset <= each.span.end]
            use = max(touched, key=lambda each: each.span.start, default=None)
            if not use or use.is_value or use.choices or is_known(use.meaning.form):
                break
        return use

    def _leading_to(self, definition: Definition | None) -> Iterator[Definition]:
        found = [definition] if definition else []
        for each in found:
            yield each
            others = (other for other in self._definitions if other not in found)
            found += [other for other in others if each.name in names_read(other.declaration)]

    def uses_of(self, name: str, is_field: bool) -> list[Use]:
        """Gives each place where the name stands. Calls are followed only for a field, which no scope resolves."""
        for definition in self._definitions:
            span, body = definition.declaration.span, definition.declaration.body.span
            if name in unicodedata.normalize("NFKC", self.source.text[span.offset : body.end + len(name)]) or is_field:
                self.read(definition, MOST_STEPS if is_field else 0)
        return [use for _, use in sorted(self.uses.items()) if use.name == name]

    def opening_at(self, offset: int) -> tree.Opening | None:
        return next((each for each in self.file.openings if each.span.start <= offset <= each.span.end), None)
