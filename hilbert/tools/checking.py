"""Finds every mistake in a file that can be found without data, and none that only follows from another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hilbert.errors import CompileError, ContextError, HilbertError, Source
from hilbert.frontend.modules.finding import Folder, bundle_of_target, bundle_of_text, read_source
from hilbert.frontend.modules.linking import define, link
from hilbert.frontend.modules.scope import BUILTINS, Module
from hilbert.frontend.syntax import tree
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
    file, mistakes, unsure, lost_opening = recover(source)
    unopened, elsewhere = list[CompileError](), list[CompileError]()
    opened = opened_modules(file.openings, path, unopened, elsewhere)
    module = Module(Path(source.file).stem, opened)
    read = [names_read(declaration) for declaration in file.declarations]
    defined = {declaration.name for declaration in file.declarations}
    if unopened or lost_opening:
        unsure |= set().union(*read) - defined - {*module.visible(), *BUILTINS}
    declarations = [_assuming(each, names & unsure) for each, names in zip(file.declarations, read, strict=True)]
    misnamed = define(module, declarations, thorough=True)
    readers = defaultdict[str, set[str]](set)
    for declaration, names in zip(file.declarations, read, strict=True):
        for name in names - {declaration.name}:
            readers[name].add(declaration.name)
    unsound = _with_readers({*unsure, *owners(misnamed, file.declarations)}, readers)
    found = Findings([*mistakes, *unopened, *elsewhere, *misnamed], [])
    for name, definition in module.definitions.items():
        if name in unsound or elsewhere:
            continue
        try:
            found.warnings.extend(lower_stated(definition).doubts)
        except HilbertError as mistake:
            is_helper = not definition.declaration.is_entry and (readers[name] or definition.is_constant)
            if not (is_helper and isinstance(mistake, ContextError)):
                found.errors.append(mistake)
    return Findings(_distinct(found.errors, source.file), _distinct(found.warnings, source.file))


def opened_modules(
    openings: Iterable[tree.Opening], path: Sequence[Folder], unopened: list[CompileError], inside: list[CompileError]
) -> tuple[Module, ...]:
    """Gives the modules that can be opened. `unopened` collects why others cannot, `inside` the mistakes found."""
    lines = []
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


def _with_readers(names: set[str], readers: Mapping[str, set[str]]) -> set[str]:
    pending = list(names)
    while pending:
        fresh = readers[pending.pop()] - names
        names |= fresh
        pending += fresh
    return names


def _distinct(found: Sequence[HilbertError], file: str) -> list[HilbertError]:
    """Sorts errors into the file's order, and reports a definition's own error once, not for each caller."""
    chains = {tuple(each.places) for each in found}
    own = [each for each in found if not any(tuple(each.places[:k]) in chains for k in range(1, len(each.places)))]
    unique = {str(each): each for each in own}.values()
    return sorted(unique, key=lambda each: next((place[1:3] for place in each.places if place.file == file), (0, 0)))
