"""Runs the grammar and builds the tree."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, cast, get_args

import lark
from lark import Token

from hilbert import limits
from hilbert.errors import CompileError, Source, Span
from hilbert.frontend.syntax import notes, parse_tables, slips, tree

SYMBOLS = {"*": "·", "⋅": "·", "-": "−", "<=": "≤", ">=": "≥", "!=": "≠", "~": "∼", "and": "∧", "or": "∨", "not": "¬"}
_ENDS_OF_VALUES = ("NAME", "NUMBER", "INFINITY", "SUPERSCRIPT", "RPAR", "RSQB", "RBRACE")
# After a value these look like a subtraction, as in x--y and x --1, so they are not taken for comments.
_TWO_SIGNS = re.compile(r"--(?=[\w(\[.∞])|[ \t]+--(?=[\d(\[∞]|\.\d)")
_WARNING = re.compile(r'warn\s*"')
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*(?:\.\w+)*)\}")
# One parser serves every thread, so the text being parsed travels beside it.
_source: ContextVar[Source] = ContextVar("source")
# This is where the last token that the parser has taken ends. A rule is built before the next token is taken.
_end: ContextVar[int] = ContextVar("end")


def source_of(file: str, text: str) -> Source:
    if len(text) > limits.SOURCE_CHARACTERS:
        raise CompileError(f"{file} is longer than the limit of {limits.SOURCE_CHARACTERS:,} characters")
    return Source(file, "\n".join(text.removeprefix("\ufeff").splitlines()))


@functools.lru_cache(maxsize=64)
def parse(source: Source, start: int = 0, stop: int | None = None, mend: Any = None) -> tree.File:
    """Parses a text, or a part of it. `mend` is lark's `on_error`, through which an editor gets past mistakes."""
    _source.set(source)
    text = lark.TextSlice(source.text, start, len(source.text) if stop is None else stop)
    try:
        parts: Any = _parser().parse(text, on_error=mend)
    except lark.UnexpectedInput as slip:
        raise slips.explain(slip, source) from None
    return tree.File(
        tuple(part for part in parts if isinstance(part, tree.Opening)),
        tuple(part for part in parts if isinstance(part, tree.Declaration)),
    )


def tokens(source: Source) -> Iterator[Token]:
    """Yields every token of a text that parses, comments and spaces included."""
    _source.set(source)
    return _parser().lex(source.text, dont_ignore=True)


@functools.cache
def _parser() -> lark.Lark:
    return parse_tables.parser(transformer=_Build(), postlex=_Words())


class _Words(lark.lark.PostLex):
    """Tells the words that are operators from names, and refuses a comment that looks like a subtraction."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        follows_value = False
        for token in stream:
            if token.type == "NAME" and token.value in ("and", "or", "not"):
                token.type = token.value.upper()
            elif token.type == "NAME" and token.value in ("for", "with") and follows_value:
                token.type = f"_{token.value.upper()}"
            elif token.value == "warn" and _WARNING.match(_source.get().text, token.start_pos or 0):
                token.type = "WARN"
            if token.type not in ("SPACE", "COMMENT"):
                follows_value = token.type in _ENDS_OF_VALUES
            if token.type in _ENDS_OF_VALUES and (signs := _TWO_SIGNS.match(_source.get().text, token.end_pos or 0)):
                fix = "to subtract a negative, write x - -1; for a comment, put a space after the --"
                raise CompileError(f"this -- would start a comment; {fix}", Span(_source.get(), signs.end() - 2))
            yield token
            _end.set(token.end_pos or 0)


def _span(token: Token) -> Span:
    return Span(_source.get(), token.start_pos or 0, len(token))


def _whole(cited: Token | Span, first: Span | None = None, end: int | None = None) -> Span:
    """Gives the span of the rule that is being built, which starts with the cited part unless another comes first."""
    at = cited if isinstance(cited, Span) else _span(cited)
    return Span(at.source, at.offset, (end or _end.get()) - at.offset, at.offset - (first or at).start)


def _name(token: Token) -> str:
    name = unicodedata.normalize("NFKC", token.value)
    if not name.isidentifier():
        offset = next((k for k, c in enumerate(token) if not unicodedata.normalize("NFKC", "a" + c).isidentifier()), 0)
        raise slips.stray(Span(_source.get(), _span(token).offset + offset))
    return name


def _symbol(token: Token) -> tree.Symbol:
    return cast(tree.Symbol, SYMBOLS.get(token.value, token.value))


def _text(token: Token) -> str:
    return re.sub(r'\\(["\\])', r"\1", token[1:-1])


def _doc(span: Span) -> str:
    """Gives the comment lines directly above a declaration that starts its line."""
    text, lines = span.source.text, list[str]()
    start = span.offset
    while start and text[start - 1] != "\n" and text[start - 1].isspace():
        start -= 1
    while start and text[start - 1] == "\n":
        end, start = start - 1, text.rfind("\n", 0, start - 1) + 1
        line = text[start:end].strip()
        if not line.startswith("--"):
            break
        lines.append(line[2:].removeprefix(" "))
    return "\n".join(reversed(lines))


def _size(token: Token) -> str | int:
    if token.type == "NAME":
        return _name(token)
    if token.type == "TIMES":
        return tree.RAGGED
    if not token.isdigit() or len(token) > 15:
        raise CompileError(f"a size is a name or a whole number, not {token}", _span(token))
    return int(token)


@lark.v_args(inline=True)
class _Build(lark.Transformer[Token, Any]):
    def start(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    parameters = bindings = names = indices = start

    def opening(self, _: Token, *words: Token) -> tree.Opening:
        return tree.Opening(_whole(words[0]), ".".join(map(_name, words)))

    def definition(self, keyword: Token, name: Token, parameters: Any, body: tree.Expression) -> tree.Declaration:
        is_entry = keyword == "fn"
        if is_entry and parameters is None:
            parameters = ()
        return tree.Declaration(_span(name), _name(name), parameters, body, is_entry, _doc(_span(keyword)))

    def local_definition(self, name: Token, parameters: Any, body: tree.Expression) -> tree.Binding:
        return self.binding(name, tree.Declaration(_span(name), _name(name), parameters, body))

    def anonymous(self, first: Token, *parts: Any) -> tree.Declaration:
        names = parts[:-1] or [self.name(first)]
        if other := next((each for each in names if not isinstance(each, tree.Name)), None):
            raise CompileError("only the names of parameters stand before ↦", other.span)
        parameters = tuple(tree.Parameter(name.span, name.name, None, None) for name in names)
        return tree.Declaration(_whole(names[0].span, _span(first)), tree.ANONYMOUS, parameters, parts[-1])

    def parenthesised(self, bracket: Token, inner: tree.Expression) -> tree.Expression:
        return inner._replace(span=_whole(inner.span, _span(bracket)))

    def parameter(self, name: Token, mark: Token | None, *parts: Any) -> tree.Parameter:
        (kind, shape), levels, default = parts[-3] or (None, None), parts[-2], parts[-1]
        if levels and kind:
            raise CompileError(f"`in {levels}` takes text and categories already; leave out `{kind}`", _span(levels))
        if levels and tree.RAGGED in (shape or ()):
            raise CompileError(f"`in {levels}` takes a tensor, so lay the sequences end to end", _span(levels))
        if mark and default is not None:
            raise CompileError(f"{name} has a default, so it is always there; leave out the ?", _span(mark))
        parameter = tree.Parameter(_span(name), _name(name), shape, default, mark is not None, kind)
        return parameter._replace(kind="labels", levels=_name(levels)) if levels else parameter

    def annotation(self, *parts: Any) -> tuple[Any, Any]:
        if len(parts) == 2 and parts[0] not in get_args(tree.Kind):
            wanted = "a shape such as [n, p], `labels` or `covariates`"
            raise CompileError(f"expected {wanted}, but found `{parts[0][:40]}`", _span(parts[0]))
        return parts[0].value if len(parts) == 2 else None, parts[-1]

    def shape(self, bracket: Token, *tokens: Token) -> tuple[str | int, ...]:
        sizes = tuple(map(_size, tokens))
        if tree.RAGGED in sizes and (sizes.count(tree.RAGGED), sizes.index(tree.RAGGED)) != (1, 1):
            raise CompileError("* stands second in a shape, as in [N, *]: N sequences of any length", _span(bracket))
        return sizes

    def steps(self, *parts: Any) -> tree.Steps:
        steps = tuple(step for group in parts[:-1] for step in group)
        return tree.Steps(_whole(steps[0].span), steps, parts[-1])

    def require(self, keyword: Token, condition: tree.Expression, warn: Any, message: Any) -> tuple[tree.Require]:
        parts = _PLACEHOLDER.split(_text(message)) if message else []
        parts[1::2] = [unicodedata.normalize("NFKC", part) for part in parts[1::2]]
        return (tree.Require(_whole(keyword, end=condition.span.end), condition, tuple(parts), warn is not None),)

    def binding(self, name: Token, value: tree.Expression) -> tree.Binding:
        return tree.Binding(_span(name), _name(name), value)

    def punned(self, name: Token) -> tree.Binding:
        return self.binding(name, self.name(name))

    def unpacking(self, bracket: Token, names: tuple[Token, ...], value: tree.Expression) -> tree.Unpacking:
        return tree.Unpacking(_whole(bracket), tuple(map(_name, names)), value, bracket.type == "BRACE")

    def table(self, name: Token, _: Token, indices: tuple[tree.Iteration, ...], body: tree.Expression) -> tree.Binding:
        return self.binding(name, tree.Comprehension(_whole(name), body, indices, name=_name(name)))

    def iteration(self, name: Token, source: tree.Expression | None) -> tree.Iteration:
        return tree.Iteration(_span(name), _name(name), source)

    def comprehension(self, body: tree.Expression, indices: Any, *condition: Any) -> tree.Comprehension:
        return tree.Comprehension(_whole(body.span), body, indices, condition[-1])

    def bracketed(self, bracket: Token, comprehension: tree.Comprehension) -> tree.Comprehension:
        return comprehension._replace(span=_whole(bracket))

    def derivative(self, sign: Token, of: tree.Expression, *rest: Token) -> tree.Derivative:
        return tree.Derivative(_whole(sign), of, self.name(rest[-1]))

    def conditional(self, keyword: Token, *parts: tree.Expression) -> tree.If:
        return tree.If(_whole(keyword), *parts)

    def prefix(self, operator: Token, operand: tree.Expression) -> tree.Prefix:
        return tree.Prefix(_whole(operator), _symbol(operator), operand)

    def sum(self, *parts: Any) -> tree.Chain:
        first, pairs = parts[0].span, zip(parts[1::2], parts[2::2], strict=True)
        operators = tuple(tree.Operator(_whole(each, first, right.span.end), _symbol(each)) for each, right in pairs)
        return tree.Chain(_whole(first), parts[::2], operators)

    disjunction = conjunction = product = power = sum

    def comparison(self, *parts: Any) -> tree.Chain:
        chain = self.sum(*parts)
        if len(parts) > 3 and any(operator.symbol == "∼" for operator in chain.operators):
            fix = "put each in parentheses, as in (a ∼ d) + (b ∼ e)"
            raise CompileError(f"∼ binds as loosely as a comparison, and does not chain; {fix}", _span(parts[3]))
        return chain

    def superscript(self, base: tree.Expression, digit: Token) -> tree.Chain:
        exponent = tree.Number(_span(digit), unicodedata.digit(digit))
        return tree.Chain(_whole(base.span), (base, exponent), (tree.Operator(_whole(digit, base.span), "^"),))

    def call(self, callee: tree.Expression, *arguments: tree.Expression | tree.Binding) -> tree.Call:
        return tree.Call(_whole(callee.span), callee, arguments)

    def index(
        self, target: tree.Expression, bracket: Token, *subscripts: tree.Expression | tree.Slice
    ) -> tree.Subscripted:
        return tree.Subscripted(_whole(bracket, target.span), target, subscripts)

    def part(self, start: tree.Expression | None, colon: Token, stop: tree.Expression | None) -> tree.Slice:
        return tree.Slice(_span(colon), start, stop)

    def field(self, target: tree.Expression, name: Token) -> tree.FieldAccess:
        return tree.FieldAccess(_whole(name, target.span), target, _name(name))

    def name(self, token: Token) -> tree.Name:
        return tree.Name(_span(token), _name(token))

    def number(self, token: Token) -> tree.Number:
        return tree.Number(_span(token), float(token.replace("−", "-")))

    def infinity(self, token: Token) -> tree.Number:
        return tree.Number(_span(token), math.inf)

    def text(self, token: Token) -> tree.Text:
        return tree.Text(_span(token), _text(token))

    def tensor(self, bracket: Token, *rows: tree.Expression) -> tree.TensorLiteral:
        return tree.TensorLiteral(_whole(bracket), rows)

    def record(self, brace: Token, *fields: tree.Binding) -> tree.RecordLiteral:
        return notes.record_literal(_whole(brace), fields, None)

    def updated(self, brace: Token, base: tree.Expression, *fields: tree.Binding) -> tree.RecordLiteral:
        return notes.record_literal(_whole(brace), fields, base)
