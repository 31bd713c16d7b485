"""Checks every name and argument count in a module, before anything is called."""

from __future__ import annotations

import dataclasses
import functools
import graphlib
import hashlib
from collections.abc import Iterable, Sequence

from hilbert import limits, locks
from hilbert.errors import CircleError, CompileError, Site, Source, Span, suggestion
from hilbert.frontend.modules import on_demand
from hilbert.frontend.modules.finding import WORKINGS, Bundle
from hilbert.frontend.modules.scope import WHY_NOT_FINITE, Callee, Definition, Module, check_arity
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse
from hilbert.ir.primitives.contraction import read_subscripts
from hilbert.ir.primitives.contraction.subscripts import Semiring

# This maps each local name to its definition, or to None if it stands for anything else.
_Locals = dict[str, Callee | float | None]
# This lists the definitions around an expression, from the outermost, and has None for each comprehension.
_Around = tuple[Definition | None, ...]


def link(bundle: Bundle, mistakes: list[CompileError] | None = None) -> Module:
    """Links the bundle and gives its last module. It raises the first mistake, unless given a list to collect them."""
    modules: list[Module] = []
    for name, source, opens, is_shipped in bundle:
        direct = tuple(modules[position] for position in opens)
        module, found = _link_one(name, source, direct, is_shipped, mistakes is not None)
        modules.append(module)
        if mistakes is not None:
            mistakes += found
    return modules[-1]


# There is room for the whole prelude, both on demand and checked, beside the user's own modules.
@functools.lru_cache(maxsize=256)
def _link_one(
    name: str, source: Source, direct: tuple[Module, ...], is_shipped: bool, thorough: bool
) -> tuple[Module, list[CompileError]]:
    """Links one module, and gives it as others see it. A shipped module does not pass on the workings that it opens."""
    text = ascii((name, source, is_shipped, [each.digest for each in direct]))
    module = Module(name, _reached(direct), is_shipped=is_shipped, digest=hashlib.sha256(text.encode()).hexdigest())
    mistakes = []
    if is_shipped and not thorough:
        module.definitions = {each.name: Definition(each, module) for each in on_demand.declarations(source)}
    else:
        mistakes = define(module, parse(source).declarations, thorough)
    if not is_shipped or name.startswith(WORKINGS):
        return module, mistakes
    public = _reached(each for each in direct if not each.name.startswith(WORKINGS))
    return dataclasses.replace(module, opened=public), mistakes


def _reached(direct: Iterable[Module]) -> tuple[Module, ...]:
    return tuple(dict.fromkeys(each for module in direct for each in (*module.opened, module)))


def define(module: Module, declarations: Sequence[tree.Declaration], thorough: bool = False) -> list[CompileError]:
    """Checks the declarations and adds them to the module. The first mistake is raised, unless `thorough`."""
    checker, definitions = _Checker(module, thorough), [Definition(each, module) for each in declarations]
    checker.unique(declarations, "is defined twice")
    module.definitions = {**module.definitions, **{each.name: each for each in definitions}}
    with locks.deeper_recursion():
        for definition in definitions:
            checker.definition(definition, {}, (), 0)
    try:
        graphlib.TopologicalSorter(checker.calls).prepare()
    except graphlib.CycleError as cycle:
        circle = cycle.args[1][::-1]
        checker.report(circle_error([each.name for each in circle], circle[0].declaration.span))
    return checker.mistakes


def circle_error(names: Sequence[str], where: Site | Span | None) -> CircleError:
    path = " → ".join(names if len(names) < 12 else [*names[:5], "…", *names[-5:]])
    fix = "only a definition that names itself becomes a loop"
    return CircleError(f"definitions call each other in a circle: {path}; {fix}", where)


class _Checker:
    def __init__(self, module: Module, thorough: bool) -> None:
        self._module, self._thorough = module, thorough
        self.mistakes: list[CompileError] = []
        self.calls: dict[Definition | None, list[Definition]] = {}

    def report(self, mistake: CompileError) -> None:
        if not self._thorough:
            raise mistake from None
        self.mistakes.append(mistake)

    def unique(
        self, named: Iterable[tree.Declaration | tree.Parameter | tree.Binding | tree.Iteration], problem: str
    ) -> None:
        seen = set()
        for each in named:
            if each.name in seen:
                self.report(CompileError(f"{each.name} {problem}", each.span))
            seen.add(each.name)

    def definition(self, definition: Definition, outer: _Locals, around: _Around, depth: int) -> None:
        parameters, around = definition.parameters, (*around, definition)
        self.calls.setdefault(around[0], [])
        self.unique(parameters, f"names two parameters of {definition.name}")
        sizes = [size for each in parameters for size in each.names[1:]]
        locals_ = outer | dict.fromkeys([*sizes, *(each.name for each in parameters if each.default is None)])
        for parameter in parameters:
            if parameter.name in sizes:
                self.report(CompileError(f"{parameter.name} names both a parameter and a size", parameter.span))
            if parameter.default is not None:
                self._visit(parameter.default, locals_, around, depth)
                locals_[parameter.name] = None
        self._visit(definition.declaration.body, locals_, around, depth)

    def _visit(
        self, expression: tree.Expression, locals_: _Locals, around: _Around, depth: int
    ) -> Callee | float | None:
        """Checks an expression, and gives what it refers to, if that is known before the call."""
        parts, inner = tree.children(expression), depth + 1
        try:
            if depth > limits.EXPRESSION_NESTING:
                limit = limits.EXPRESSION_NESTING
                raise CompileError(f"this is nested more than {limit} deep; name parts of it with let", expression.span)
            match expression:
                case tree.Name() | tree.FieldAccess() if tree.dotted(expression):
                    return self._meaning(expression, locals_, around[0])
                case tree.Text():
                    raise CompileError(
                        "text stands only first in a contraction, or after a require's else", expression.span
                    )
                case tree.Call():
                    parts = self._call(expression, locals_, around, inner)
                case tree.Steps():
                    locals_, parts = self._steps(expression, dict(locals_), around, inner), [expression.body]
                case tree.Declaration():
                    local = Definition(expression, self._module)
                    self.definition(local, locals_ | {local.name: local}, around, inner)
                    return local
                case tree.Comprehension(indices=indices):
                    self.unique(indices, "names two indices here")
                    for bound, part in tree.scoped(expression):
                        within = (*around, None) if bound else around
                        self._visit(part, locals_ | dict.fromkeys(bound), within, depth + len(indices))
                    return None
                case tree.Derivative(by=by) if by.name not in locals_:
                    hint = suggestion(by.name, locals_)
                    raise CompileError(f"∂ needs a parameter or a local name, but {by.name} is neither{hint}", by.span)
                case tree.RecordLiteral(_, fields):
                    self.unique(fields, "names two fields of this record")
        except CompileError as mistake:
            self.report(mistake)
            return None
        for part in parts:
            self._visit(part, locals_, around, inner)
        return None

    def _meaning(self, name: tree.Expression, locals_: _Locals, user: Definition | None) -> Callee | float | None:
        if (words := tree.dotted(name))[0] in locals_:
            return locals_[words[0]] if len(words) == 1 else None
        while isinstance(name, tree.FieldAccess):
            name = name.target
        found, used = self._module.resolve(words, locals_, name.span)
        if isinstance(found, Definition) and found.is_constant:
            if found is user:
                raise CompileError(f"the constant {found.name} is defined by itself", name.span)
            self.calls[user].append(found)
        return found if used == len(words) else None

    def _call(self, call: tree.Call, locals_: _Locals, around: _Around, depth: int) -> list[tree.Expression]:
        """Checks a call against its callee, and gives the arguments that remain to be checked."""
        reported, callee = len(self.mistakes), self._visit(call.callee, locals_, around, depth)
        try:
            if isinstance(callee, float) or (isinstance(callee, Definition) and callee.is_constant):
                problem = f"{'.'.join(tree.dotted(call.callee))} is a constant, so it takes no arguments"
                raise CompileError(f"{problem}; a product is written with ·", call.span)
            if isinstance(callee, Semiring):
                if not call.arguments or not isinstance(call.arguments[0], tree.Text) or any(call.keywords):
                    raise CompileError(f'write the subscripts first, as in {callee.name}("ij,j->i", m, v)', call.span)
                read_subscripts(callee, call.arguments[0].value, len(call.arguments) - 1, call.arguments[0].span)
            elif isinstance(callee, Definition):
                callee.match(call.keywords, call.span)
                if callee not in around:
                    self.calls[around[0]].append(callee)
                elif around[-1] is not callee:
                    place = "another definition" if around[-1] else "a comprehension"
                    fix = "write the recurrence as a table, as in let f[n in range(N)] ≔ …"
                    raise CompileError(f"{callee.name} cannot call itself from inside {place}; {fix}", call.span)
            elif callee is not None:
                check_arity(callee, call.keywords, call.span)
        except CompileError as mistake:
            self.report(mistake)
        if len(self.mistakes) > reported:
            return [each for each in call.values if not isinstance(each, tree.Text)]
        return call.values[isinstance(callee, Semiring) or callee is WHY_NOT_FINITE :]

    def _steps(self, steps: tree.Steps, locals_: _Locals, around: _Around, depth: int) -> _Locals:
        for step in steps.steps:
            meaning = self._visit(step.value, locals_, around, depth)
            locals_ |= dict.fromkeys(step.names, meaning if isinstance(step.value, tree.Declaration) else None)
            if len(set(step.names)) < len(step.names):
                self.report(CompileError("a name stands twice in this pattern", step.span))
            for name in step.message[1::2] if isinstance(step, tree.Require) else ():
                if "." not in name and name not in locals_ and self._module.lookup(name, step.span) is None:
                    problem = f"the message prints {{{name}}}, but {name} is not defined{suggestion(name, locals_)}"
                    self.report(CompileError(problem, step.span))
        return locals_
