"""Says what a syntax error means, in the writer's terms."""

import re
import unicodedata

import lark

from hilbert.errors import CompileError, Source, Span, UnfinishedError, suggestion

_UNSUPPORTED = ("model", "process", "law")
_KEYWORDS = ("def", "fn", "open", "if", "then", "else", "let", "in", "require", "and", "or", "not")
_CHARACTER_HINTS = {
    "#": "a comment starts with --",
    '"': "this text has no closing quote on its line",
    "'‘’“”": 'text stands between straight double quotes, as in "ij->i"',
    "×∙•∗": "multiply with · or *",
    "÷": "divide with /",
    "–—‐‑": "subtract with − or -",
    "&": "write ∧ or `and`",
    "|": "write ∨ or `or`, and abs(x) for a magnitude",
    "!": "write ¬ or `not`",
    "%": "for a remainder write mod(a, b)",
    ";": "nothing ends a declaration, and the bindings of a let are parted by commas",
    "⁰¹⁴⁵⁶⁷⁸⁹⁻": "only ² and ³ are powers; write the others with ^",
    "→": "an fn is written with ↦ or |->",
    "√": "write sqrt(x)",
}
_SYMBOL_HINTS = {
    "==": "equality is a single =",
    "**": "a power is written with ^",
    "//": "a comment starts with --",
    "<>": "write ≠ or !=",
}
# These tokens may close the current construct, and the most helpful to mention come first.
_WANTED = {
    "_DEFINE": "≔ (or :=)",
    "_MAPS": "↦ (or |->)",
    "THEN": "`then`",
    "ELSE": "`else`",
    "IN": "`in`",
    "RPAR": "a closing )",
    "RSQB": "a closing ]",
    "RBRACE": "a closing }",
    "STRING": "a message in double quotes",
    "NAME": "a name",
    "BRACKET": "a shape such as [n, p]",
}


def stray(span: Span) -> CompileError:
    character = span.source.text[span.offset]
    shown = character if character.isprintable() else unicodedata.name(character, f"U+{ord(character):04X}")
    hint = next((f"; {hint}" for characters, hint in _CHARACTER_HINTS.items() if character in characters), "")
    return CompileError(f"the character {shown} cannot stand here{hint}", span)


def explain(slip: lark.UnexpectedInput, source: Source) -> CompileError:
    if not isinstance(slip, lark.UnexpectedToken):
        return stray(Span(source, slip.pos_in_stream or 0))
    if slip.token.type == "NAME" and not slip.token[0].isidentifier():
        return stray(Span(source, slip.token.start_pos or 0))
    at_end = slip.token.type == "$END"
    offset = (slip.token.end_pos if at_end else slip.token.start_pos) or 0
    kind = UnfinishedError if at_end else CompileError
    return kind(_message(slip.token.value, slip.accepts, source.text, offset), Span(source, offset, len(slip.token)))


def _comprehension_hint(word: str, acceptable: set[str], before: str) -> str | None:
    """Gives a hint for a slip that comes from the habits of Python's comprehensions, or None."""
    follows_for = re.search(r"\bfor\s+\w[^\n\[\]()]*(?:(?:\([^\n()]*\)|\[[^\n\[\]]*\])[^\n\[\]()]*)*$", before[-200:])
    if not follows_for or acceptable.isdisjoint(("RSQB", "RPAR")):
        return (
            "put this comprehension in [ ], which only a call's one argument can do without" if word == "for" else None
        )
    return {
        "for": "a comprehension has one for, with commas between its indices",
        "if": "a comprehension has one if; join its conditions with ∧",
        "else": "this if only keeps entries; to choose between two values, write if … then … else … before the for",
    }[word]


def _message(word: str, acceptable: set[str], text: str, offset: int) -> str:
    found = f"`{word[:40]}`" if word else "the end of the text"
    if word in _UNSUPPORTED and "DEF" in acceptable:
        return f"{word} declarations are not supported; write a def or an fn"
    if hint := _SYMBOL_HINTS.get(text[max(offset - 1, 0) : offset + 1]):
        return hint
    if "NUMBER" in acceptable:
        if "LPAR" not in acceptable:
            return f"expected a size name or a whole number, but found {found}"
        if word in ("if", "let", "require", "not", "¬"):
            return f"put this {found} in parentheses, since it stands inside a formula"
        return f"expected a value, but found {found}{'; to negate, write ¬ or `not`' if word == '~' else ''}"
    if acceptable == {"NAME"} and re.search(r"\([^\n\[\]]*\bfor\s[^\n]*,\s*$", text[max(offset - 200, 0) : offset]):
        return f"expected an index, but found {found}; beside other arguments, a comprehension needs its [ ]"
    if word in _KEYWORDS and "NAME" in acceptable:
        return f"{found} is a word of the language and cannot be a name"
    if word == ":" and "RSQB" in acceptable:
        return "a slice has a start and a stop, but no step; write [x[2 · i] for i in range(n)]"
    if word in ("for", "if", "else") and (hint := _comprehension_hint(word, acceptable, text[:offset])):
        return hint
    if acceptable == {"PARTIAL"} or ("DIVIDE" in acceptable and "PLUS" not in acceptable):
        return f"a derivative is written ∂ u / ∂ x, with u in parentheses if it is a sum or product, but found {found}"
    if word in ("[", ".") and (by := re.search(r"/\s*(?:∂|\\d)\s*(\w+)\s*$", text[max(offset - 200, 0) : offset])):
        return f"∂ differentiates by a whole name; write (∂ u / ∂ {by[1]}) in parentheses, and take the part from that"
    after_value = "PLUS" in acceptable
    wanted = [shown for name, shown in _WANTED.items() if name in acceptable]
    if after_value:
        wanted = [shown for shown in wanted if shown not in (_WANTED["_DEFINE"], _WANTED["_MAPS"], _WANTED["BRACKET"])]
    starts_line = not text[text.rfind("\n", 0, offset) + 1 : offset].strip()
    if after_value and not starts_line and word not in _KEYWORDS and re.match(r"\w", word):
        return f"expected an operator before {found}; a product is written with · or *"
    if wanted:
        return f"expected {wanted[0]}, but found {found}"
    return f"expected def, fn or open, but found {found}{suggestion(word, ('def', 'fn', 'open'))}"
