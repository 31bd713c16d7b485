"""Answers questions about the name at a place, and about a document as a whole."""

from __future__ import annotations

import contextlib
import functools
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types

from hilbert.errors import CompileError, Source, Span
from hilbert.frontend.modules.finding import bundle_of_text, read_source
from hilbert.frontend.modules.scope import Definition
from hilbert.tools.formatting import formatted
from hilbert.tools.inference import Inference
from hilbert.tools.reference import introduction, signature
from hilbert.tools.server.describing import description, markdown, sketch
from hilbert.tools.server.documents import Document
from hilbert.tools.server.mending import mended
from hilbert.tools.server.reading import Reading, located


def hover(document: Document, offset: int) -> types.Hover | None:
    reading = Reading(document)
    if source := _opened_at(document, reading, offset):
        return types.Hover(markdown(introduction(source)))
    if not (use := reading.use_at(offset)):
        return None
    title, doc, _ = description(use.name, use.meaning, reading.module)
    if isinstance(use.meaning.form, Definition) and (result := _result(use.meaning.form)):
        title += f"\n  -- gives{result}"
    return types.Hover(markdown(doc, title), document.range(use.span.start, use.span.end))


def definition(document: Document, offset: int) -> types.Location | None:
    reading = Reading(document)
    if source := _opened_at(document, reading, offset):
        return _location(document, Span(source, 0, 0))
    use = reading.use_at(offset)
    return _location(document, use.origin) if use and use.origin else None


def references(document: Document, offset: int, files: Iterable[str], with_origin: bool) -> list[types.Location]:
    """Looks in this document, in the file that defines the name, and in those of `files` that spell it."""
    reading = Reading(document)
    if not (use := reading.use_at(offset)):
        return []
    origin, found = use.origin, list[Span]()
    is_variable = any(
        each.is_value and each.origin == origin for each in reading.uses.values() if each.name == use.name
    )
    is_field = not is_variable and not isinstance(use.meaning.form, Definition)
    others = {Path(file).resolve(): file for file in ([origin.source.file, *files] if origin else [])}
    others.pop(Path(document.file).resolve(), None)
    readings = [reading]
    for file in others.values():
        with contextlib.suppress(CompileError):
            if use.name in unicodedata.normalize("NFKC", text := read_source(Path(file)).text):
                readings.append(Reading(document.other(file, text)))
    for each in readings:
        uses = each.uses_of(use.name, is_field)
        found += [other.span for other in uses if _identity(other.origin) == _identity(origin)]
    found = [span for span in found if _identity(span) != _identity(origin)]
    return [_location(document, span) for span in (*([origin] if origin and with_origin else []), *found)]


def outline(document: Document) -> list[types.DocumentSymbol]:
    symbols, source = [], document.source
    for each in mended(source).declarations:
        if name := located(each.span, each.name):
            kind = types.SymbolKind.Constant if each.parameters is None else types.SymbolKind.Function
            start = source.text.rfind("fn" if each.is_entry else "def", 0, name.start)
            whole = document.range(start, max(name.end, each.body.span.end))
            title = document.range(name.start, name.end)
            symbols.append(types.DocumentSymbol(each.name, kind, whole, title, detail=signature(each)))
    return symbols


def formatting(document: Document) -> list[types.TextEdit]:
    """A text that does not parse is left alone, since its diagnostics already say why."""
    with contextlib.suppress(CompileError):
        if (text := formatted(document.written, document.file, document.path)) != document.written:
            return [types.TextEdit(document.range(0, len(document.text)), text)]
    return []


@functools.lru_cache(maxsize=32)
def _result(definition: Definition) -> str:
    return sketch(Inference().examine(definition))


def _opened_at(document: Document, reading: Reading, offset: int) -> Source | None:
    with contextlib.suppress(CompileError):
        if opening := reading.opening_at(offset):
            bundle = bundle_of_text(f"open {opening.module}", document.path)
            return bundle[bundle[-1].opens[-1]].source
    return None


def _identity(span: Span | None) -> tuple[Path, int] | None:
    return span and (Path(span.source.file).resolve(), span.offset)


def _location(document: Document, span: Span) -> types.Location:
    file, text, _ = span.source
    holder = document if file == document.file else document.other(file, text)
    return types.Location(holder.uri, holder.range(span.start, span.end))
