"""Lists the ways in which one definition can be compiled. All give the same values, but for rounding."""

from typing import NamedTuple


class Options(NamedTuple):
    # If this is off, comprehensions run entry by entry, with every check.
    optimize: bool = True
    # In careful mode, derivatives are taken the slow way, which holds at zeros, infinities and ties.
    is_careful: bool = False
    # If this is set, a large loop over passed definitions stays a call. Otherwise it is inlined like the rest.
    keeps_calls: bool = False
    # If this is set, so does a definition that asks to be compiled for all sizes.
    keeps_asked: bool = False
    # If this is set, a `shortcut` goes its quick way.
    takes_shortcuts: bool = False
    # If this is set, `_isHot` holds.
    is_hot: bool = False


DEFAULTS = Options()
