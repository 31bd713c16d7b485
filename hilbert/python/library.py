"""A loaded file as a Python object."""

from __future__ import annotations

import functools
import typing
from typing import Any

from hilbert.errors import CompileError, HilbertError, suggestion
from hilbert.frontend.modules.finding import Bundle
from hilbert.frontend.modules.linking import link
from hilbert.frontend.modules.scope import Definition
from hilbert.python.functions import Function
from hilbert.python.names import hilbert_name, python_name
from hilbert.runtime.threads import thread_count
from hilbert.runtime.tiers import Engine


class NoSuchDefinition(CompileError, AttributeError):
    pass


class Library:
    """Its attributes are the definitions that the file can see: functions, and the values of constants."""

    def __init__(self, bundle: Bundle, optimize: bool, engine: Engine, threads: int | None = None) -> None:
        if engine not in typing.get_args(Engine):
            raise HilbertError(f'engine is "auto", "numpy" or "native", not {engine!r}')
        thread_count(threads)
        self._bundle, self._optimize, self._engine, self._threads = bundle, optimize, engine, threads
        self._module = link(bundle)
        self._functions: dict[Definition, Function] = {}
        self.__name__ = self._module.name

    @property
    def __all__(self) -> list[str]:
        definitions = [self._module.definitions[name] for name in self._module.public()]
        return [python_name(each.name) for each in definitions if each.declaration.is_entry]

    def __getattr__(self, name: str) -> Any:
        function = self._function(name)
        if function._hilbert_definition.is_constant:
            return function()
        setattr(self, name, function)
        return function

    def _function(self, name: str) -> Function:
        definition = None if name.startswith("_") else self._module.lookup(hilbert_name(name))
        if not isinstance(definition, Definition):
            hint = "; names that start with _ are private" if name.startswith("_") else suggestion(name, dir(self))
            raise NoSuchDefinition(f"{self.__dict__.get('__name__')} has no definition {name}{hint}")
        return self._functions.setdefault(definition, Function(self, definition))

    def __dir__(self) -> list[str]:
        opened = (name for module in self._module.opened[1:] for name in module.public())
        return list(map(python_name, {*self._module.public(), *opened}))

    def __repr__(self) -> str:
        return f"<hilbert module {self.__name__}: {', '.join(self.__all__ or self._module.public())}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._bundle, self._optimize, self._engine, self._threads)


@functools.lru_cache(maxsize=16)
def _restored(bundle: Bundle, optimize: bool, engine: Engine, threads: int | None) -> Library:
    """A worker that is sent the same function many times compiles it once."""
    return Library(bundle, optimize, engine, threads)
