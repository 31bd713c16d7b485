"""Says what to write for a name that is not defined: one that needs an `open`, or one from NumPy, R or Stan."""

from __future__ import annotations

import functools
import re
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path

from hilbert.errors import suggestion
from hilbert.frontend.modules.finding import public_modules, read_source

FOREIGN_NAMES = Path(__file__).with_name("foreign_names.toml")
_PACKAGES = re.compile(r"^(?:(?:np|numpy|jnp|jax|sp|scipy|special|stats|linalg|optimize|integrate|random|math)\.)+")


def hint(words: Sequence[str], known: Collection[str], is_called: bool) -> str:
    """Gives the end of the message for `a.b.c`, of which `a` is none of the known names."""
    written, definers = ".".join(words), _definers()
    name = _PACKAGES.sub("", written)
    # A lone t or beta is more likely a slip of the writer's own than a function of R's.
    foreign = _foreign(is_called or len(words) > 1)
    code = foreign.get(written) or (name if name != written and name in known else foreign.get(name))
    if code is None and words[0] not in definers:
        if near := next((each for each in known if _plain(each) == _plain(name)), None):
            return f"; did you mean {near}?"
        alike = (each for each in sorted(definers, reverse=True) if _plain(each) == _plain(name))
        code = next(alike, None) if is_called or len(words) > 1 else None
    hints = f"; it needs `open {definers[words[0]]}`" if words[0] in definers else ""
    if code:
        needed = [definers[each] for each in re.findall(r"\w+", code) if each in definers and each not in known]
        hints += f"; Hilbert's {written} is {code}" + (f", with `open {needed[0]}`" if needed else "")
    return hints or suggestion(words[0], known)


def _plain(name: str) -> str:
    return name.casefold().replace("_", "")


@functools.cache
def _definers() -> dict[str, str]:
    """Maps each public name of the prelude to a module that defines it."""
    texts = {module: read_source(file).text for module, file in reversed(public_modules().items())}
    return {name: module for module, text in texts.items() for name in re.findall(r"(?m)^(?:def|fn) (?!_)(\w+)", text)}


@functools.cache
def _foreign(with_functions: bool) -> dict[str, str]:
    tables = tomllib.loads(FOREIGN_NAMES.read_text(encoding="utf-8"))
    of_families = {
        use.replace("*", family): " ".join(patterns.replace("*", name) for name in names.split())
        for family, names in tables["families"].items()
        for use, patterns in tables["uses"].items()
    }
    spellings = tables["constants"] | (of_families | tables["functions"] if with_functions else {})
    return {name: code for code, names in spellings.items() for name in names.split()}
