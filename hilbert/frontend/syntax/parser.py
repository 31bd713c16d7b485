"""Builds the syntax tree by recursive descent. Each method gives its rule of the grammar."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import NoReturn, TypeVar, cast, get_args

from hilbert import limits, locks
from hilbert.errors import CompileError, Source, Span
from hilbert.frontend.syntax import notes, slips, tree
from hilbert.frontend.syntax.lexer import Token, tokens

_Item = TypeVar("_Item")
# An operator of a higher level binds more tightly.
_NEGATION, _COMPARISON = 2, 3
_LEVELS = {"∨": 0, "∧": 1, **dict.fromkeys("=≠<≤>≥∼", _COMPARISON), "+": 4, "−": 4, "·": 5, "/": 5, "@": 5}
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*(?:\.\w+)*)\}")


def source_of(file: str, text: str) -> Source:
    if len(text) > limits.SOURCE_CHARACTERS:
        raise CompileError(f"{file} is longer than the limit of {limits.SOURCE_CHARACTERS:,} characters")
    return Source(file, "\n".join(text.removeprefix("\ufeff").splitlines()))


@functools.lru_cache(maxsize=64)
def parse(source: Source, start: int = 0, stop: int | None = None) -> tree.File:
    """Parses a text, or a part of it."""
    return Parser(source, tokens(source, start, stop)).file()


class Parser:
    def __init__(self, source: Source, words: Iterable[Token]) -> None:
        self._source, self.tokens = source, [token for token in words if token.kind != "COMMENT"]
        self.tokens.append(Token("END", "", self.tokens[-1].end if self.tokens else 0))
        # This is the position of the next token, and these are the kinds that have been looked for there.
        self.position, self.tried = 0, list[str]()

    def _take(self, *kinds: str) -> Token | None:
        if (token := self.tokens[self.position]).kind not in kinds:
            self.tried += kinds
            return None
        self.position, self.tried = self.position + 1, []
        return token

    def _need(self, *kinds: str) -> Token:
        return self._take(*kinds) or self.fail()

    def fail(self) -> NoReturn:
        raise slips.explain(self.tokens[self.position], set(self.tried), self._source)

    def _sees(self, *kinds: str) -> bool:
        """Says whether the next two tokens are of these kinds."""
        return self.tokens[self.position].kind == kinds[0] and self.tokens[self.position + 1].kind == kinds[1]

    def _listed(self, item: Callable[[], _Item], closer: str = "", may_be_empty: bool = False) -> tuple[_Item, ...]:
        """item ("," item)*, and then the closer if there is one, which may follow a last comma"""
        items = list[_Item]()
        while not (closer and (items or may_be_empty) and self._take(closer)):
            items.append(item())
            if not self._take(","):
                return tuple(items) if not closer or self._take(closer) else self.fail()
        return tuple(items)

    def _span(self, token: Token) -> Span:
        return Span(self._source, token.start, len(token.text))

    def _whole(self, cited: Token | Span, first: Token | Span | None = None) -> Span:
        """Gives the span that ends with the last token taken, and starts with `first` or else the cited part."""
        offset = cited.offset if isinstance(cited, Span) else cited.start
        return Span(self._source, offset, self.tokens[self.position - 1].end - offset, offset - (first or cited).start)

    def _name(self, token: Token | None = None) -> tree.Name:
        _, text, start = token or self._need("NAME")
        if not (name := unicodedata.normalize("NFKC", text)).isidentifier():
            wrong = (k for k, c in enumerate(text) if not unicodedata.normalize("NFKC", "a" + c).isidentifier())
            raise slips.stray(Span(self._source, start + next(wrong, 0)))
        return tree.Name(Span(self._source, start, len(text)), name)

    def file(self) -> tree.File:
        """("open" NAME ("." NAME)* | ("def" | "fn") NAME [parameters] ("≔" | "↦") expression)*"""
        openings, declarations = [], []
        while (keyword := self._need("open", "def", "fn", "END")).kind != "END":
            words, is_entry = [self._name()], keyword.kind == "fn"
            if keyword.kind == "open":
                while self._take("."):
                    words.append(self._name())
                openings.append(tree.Opening(self._whole(words[0].span), ".".join(word.name for word in words)))
                continue
            try:
                with locks.deeper_recursion():
                    parameters = (
                        self._listed(self._parameter, ")", True) if self._take("(") else () if is_entry else None
                    )
                    body = self._after("↦" if is_entry else "≔")
            except RecursionError:
                raise slips.too_deep(self._span(self.tokens[self.position])) from None
            declarations.append(tree.Declaration(*words[0], parameters, body, is_entry, _doc(self._span(keyword))))
        return tree.File(tuple(openings), tuple(declarations))

    def _parameter(self) -> tree.Parameter:
        """NAME ["?"] [":" (NAME [shape] | shape)] ["in" NAME] ["≔" expression]"""
        name, mark, colon = self._name(), self._take("?"), self._take(":")
        kind = colon and self._take("NAME")
        if kind and kind.text not in get_args(tree.Kind):
            wanted = "a shape such as [n, p], `labels` or `covariates`"
            raise CompileError(f"expected {wanted}, but found `{kind.text[:40]}`", self._span(kind))
        bracket = self._take("[") if kind else colon and self._need("[")
        shape = self._listed(self._size, "]", True) if bracket else None
        if bracket and shape and tree.RAGGED in (shape[0], *shape[2:]):
            problem = "* stands second in a shape, as in [N, *]: N sequences of any length"
            raise CompileError(problem, self._span(bracket))
        levels = self._name() if self._take("in") else None
        default = self._expression() if self._take("≔") else None
        if levels and kind:
            problem = f"`in {levels.name}` takes text and categories already; leave out `{kind.text}`"
            raise CompileError(problem, levels.span)
        if levels and tree.RAGGED in (shape or ()):
            raise CompileError(f"`in {levels.name}` takes a tensor, so lay the sequences end to end", levels.span)
        if mark and default is not None:
            raise CompileError(f"{name.name} has a default, so it is always there; leave out the ?", self._span(mark))
        takes = cast(tree.Kind | None, "labels" if levels else kind and kind.text)
        return tree.Parameter(*name, shape, default, mark is not None, takes, levels.name if levels else None)

    def _size(self) -> str | int:
        if (token := self._need("NAME", "NUMBER", "·")).kind != "NUMBER":
            return self._name(token).name if token.kind == "NAME" else tree.RAGGED
        if not token.text.isdigit() or len(token.text) > 15:
            raise CompileError(f"a size is a name or a whole number, not {token.text}", self._span(token))
        return int(token.text)

    def _after(self, kind: str) -> tree.Expression:
        self._need(kind)
        return self._expression()

    def _expression(self) -> tree.Expression:
        """(("let" local ("," local)* | requirement) "in")* (conditional | anonymous | formula)"""
        steps = list[tree.Binding | tree.Unpacking | tree.Require]()
        while (keyword := self._take("let", "require", "if")) and keyword.kind != "if":
            steps += self._listed(self._local) if keyword.kind == "let" else [self._requirement(keyword)]
            self._need("in")
        body = self._conditional(keyword) if keyword else self._anonymous()
        return tree.Steps(self._whole(steps[0].span), tuple(steps), body) if steps else body

    def _local(self) -> tree.Binding | tree.Unpacking:
        """(NAME [parameters | "[" indices "]"] | "{" names "}" | "[" names "]") "≔" expression"""
        if (first := self._need("NAME", "{", "[")).kind != "NAME":
            names, value = self._listed(self._name, "}" if first.kind == "{" else "]"), self._after("≔")
            return tree.Unpacking(self._whole(first), tuple(each.name for each in names), value, first.kind == "{")
        span, name = self._name(first)
        if self._take("("):
            declaration = tree.Declaration(span, name, self._listed(self._parameter, ")", True), self._after("≔"))
            return tree.Binding(span, name, declaration)
        if self._take("["):
            indices, _, body = self._listed(self._index), self._need("]"), self._after("≔")
            return tree.Binding(span, name, tree.Comprehension(self._whole(span), body, indices, name=name))
        return tree.Binding(span, name, self._after("≔"))

    def _requirement(self, keyword: Token) -> tree.Require:
        """ "require" expression ["else" ["warn"] STRING]"""
        condition, span, warns, parts = self._expression(), self._whole(keyword), None, []
        if self._take("else"):
            warns, parts = self._take("warn"), _PLACEHOLDER.split(_text(self._need("STRING")))
            parts[1::2] = [unicodedata.normalize("NFKC", part) for part in parts[1::2]]
        return tree.Require(span, condition, tuple(parts), warns is not None)

    def _conditional(self, keyword: Token) -> tree.If:
        parts = self._expression(), self._after("then"), self._after("else")
        return tree.If(self._whole(keyword), *parts)

    def _anonymous(self) -> tree.Expression:
        """(NAME | "(" NAME ("," NAME)* ")") "↦" expression | formula"""
        if (first := self.tokens[self.position]).kind != "(" and not self._sees("NAME", "↦"):
            return self._formula()
        names = (self._listed(self._expression), self._need(")"))[0] if self._take("(") else [self._name()]
        if not (self._need if names[1:] else self._take)("↦"):
            return self._formula(0, self._power(names[0]._replace(span=self._whole(names[0].span, first))))
        if other := next((each for each in names if not isinstance(each, tree.Name)), None):
            raise CompileError("only the names of parameters stand before ↦", other.span)
        body, span = self._expression(), self._whole(names[0].span, first)
        parameters = tuple(tree.Parameter(*cast(tree.Name, name), None, None) for name in names)
        return tree.Declaration(span, tree.ANONYMOUS, parameters, body)

    def _formula(self, lowest: int = 0, left: tree.Expression | None = None) -> tree.Expression:
        """Parses operands and operators, down to those of the lowest level. The first operand may have been read."""
        if not left:
            sign = self._take("¬") if lowest <= _NEGATION else None
            left = self._prefix(sign, self._formula(_NEGATION)) if sign else self._unary()
        while (level := _LEVELS.get(self.tokens[self.position].kind, -1)) >= lowest:
            operands, signs, operators = [left], [], []
            while _LEVELS.get(kind := self.tokens[self.position].kind) == level:
                signs.append(self._need(kind))
                operands.append(self._formula(level + 1))
                operators.append(tree.Operator(self._whole(signs[-1], left.span), cast(tree.Symbol, kind)))
            if level == _COMPARISON and signs[1:] and any(sign.kind == "∼" for sign in signs):
                fix = "put each in parentheses, as in (a ∼ d) + (b ∼ e)"
                raise CompileError(
                    f"∼ binds as loosely as a comparison, and does not chain; {fix}", self._span(signs[1])
                )
            left = tree.Chain(self._whole(left.span), tuple(operands), tuple(operators))
        self.tried += "+", "·"
        return left

    def _prefix(self, sign: Token, operand: tree.Expression) -> tree.Expression:
        return tree.Prefix(self._whole(sign), cast(tree.Symbol, sign.kind), operand)

    def _unary(self) -> tree.Expression:
        """ "−" unary | "∂" power "/" "∂" NAME | power"""
        if not (sign := self._take("−", "∂")):
            return self._power(self._atom())
        if sign.kind == "−":
            return self._prefix(sign, self._unary())
        of, _, _, by = self._power(self._atom()), self._need("/"), self._need("∂"), self._name()
        return tree.Derivative(self._whole(sign), of, by)

    def _power(self, value: tree.Expression) -> tree.Expression:
        """atom ("(" arguments ")" | "[" subscripts "]" | "." NAME | "²" | "³")* ["^" unary]"""
        while token := self._take("(", "[", ".", "²", "³", "^"):
            if token.kind == "(":
                arguments = self._items(self._argument, ")")
                value = tree.Call(self._whole(value.span), value, arguments)
            elif token.kind == "[":
                subscripts, _ = self._listed(self._subscript), self._need("]")
                value = tree.Subscripted(self._whole(token, value.span), value, subscripts)
            elif token.kind == ".":
                span, name = self._name()
                value = tree.FieldAccess(self._whole(span, value.span), value, name)
            else:
                exponent = (
                    self._unary() if token.kind == "^" else tree.Number(self._span(token), 2 + (token.kind == "³"))
                )
                operator = tree.Operator(self._whole(token, value.span), "^")
                value = tree.Chain(self._whole(value.span), (value, exponent), (operator,))
                if token.kind == "^":
                    break
        return value

    def _argument(self) -> tree.Expression | tree.Binding:
        return tree.Binding(*self._name(), self._after("≔")) if self._sees("NAME", "≔") else self._expression()

    def _subscript(self) -> tree.Expression | tree.Slice:
        """expression | [expression] ":" [expression]"""
        start = None
        if not (colon := self._take(":")):
            start = self._expression()
            if not (colon := self._take(":")):
                return start
        self.tried += ",", "]"
        is_open = self.tokens[self.position].kind in (",", "]")
        return tree.Slice(self._span(colon), start, None if is_open else self._expression())

    def _items(self, item: Callable[[], _Item], closer: str) -> tuple[_Item | tree.Comprehension, ...]:
        """(item ("," item)* | expression "for" indices ["if" formula]), and then the closer"""
        if self._take(closer):
            return ()
        first = item()
        if not isinstance(first, tree.Binding) and self._take("for"):
            body, indices = cast(tree.Expression, first), self._listed(self._index)
            condition, span = self._formula() if self._take("if") else None, self._whole(body.span)
            self._need(closer)
            return (tree.Comprehension(span, body, indices, condition),)
        return (first, *self._listed(item, closer, True)) if self._need(",", closer).kind == "," else (first,)

    def _index(self) -> tree.Iteration:
        return tree.Iteration(*self._name(), self._formula() if self._take("in") else None)

    def _atom(self) -> tree.Expression:
        token = self._need("NAME", "NUMBER", "∞", "STRING", "(", "[", "{")
        match token.kind:
            case "NAME":
                return self._name(token)
            case "NUMBER" | "∞":
                return tree.Number(
                    self._span(token), math.inf if token.kind == "∞" else float(token.text.replace("−", "-"))
                )
            case "STRING":
                return tree.Text(self._span(token), _text(token))
            case "(":
                inner, _ = self._expression(), self._need(")")
                return inner._replace(span=self._whole(inner.span, token))
            case "[":
                rows = self._items(self._expression, "]")
                # A comprehension in brackets of its own starts after the one that opens here.
                if rows and isinstance(rows[0], tree.Comprehension) and rows[0].span.start == rows[0].body.span.start:
                    return rows[0]._replace(span=self._whole(token))
                return tree.TensorLiteral(self._whole(token), rows)
        return self._record(token)

    def _record(self, brace: Token) -> tree.RecordLiteral:
        """ "{" [power "with"] (NAME ["≔" expression]) ("," NAME ["≔" expression])* "}" """
        is_plain = self.tokens[self.position].kind == "}" or any(self._sees("NAME", kind) for kind in "≔,}")
        self.tried.append("}")
        base = None if is_plain else self._power(self._atom())
        if base:
            self.tried += ("≔", ",", "}") if isinstance(base, tree.Name) else ()
            self._need("with")
        fields = self._listed(self._member, "}", is_plain)
        return notes.record_literal(self._whole(brace), fields, base)

    def _member(self) -> tree.Binding:
        name = self._name()
        return tree.Binding(*name, self._expression() if self._take("≔") else name)


def _text(token: Token) -> str:
    return re.sub(r'\\(["\\])', r"\1", token.text[1:-1])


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
