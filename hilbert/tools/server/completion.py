"""Helps with what is being typed: completions, and the signature of the call in hand."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from hilbert.errors import CompileError
from hilbert.frontend.modules.finding import public_modules
from hilbert.frontend.modules.scope import BUILTINS, Definition, Module
from hilbert.frontend.syntax import tree
from hilbert.tools.formatting import TWINS
from hilbert.tools.forms import ABSENT, UNKNOWN, Named
from hilbert.tools.highlighting import NAME
from hilbert.tools.inference import definition_of
from hilbert.tools.reference import parameter_texts
from hilbert.tools.server.describing import Description, description, markdown
from hilbert.tools.server.documents import Document
from hilbert.tools.server.reading import Reading, Use

# The editor asks by itself after these. The last three end the twins of ≔, ↦ and ∼.
TRIGGERS = ".\\=>~"
# This is put at the cursor, so that the tree has a name there, whether or not one has been begun.
_STAND_IN = "X"
_KEYWORDS = ("def", "fn", "open", "if", "then", "else", "let", "in", "require", "warn", "for", "with")
_SIGNS = (
    r"≔\coloneq ↦\mapsto ·\cdot −\minus ≤\le ≤\leq ≥\ge ≥\geq ≠\ne ≠\neq ∼\sim ∧\land ∧\wedge ∨\lor ∨\vee ¬\neg ¬\lnot "
    r"∞\infty ∂\partial ∂\d ℓ\ell ε\varepsilon φ\varphi ²\^2 ³\^3 λ\lambda Λ\Lambda"
)
_TEX = {
    **{"\\" + unicodedata.name(letter).split()[-1].lower(): letter for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **{"\\" + unicodedata.name(letter).split()[-1].title(): letter for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{each[1:]: each[0] for each in _SIGNS.split()},
    **{f"\\_{digit}": chr(ord("₀") + digit) for digit in range(10)},
}
_WORDS = {"pi": "π", "inf": "∞", **{twin: sign for twin, sign in TWINS.items() if twin.isalpha()}}
_OPERATORS = {"^2": "²", "^3": "³", **{twin: sign for twin, sign in TWINS.items() if twin not in {*_WORDS, *_TEX}}}
# This matches a line that does not end in a comment or a text.
_CODE = re.compile(r'(?:[^"-]|-(?!-)|"(?:[^"\\]|\\.)*")*')
# No name, with all the fields before it, is longer than this.
_LONGEST = 200


def completions(document: Document, offset: int) -> list[types.CompletionItem]:
    line = document.text[document.text.rfind("\n", 0, offset) + 1 : offset]
    typed = line[-_LONGEST:]

    def items(begun: str, kind: Kind, signs: Mapping[str, str]) -> list[types.CompletionItem]:
        place = document.range(offset - len(begun), offset)
        return [
            types.CompletionItem(
                label, kind=kind, detail=text, filter_text=label, text_edit=types.TextEdit(place, text)
            )
            for label, text in signs.items()
        ]

    if tex := re.search(r"\\[A-Za-z]*$|\\[_^]\d?$", typed):
        return items(tex[0], Kind.Text, {name: sign for name, sign in _TEX.items() if name.startswith(tex[0])})
    if not _CODE.fullmatch(line):
        return []
    if twin := max((each for each in _OPERATORS if typed.endswith(each)), key=len, default=None):
        return items(twin, Kind.Operator, {twin: _OPERATORS[twin]})
    if re.search(r"[=>]$|(?<![\w.])\d+\.\d*$", typed):
        return []
    if opening := re.fullmatch(r"\s*open\s+([\w.]*)", line):
        return items(opening[1], Kind.Module, {name: name for name in _modules(document)})
    qualifier, begun = next(re.finditer(rf"((?:{NAME}\.)*)({NAME}|)$", typed)).groups()
    reading, place = _with_stand_in(document, offset), document.range(offset - len(begun), offset)
    found = [
        types.CompletionItem(
            label,
            kind=kind,
            detail=said.title,
            documentation=markdown(said.doc) if said.doc else None,
            sort_text=f"{rank:05}",
            text_edit=types.TextEdit(place, label),
        )
        for rank, (label, (kind, said)) in enumerate(_names(reading, offset, qualifier[:-1]).items())
    ]
    return found + (items(begun, Kind.Operator, _WORDS) if any(each.kind is Kind.Keyword for each in found) else [])


def signature_help(document: Document, offset: int) -> types.SignatureHelp | None:
    reading = _with_stand_in(document, offset)
    if not (found := _call_at(reading, offset)):
        return None
    call, callee = found
    title, doc, parameters = description(callee.name, callee.meaning, reading.module)
    if not parameters:
        return None
    position = max(sum(each.span.start <= offset for each in call.arguments) - 1, 0)
    if not (definition := definition_of(callee.meaning.form)):
        # The last parameter of a built-in may stand for any number of arguments.
        position = min(position, len(parameters) - 1)
    elif isinstance(argument := call.arguments[position], tree.Binding):
        position = [*(each.name for each in definition.parameters), argument.name].index(argument.name)
    shown = types.SignatureInformation(title, markdown(doc), list(map(types.ParameterInformation, parameters)))
    return types.SignatureHelp([shown], 0, position)


def _with_stand_in(document: Document, offset: int) -> Reading:
    return Reading(document.other(document.file, document.text[:offset] + _STAND_IN + document.text[offset:]))


def _call_at(reading: Reading, offset: int) -> tuple[tree.Call, Use] | None:
    """Gives the innermost call whose arguments hold the stand-in, and the name that it calls."""
    if not (around := reading.around(offset)):
        return None
    calls = [each for each in tree.expressions(around.declaration) if isinstance(each, tree.Call)]
    for call in sorted(calls, key=lambda each: -each.callee.span.end):
        if call.callee.span.end < offset and isinstance(call.callee, tree.Name | tree.FieldAccess):
            # A call that is not closed has no sure end, but the names in it have.
            parts = tree.expressions(around.declaration._replace(parameters=None, body=call))
            reaches = any(each.span.end > offset for each in parts if isinstance(each, tree.Name | tree.FieldAccess))
            if reaches and (callee := reading.use_at(call.callee.span.offset)):
                return call, callee
    return None


def _names(reading: Reading, offset: int, qualifier: str) -> dict[str, tuple[Kind, Description]]:
    """Gives what may stand at the offset, the nearest first."""
    use, module = reading.use_at(offset), reading.module
    choices = {name: each for name, each in use.choices.items() if each.form is not ABSENT} if use else {}
    local = Kind.Variable if not use or use.is_value else Kind.Field
    found = {name: (local, description(name, each, module)) for name, each in choices.items()}
    if qualifier and not choices:
        named = [each for each in module.opened if f".{each.name}".endswith(f".{qualifier}")]
        return {name: each for owner in named for name, each in _globals(owner, owner.public())}
    if use and not use.is_value:
        return found
    if use:
        found |= _options(reading, use.span.start)
    for name, each in _globals(module, [*module.visible(), *BUILTINS]):
        found.setdefault(name, each)
    return found | {word: (Kind.Keyword, Description(word)) for word in _KEYWORDS if word not in found}


def _options(reading: Reading, start: int) -> dict[str, tuple[Kind, Description]]:
    """Gives the optional parameters of a call, if one of its arguments starts here."""
    found = _call_at(reading, start)
    definition = found and definition_of(found[1].meaning.form)
    if not (found and definition and any(each.span.start == start for each in found[0].arguments)):
        return {}
    texts = zip(definition.parameters, parameter_texts(definition.declaration), strict=True)
    return {f"{each.name} ≔ ": (Kind.Property, Description(text)) for each, text in texts if not each.is_required}


def _globals(module: Module, names: list[str]) -> Iterator[tuple[str, tuple[Kind, Description]]]:
    for name in names:
        # A name that two opened modules define cannot stand alone.
        with contextlib.suppress(CompileError):
            found = module.lookup(name)
            if found is None or isinstance(found, float) or (isinstance(found, Definition) and found.is_constant):
                origin = found.declaration.span if isinstance(found, Definition) else None
                yield name, (Kind.Constant, description(name, Named(UNKNOWN, origin), module))
            else:
                yield name, (Kind.Function, description(name, Named(found), module))


def _modules(document: Document) -> list[str]:
    """Lists the modules beside the document, those one folder down, and the prelude's."""
    names = [
        file.relative_to(folder).with_suffix("").parts
        for folder in map(Path, document.path)
        for file in (*folder.glob("*.hb"), *folder.glob("*/*.hb"))
        if file != Path(document.file)
    ]
    return [*sorted(".".join(parts) for parts in names if all(map(str.isidentifier, parts))), *public_modules()]
