"""Defines modules and definitions, and resolves what a name means in a file."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from hilbert.errors import CompileError, Site, Span, counted, suggestion
from hilbert.frontend.modules.on_demand import Unread
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse
from hilbert.ir.primitives import PRIMITIVES, Entrywise, Structured
from hilbert.ir.primitives.contraction.subscripts import SEMIRINGS, Semiring


class Definition:
    """Holds a declaration, and works out what lowering needs to know of its body when that is first asked."""

    def __init__(self, written: tree.Declaration | Unread, module: Module, outermost: Definition | None = None) -> None:
        self._written, self.name, self.module, self.outermost = written, written.name, module, outermost or self

    @property
    def declaration(self) -> tree.Declaration:
        if isinstance(written := self._written, Unread):
            written = self._written = parse(written.source, written.start, written.stop).declarations[0]
        return written

    @property
    def parameters(self) -> tuple[tree.Parameter, ...]:
        return self.declaration.parameters or ()

    @property
    def is_constant(self) -> bool:
        return self.declaration.parameters is None

    @cached_property
    def parts(self) -> list[tree.Expression]:
        return tree.expressions(self.declaration)

    @cached_property
    def inner(self) -> dict[Span, Definition]:
        """Gives the local definitions, by their places."""
        return {
            each.span: Definition(each, self.module, self) for each in self.parts if isinstance(each, tree.Declaration)
        }

    @cached_property
    def varying(self) -> set[str]:
        """Gives the names that a ∂ differentiates by."""
        return {each.by.name for each in self.parts if isinstance(each, tree.Derivative)}

    @cached_property
    def self_calls(self) -> list[tree.Call]:
        calls = [each for each in self.parts if isinstance(each, tree.Call) and tree.dotted(each.callee) == [self.name]]
        is_hidden = any(self.name in each.names for each in self.parameters)
        return [call for call in calls if not is_hidden and call.callee in self._uses.get(self.name, ())]

    def calls_itself_in(self, part: tree.Expression) -> bool:
        return any(part.span.start <= call.span.offset < part.span.end for call in self.self_calls)

    @cached_property
    def changing(self) -> list[str]:
        """Lists the parameters that some self-call does not pass on as they are."""
        passed = [dict(zip(self.match(call.keywords, call.span), call.values, strict=True)) for call in self.self_calls]
        names = [each.name for each in self.parameters]
        return [name for name in names if any(given.get(name) not in self._uses.get(name, ()) for given in passed)]

    @cached_property
    def _uses(self) -> dict[str, list[tree.Name]]:
        return tree.free_names(self.declaration.body)

    def match(self, keywords: Sequence[str | None], where: Site | Span | None) -> list[str]:
        """Lists the parameter that each argument goes to. `keywords` has None for an argument without a name."""
        names = [parameter.name for parameter in self.parameters]
        matched: dict[str, None] = {}
        for position, keyword in enumerate(keywords):
            if keyword is None and any(keywords[position - 1 : position]):
                raise CompileError("an argument without a name cannot follow a named one", where)
            if keyword is None and position >= len(names):
                takes = f"takes {counted(len(names), 'argument')} ({', '.join(names)})"
                raise CompileError(f"{self.name} {takes}, but is given {len(keywords)}", where)
            if keyword is not None and keyword not in names:
                hint = suggestion(keyword, names) or f"; it has {', '.join(names) or 'none'}"
                raise CompileError(f"{self.name} has no parameter {keyword}{hint}", where)
            if keyword in matched:
                raise CompileError(f"{self.name} is given {keyword} twice", where)
            matched[keyword or names[position]] = None
        if missing := [each.name for each in self.parameters if each.name not in matched and each.is_required]:
            raise CompileError(f"{self.name}({', '.join(names)}) is not given {', '.join(missing)}", where)
        return list(matched)


class Intrinsic(NamedTuple):
    """Names a built-in that takes or gives more than tensors, and so is not a primitive. Lowering implements it."""

    name: str
    # These are the fewest and the most arguments that it takes.
    arity: tuple[int, float]


GIVEN = Intrinsic("given", (1, 1))
FOR_ALL_SIZES = Intrinsic("forAllSizes", (1, 1))
WHY_NOT_FINITE = Intrinsic("whyNotFinite", (2, 2))
INTRINSICS = (
    GIVEN,
    Intrinsic("flatten", (1, 1)),
    Intrinsic("unflatten", (2, 2)),
    Intrinsic("filledIn", (3, 3)),
    Intrinsic("fieldwise", (2, math.inf)),
    Intrinsic("entryNames", (2, 2)),
    Intrinsic("landmarks", (2, 2)),
    Intrinsic("min", (2, math.inf)),
    Intrinsic("max", (2, math.inf)),
    Intrinsic("range", (1, 2)),
    Intrinsic("put", (3, math.inf)),
    Intrinsic("orElse", (2, 2)),
    Intrinsic("shortcut", (2, 2)),
    WHY_NOT_FINITE,
    FOR_ALL_SIZES,
    Intrinsic("_isHot", (0, 0)),
    Intrinsic("_observations", (1, 2)),
    Intrinsic("progress", (2, 2)),
    Intrinsic("withDerivative", (2, 2)),
    Intrinsic("differential", (1, 1)),
)

Builtin: TypeAlias = Entrywise | Structured | Semiring | Intrinsic
Callee: TypeAlias = Definition | Builtin

BUILTINS: dict[str, Builtin | float] = {
    **dict.fromkeys(("pi", "π"), math.pi),
    "inf": math.inf,
    **SEMIRINGS,
    **{name: each for name, each in PRIMITIVES.items() if (each.public if isinstance(each, Entrywise) else each.rule)},
    **{each.name: each for each in INTRINSICS},
}


def check_arity(
    builtin: Entrywise | Structured | Intrinsic, keywords: Sequence[str | None], where: Site | Span | None
) -> None:
    least, most = (builtin.arity, builtin.arity) if isinstance(builtin, Entrywise) else builtin.arity
    if any(keywords):
        raise CompileError(f"{builtin.name} takes its arguments in order, without names", where)
    if not least <= len(keywords) <= most:
        takes = counted(least, "argument") + (" or more" if most > least + 1 else f" or {most}" if most > least else "")
        hint = f"; for one tensor, there is {builtin.name}imum" if builtin.name in ("max", "min") else ""
        raise CompileError(f"{builtin.name} takes {takes}, but is given {len(keywords)}{hint}", where)


@dataclass(eq=False, repr=False)
class Module:
    name: str
    # This holds every module that it opens, directly or not.
    opened: tuple[Module, ...]
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    is_shipped: bool = False
    # This is a hash of its text and of all that it opens. It is empty if those are not known.
    digest: str = ""

    def lookup(self, name: str, where: Span | None = None) -> Callee | float | None:
        if name in self.definitions:
            return self.definitions[name]
        offers = [] if name.startswith("_") else [module for module in self.opened if name in module.definitions]
        if len(offers) > 1:
            # A user's module wins, so the prelude can gain a name without breaking a program that already has it.
            offers = [module for module in offers if not module.is_shipped] or offers
        if len(offers) > 1:
            choices = " or ".join(f"{module.name}.{name}" for module in offers)
            raise CompileError(f"{name} is defined by more than one opened module; write {choices}", where)
        return offers[0].definitions[name] if offers else BUILTINS.get(name)

    def resolve(self, words: Sequence[str], locals_: Iterable[str], where: Span) -> tuple[Callee | float, int]:
        """Gives what the start of `a.b.c` refers to, where `a` is not local, and how many of the words name it."""
        found = self.lookup(words[0], where)
        if found is not None and (len(words) == 1 or (isinstance(found, Definition) and found.is_constant)):
            return found, 1
        for count in range(len(words) - 1, 0, -1):
            qualifier, name = ".".join(words[:count]), words[count]
            modules = [module for module in self.opened if f".{module.name}".endswith(f".{qualifier}")]
            modules = [module for module in modules if module.name == qualifier] or modules
            if len(modules) > 1:
                raise CompileError(f"{qualifier} could be {' or '.join(module.name for module in modules)}", where)
            if modules and not name.startswith("_") and isinstance(own := modules[0].lookup(name, where), Definition):
                return own, count + 1
            if modules:
                raise CompileError(
                    modules[0].absence([name], f"{qualifier} has no {name}", modules[0].visible(), where), where
                )
        if found is not None:
            return found, 1
        known = [*locals_, *self.visible(), *BUILTINS]
        raise CompileError(self.absence(words, f"{words[0]} is not defined", known, where), where)

    def public(self) -> list[str]:
        return [name for name in self.definitions if not name.startswith("_")]

    def visible(self) -> list[str]:
        return [*self.definitions, *(name for module in self.opened for name in module.public())]

    def absence(self, words: Sequence[str], message: str, known: Collection[str], where: Span) -> str:
        # Few programs have a mistake, and the others need not wait for this import.
        from hilbert.frontend.modules.hints import hint

        if owner := next((module for module in (self, *self.opened) if words[0] in module.definitions), None):
            return f"{words[0]} is private to {owner.name}" if words[0].startswith("_") else message
        return message + hint(words, known, where.source.text.startswith("(", where.end))
