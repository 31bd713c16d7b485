"""Checks every name and argument count in a module, before anything is called."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import graphlib
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hilbert import limits
from hilbert.errors import CircleError, CompileError, Site, Source, Span, suggestion
from hilbert.frontend.modules import on_demand
from hilbert.frontend.modules.finding import WORKINGS, Bundle
from hilbert.frontend.modules.scope import BUILTINS, WHY_NOT_FINITE, Callee, Definition, Module, check_arity
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse
from hilbert.ir.primitives.contraction import read_subscripts
from hilbert.ir.primitives.contraction.subscripts import Semiring

# A local name stands for a parameter or a local definition, or for None if it is neither.
_Meaning = tree.Parameter | Definition | None
_Locals = Mapping[str, _Meaning]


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
        module.definitions = on_demand.Definitions(source, functools.partial(Definition, module=module))
        module.complete = functools.cache(lambda each: _Checker(module, False).check_one(each))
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
    checker = _Checker(module, thorough)
    checker.check(declarations)
    return checker.mistakes


def circle_error(names: Sequence[str], where: Site | Span | None) -> CircleError:
    path = " → ".join(names if len(names) < 12 else [*names[:5], "…", *names[-5:]])
    fix = "only a definition that names itself becomes a loop"
    return CircleError(f"definitions call each other in a circle: {path}; {fix}", where)


class _Checker:
    def __init__(self, module: Module, thorough: bool) -> None:
        self.module, self._thorough = module, thorough
        self.mistakes: list[CompileError] = []
        self._calls: dict[Definition, dict[Definition, None]] = {}
        # These are the definitions and comprehensions around the current expression.
        self._enclosing: list[Definition | str] = []

    def check(self, declarations: Sequence[tree.Declaration]) -> None:
        self._unique(declarations, "is defined twice")
        definitions = [Definition(declaration, self.module) for declaration in declarations]
        self.module.definitions = {**self.module.definitions, **{each.name: each for each in definitions}}
        for definition in definitions:
            self.check_one(definition)
        try:
            graphlib.TopologicalSorter(self._calls).prepare()
        except graphlib.CycleError as cycle:
            circle = cycle.args[1][::-1]
            self._report(circle_error([each.name for each in circle], circle[0].declaration.span))

    def check_one(self, definition: Definition) -> None:
        self._current, self._calls[definition] = definition, {}
        with self._within(definition):
            self._definition(definition, {}, 0)

    def _report(self, mistake: CompileError) -> None:
        if not self._thorough:
            raise mistake from None
        self.mistakes.append(mistake)

    def _unique(
        self, named: Iterable[tree.Declaration | tree.Parameter | tree.Binding | tree.Iteration], problem: str
    ) -> None:
        seen = set()
        for each in named:
            if each.name in seen:
                self._report(CompileError(f"{each.name} {problem}", each.span))
            seen.add(each.name)

    def _definition(self, definition: Definition, around: _Locals, depth: int) -> None:
        self._unique(definition.parameters, f"names two parameters of {definition.name}")
        sizes = [size for parameter in definition.parameters for size in parameter.names[1:]]
        locals_: dict[str, _Meaning] = {**around, **dict.fromkeys(sizes)}
        locals_ |= {parameter.name: parameter for parameter in definition.parameters if parameter.default is None}
        for parameter in definition.parameters:
            if parameter.name in sizes:
                self._report(CompileError(f"{parameter.name} names both a parameter and a size", parameter.span))
            if parameter.default is not None:
                self._visit(parameter.default, locals_, depth)
                locals_[parameter.name] = parameter
        self._visit(definition.declaration.body, locals_, depth)

    @contextlib.contextmanager
    def _within(self, construct: Definition | str) -> Iterator[None]:
        self._enclosing.append(construct)
        yield
        self._enclosing.pop()

    def _visit(self, expression: tree.Expression, locals_: _Locals, depth: int) -> None:
        try:
            if depth > limits.EXPRESSION_NESTING:
                limit = limits.EXPRESSION_NESTING
                raise CompileError(f"this is nested more than {limit} deep; name parts of it with let", expression.span)
            parts = self._examine(expression, locals_, depth)
        except CompileError as mistake:
            return self._report(mistake)
        for part in parts:
            self._visit(part, locals_, depth + 1)

    def _examine(self, expression: tree.Expression, locals_: _Locals, depth: int) -> Sequence[tree.Expression]:
        """Checks the expression itself, and gives the parts that remain to be checked."""
        match expression:
            case tree.Name() | tree.FieldAccess() if tree.dotted(expression):
                self._meaning(expression, locals_)
                return ()
            case tree.Text():
                raise CompileError(
                    "text stands only first in a contraction, or after a require's else", expression.span
                )
            case tree.Call():
                try:
                    self._call(expression, locals_)
                except CompileError as mistake:
                    self._report(mistake)
                    return [argument for argument in expression.values if not isinstance(argument, tree.Text)]
                callee = self._meaning(expression.callee, locals_)
                starts_with_text = isinstance(callee, Semiring) or callee is WHY_NOT_FINITE
                return [expression.callee, *expression.values[starts_with_text:]]
            case tree.Steps():
                self._steps(expression, dict(locals_), depth + 1)
                return ()
            case tree.LocalDefinition():
                self._local_definition(expression, locals_, depth + 1)
                return ()
            case tree.Comprehension() | tree.Recurrence():
                self._iterated(expression, dict(locals_), depth + 1)
                return ()
            case tree.Derivative(by=by):
                if by.name not in locals_:
                    hint = suggestion(by.name, locals_)
                    raise CompileError(f"∂ needs a parameter or a local name, but {by.name} is neither{hint}", by.span)
                self._current.varying.add(by.name)
            case tree.RecordLiteral(_, fields):
                self._unique(fields, "names two fields of this record")
        return tree.children(expression)

    def _meaning(self, expression: tree.Expression, locals_: _Locals) -> Callee | float | None:
        """Gives what a name refers to, if that is known before the call."""
        words = tree.dotted(expression)
        if not words or words[0] in locals_:
            local = locals_[words[0]] if len(words) == 1 else None
            return local if isinstance(local, Definition) else None
        is_shipped = isinstance(self.module.definitions, on_demand.Definitions)
        if is_shipped and words[0] != self._current.name and words[0] not in BUILTINS:
            # A shipped module is sound, and to look a name up would parse a definition that may never be reached.
            return None
        while isinstance(expression, tree.FieldAccess):
            expression = expression.target
        found, used = self.module.resolve(words, locals_, expression.span)
        if isinstance(found, Definition) and found.is_constant:
            if found is self._current:
                raise CompileError(f"the constant {found.name} is defined by itself", expression.span)
            self._calls[self._current][found] = None
        return found if used == len(words) else None

    def _call(self, call: tree.Call, locals_: _Locals) -> None:
        callee, keywords = self._meaning(call.callee, locals_), call.keywords
        if isinstance(callee, float) or (isinstance(callee, Definition) and callee.is_constant):
            name = ".".join(tree.dotted(call.callee))
            raise CompileError(
                f"{name} is a constant, so it takes no arguments; a product is written with ·", call.span
            )
        if isinstance(callee, Semiring):
            if not call.arguments or not isinstance(call.arguments[0], tree.Text) or any(keywords):
                raise CompileError(f'write the subscripts first, as in {callee.name}("ij,j->i", m, v)', call.span)
            read_subscripts(callee, call.arguments[0].value, len(keywords) - 1, call.arguments[0].span)
        elif isinstance(callee, Definition):
            given = dict(zip(callee.match(keywords, call.span), call.values, strict=True))
            if callee in self._enclosing:
                self._self_call(callee, given, locals_, call.span)
            else:
                self._calls[self._current][callee] = None
        elif callee is not None:
            check_arity(callee, keywords, call.span)

    def _self_call(self, callee: Definition, given: Mapping[str, tree.Expression], locals_: _Locals, at: Span) -> None:
        if (inner := self._enclosing[-1]) is not callee:
            place = inner if isinstance(inner, str) else "another definition"
            fix = "write the recurrence as a table, as in let f[n in range(N)] ≔ …"
            raise CompileError(f"{callee.name} cannot call itself from inside {place}; {fix}", at)
        callee.changing = (callee.changing or set()) | {
            each.name
            for each in callee.parameters
            if not isinstance(passed := given.get(each.name), tree.Name) or locals_.get(passed.name) is not each
        }

    def _local_definition(self, local: tree.LocalDefinition, locals_: _Locals, depth: int) -> None:
        definition = Definition(local.declaration, self.module, varying=self._current.varying)
        self.module.local_definitions[local.span] = definition
        with self._within(definition):
            self._definition(definition, {**locals_, definition.name: definition}, depth)

    def _iterated(self, form: tree.Comprehension | tree.Recurrence, locals_: dict[str, _Meaning], depth: int) -> None:
        self._unique(form.indices, "names two indices here")
        for bound, part in tree.scoped(form):
            locals_ |= dict.fromkeys(bound)
            with self._within("a comprehension") if bound else contextlib.nullcontext():
                self._visit(part, locals_, depth + len(form.indices) - 1)

    def _steps(self, steps: tree.Steps, locals_: dict[str, _Meaning], depth: int) -> None:
        for step in steps.steps:
            self._visit(step.value, locals_, depth)
            is_definition = isinstance(step.value, tree.LocalDefinition)
            known = self.module.local_definitions.get(step.value.span) if is_definition else None
            locals_ |= dict.fromkeys(step.names, known)
            if len(set(step.names)) < len(step.names):
                self._report(CompileError("a name stands twice in this pattern", step.span))
            for name in step.message[1::2] if isinstance(step, tree.Require) else ():
                if "." not in name and name not in locals_ and self.module.lookup(name, step.span) is None:
                    problem = f"the message prints {{{name}}}, but {name} is not defined{suggestion(name, locals_)}"
                    self._report(CompileError(problem, step.span))
        self._visit(steps.body, locals_, depth)
