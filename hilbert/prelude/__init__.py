"""The prelude as Python modules: `from hilbert.prelude import Survival` is `hilbert.load("Prelude.Survival")`."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any

import hilbert
from hilbert.frontend.modules.finding import public_modules


class _Importer:
    """Lets Python's own import statement load the modules, in each of its forms."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.rpartition(".")
        loader: Any = self
        return ModuleSpec(fullname, loader) if package == __name__ and not name.startswith("_") else None

    def create_module(self, spec: ModuleSpec) -> Any:
        try:
            return hilbert.load(f"Prelude.{spec.name.rpartition('.')[2]}")
        except hilbert.CompileError as mistake:
            # A mistake with a place is one inside a module that exists.
            if mistake.places:
                raise
            raise ImportError(mistake.message, name=spec.name) from None

    def exec_module(self, module: object) -> None:
        pass


sys.meta_path.append(_Importer())


def __dir__() -> list[str]:
    return [name.removeprefix("Prelude.") for name in public_modules()]


# A type checker that saw this would accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in __dir__():
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
