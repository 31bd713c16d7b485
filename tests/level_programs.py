"""Makes random programs in index notation over parameters `in G`, which get their levels in each way that Python has.

The twin in plain Python is given the positions.
"""

import index_programs
import numpy as np
import pandas as pd
from index_programs import COMPARISONS, check_twins, text

HEAD = index_programs.HEAD.replace("[N, *])", "[N, *], g: [n] in G, h: [m] in G, c: [n] in C, μ: [G])")
HELPERS = """def levelCount(y: [n], at: [n] in L) ≔ L
def totalOf(y: [n], at: [n] in L, level) ≔ binned(at, y, L)[level]
def fitted(y: [n], at: [n] in L, effects: [L]) ≔ y @ effects[at] + L
"""
# For each parameter, the size that it runs along, and the size that counts its levels.
FACTORS = {"g": ("n", "G"), "h": ("m", "G"), "c": ("n", "C")}
NAMES = np.array(["ash", "birch", "cedar", "elm", "fir"])


class LevelWriter(index_programs.Writer):
    def level(self, size, scope):
        """Gives a position below G or C that cannot fail, or None."""
        reads = [
            f"{name}[{index}]"
            for name, (along, levels) in FACTORS.items()
            for index, its in scope.indices
            if its == along and levels == size
        ]
        return self.pick(*reads, *(index for index, its in scope.indices if its == size), None)

    def leaf(self, scope, is_safe=False):
        if self.chance(0.3) and (level := self.level("G", scope)):
            return text("μ[{}]", "μ[{}]", level)
        return self.pick("G", "C") if self.chance(0.05) else super().leaf(scope, is_safe)

    def condition(self, scope):
        size, symbol = self.pick("G", "G", "C"), self.pick("=", "=", "=", "≠", "<")
        sides = [self.level(size, scope._replace(indices=each)) for each in (scope.indices[-1:], scope.indices[:-1])]
        if not all(sides) or self.chance(0.2):
            return super().condition(scope)
        test = text(f"{{}} {symbol} {{}}", f"{{}} {COMPARISONS[symbol]} {{}}", *sides)
        return text("{} ∧ {}", "{} and {}", test, self.condition(scope)) if self.chance(0.25) else test

    def clause(self, scope, is_fixed=False):
        if self.chance(0.75):
            return super().clause(scope, is_fixed)
        name, size = self.fresh("l"), self.pick("G", "G", "C")
        head = index_programs.Text(*[f"{name} in range({size})"] * 2)
        return head, scope._replace(indices=(*scope.indices, (name, size))), "0"

    def shifted(self, scope, depth):
        """Passes positions on: a part of a parameter keeps its levels, and any other tensor counts its own."""
        name, size = self.pick(("g", "G"), ("c", "C"))
        level, end = self.level(size, scope) or "k", self.pick("n", "min(k, n)")
        return self.pick(
            text(f"totalOf(u, {name}, {{}})", f"at([sum(u[{name} == e]) for e in range({size})], {{}})", level),
            text(f"levelCount(u[:{end}], {name}[:{end}])", size),
            text("levelCount(u, abs(v))", "max(abs(v), default=-1) + 1"),
            text(f"fitted(v[:{end}], g[:{end}], μ)", f"v[:{end}] @ μ[g[:{end}]] + G"),
            text("fitted(u, v, μ)", "sum([u[e] * at(μ, v[e]) for e in range(n)]) + G"),
            text(
                "sum(binned(c, μ[g] · u, C)²)",
                "sum([sum((μ[g] * u)[c == e]) ** 2 for e in range(C)])",
            ),
        )


def check_levels(random):
    program, (given, sizes) = LevelWriter(random).program(), index_programs.arguments(random)
    rng, count = np.random.default_rng(random.getrandbits(32)), random.randint(1, len(NAMES))
    g, h, c = rng.integers(0, count, sizes["n"]), rng.integers(0, count, sizes["m"]), rng.integers(0, 4, sizes["n"])
    effects, names = rng.integers(-3, 4, count) * 1.0, rng.permutation(NAMES)[:count]
    # The levels of G are the names of μ, in their order, or else its positions. Those of C are the values that occur.
    of_g = random.choice([(names[g], pd.Categorical(names[h]), pd.Series(effects, names)), (g, h, effects)])
    of_c = random.choice([NAMES[c], 10 * c - 5])
    seen, c = np.unique(c, return_inverse=True)
    known = given | sizes | {"g": g, "h": h, "c": c, "μ": effects, "G": count, "C": len(seen)}
    # v serves as positions. As floats, its zeros and ones could be refused as a copy of a mask.
    given["v"] = given["v"].astype(int)
    return check_twins(random, HELPERS + HEAD, program, [*given.values(), *of_g[:2], of_c, of_g[2]], known)
