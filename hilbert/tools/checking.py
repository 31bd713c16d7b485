"""Finds every mistake in a file that can be found without data, and none that only follows from another."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hilbert.errors import CompileError, ContextError, HilbertError, Source
from hilbert.frontend.modules.finding import Folder, bundle_of_target, bundle_of_text, read_source
from hilbert.frontend.modules.linking import define, link
from hilbert.frontend.modules.scope import BUILTINS, Module
from hilbert.frontend.syntax import tree
from hilbert.tools.inference import Inference
from hilbert.tools.recovery import recover
from hilbert.tools.stated_shapes import lower_stated
from hilbert.tools.trees import names_read, owners

_OPENINGS = "<open>"


class Findings(NamedTuple):
    errors: list[HilbertError]
    # These point to code that works only when sizes with different names happen to be equal.
    warnings: list[HilbertError]


def check(target: str, path: Sequence[Folder] = ()) -> Findings:
    """Checks a target, which is a file or the name of a module."""
    try:
        source = _source_of(target, path)
    except HilbertError as mistake:
        return Findings([mistake], [])
    return check_source(source, [Path(source.file).parent, *path])


def _source_of(target: str, path: Sequence[Folder]) -> Source:
    if target.lower().endswith(".hb") or not all(map(str.isidentifier, target.split("."))):
        return read_source(Path(target).expanduser())
    try:
        return bundle_of_target(target, path)[-1].source
    except CompileError as mistake:
        if not mistake.places:
            raise
        return read_source(Path(mistake.places[0].file))


def check_source(source: Source, path: Sequence[Folder] = ()) -> Findings:
    survey = Survey(source, path)
    return survey.findings(map(survey.examine, survey.sound))


class Survey:
    """Checks a file's syntax and names, which is quick. Each sound definition can then be examined by itself."""

    def __init__(self, source: Source, path: Sequence[Folder] = ()) -> None:
        file, mistakes, unsure, lost_opening, _ = recover(source)
        unopened, elsewhere = list[CompileError](), list[CompileError]()
        module = Module(Path(source.file).stem, opened_modules(file.openings, path, unopened, elsewhere))
        read = [names_read(declaration) for declaration in file.declarations]
        defined = {declaration.name for declaration in file.declarations}
        if unopened or lost_opening:
            unsure = unsure | (set().union(*read) - defined - {*module.visible(), *BUILTINS})
        declarations = [_assuming(each, names & unsure) for each, names in zip(file.declarations, read, strict=True)]
        misnamed = define(module, declarations, thorough=True)
        self._readers = defaultdict[str, set[str]](set)
        for declaration, names in zip(file.declarations, read, strict=True):
            for name in names - {declaration.name}:
                self._readers[name].add(declaration.name)
        unsound = self.with_readers({*unsure, *owners(misnamed, file.declarations)})
        self.source, self.file, self.module = source, file, module
        self.sound = [] if elsewhere else [name for name in module.definitions if name not in unsound]
        self._errors = [*mistakes, *unopened, *elsewhere, *misnamed]

    def with_readers(self, names: Iterable[str]) -> set[str]:
        """Gives these names, and those of the definitions that read them, directly or not."""
        pending = list(found := set(names))
        while pending:
            fresh = self._readers[pending.pop()] - found
            found |= fresh
            pending += fresh
        return found

    def is_helper(self, name: str) -> bool:
        definition = self.module.definitions[name]
        return not definition.declaration.is_entry and (bool(self._readers[name]) or definition.is_constant)

    def examine(self, name: str) -> Findings:
        """Finds what is wrong with a definition at any shape, and failing that, at the shapes that it states."""
        definition, inference = self.module.definitions[name], Inference()
        inference.examine(definition)
        if inference.mistakes:
            return Findings(list(inference.mistakes.values()), [])
        try:
            return Findings([], list(lower_stated(definition).doubts))
        except HilbertError as mistake:
            return Findings([] if isinstance(mistake, ContextError) and self.is_helper(name) else [mistake], [])

    def findings(self, examined: Iterable[Findings]) -> Findings:
        errors, warnings = list[HilbertError](self._errors), list[HilbertError]()
        for each in examined:
            errors += each.errors
            warnings += each.warnings
        return Findings(_distinct(errors, self.source.file), _distinct(warnings, self.source.file))


def opened_modules(
    openings: Sequence[tree.Opening], path: Sequence[Folder], unopened: list[CompileError], inside: list[CompileError]
) -> tuple[Module, ...]:
    """Gives the modules that can be opened. `unopened` collects why others cannot, `inside` the mistakes found."""
    lines = []
    with contextlib.suppress(CompileError):
        return link(
            bundle_of_text("".join(f"open {each.module}\n" for each in openings), path, _OPENINGS), inside
        ).opened
    for opening in openings:
        try:
            bundle_of_text(line := f"open {opening.module}\n", path, _OPENINGS)
            lines.append(line)
        except CompileError as mistake:
            is_here = not mistake.places or mistake.places[0].file == _OPENINGS
            unopened.append(CompileError(mistake.message, opening.span) if is_here else mistake)
    return link(bundle_of_text("".join(lines), path, _OPENINGS), inside).opened


def _assuming(declaration: tree.Declaration, names: Collection[str]) -> tree.Declaration:
    """Gives the declaration with these names bound locally, so that linking reports nothing about them."""
    if not names:
        return declaration
    span = declaration.span
    steps = tuple(tree.Binding(span, name, tree.Number(span, 0)) for name in names)
    parameters = declaration.parameters and tuple(
        each if each.default is None else each._replace(default=tree.Steps(span, steps, each.default))
        for each in declaration.parameters
    )
    return declaration._replace(parameters=parameters, body=tree.Steps(span, steps, declaration.body))


def _distinct(found: Sequence[HilbertError], file: str) -> list[HilbertError]:
    """Sorts errors into the file's order, and reports a definition's own error once, not for each caller."""
    chains = {tuple(each.places) for each in found}
    own = [each for each in found if not any(tuple(each.places[:k]) in chains for k in range(1, len(each.places)))]
    unique = {str(each): each for each in own}.values()
    return sorted(unique, key=lambda each: next((place[1:3] for place in each.places if place.file == file), (0, 0)))
