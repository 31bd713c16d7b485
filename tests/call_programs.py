"""Makes random programs that pass definitions to their loops, so that those become calls and callbacks.

Each must give the values, or the error with all its places, that it gives with every call inlined.
"""

import re

from programs import PARAMETERS, Writer, check_agreement, replaced

from hilbert.frontend.lowering import calls


class CallWriter(Writer):
    """In its scope, a definition stands for the shapes of its parameters and of its result."""

    def program(self):
        shape = self.shape()
        return self.text(self.pick(self.caller, self.caller, self.around)(shape, PARAMETERS, self.pick(0, 1, 1)))

    def around(self, shape, scope, depth):
        """Puts a call where its failure is caught, or where it is made again, or twice over."""
        call, other = self.caller(shape, scope, depth), self.term(shape, scope, depth)
        name, test = self.fresh("again"), self.condition(scope, 0)
        return self.pick(
            f"orElse({call}, {other})",
            f"if {test} then {call} else {other}",
            f"let {name}(left, s) ≔ if left = 0 then s else {name}(left − 1, s + ({call})) in {name}(2, {other})",
            f"({call}) − ({self.caller(shape, scope, 0)})",
            f"let y ≔ {call} in orElse(put(y, 0, 7), y) + y" if shape else f"sum(({call}) · i for i in range(k))",
        )

    def caller(self, shape, scope, depth):
        name, own = self.fresh("g"), {self.fresh("x"): self.pick(shape, self.shape()) for _ in range(self.pick(1, 2))}
        result = self.pick(shape, shape, shape, self.shape())
        body = self.pick(self.term, self.term, self.require, self.varying)(result, scope | own, depth)
        if is_record := self.random.random() < 0.3:
            body = f"{{ spare ≔ which({self.leaf('n', scope | own)}), value ≔ {body} }}"
        inner = scope | {name: (tuple(own.values()), result, is_record)}
        rest = self.pick(self.loop, self.loop, self.loop, self.for_all_sizes, self.caller)(shape, inner, depth)
        return f"let {name}({', '.join(own)}) ≔ {body} in {rest}"

    def for_all_sizes(self, shape, scope, depth):
        name, passed = self.fresh("shared"), ", ".join(["p", "q", *scope])
        self.definitions.append(f"def {name}({passed}) ≔ forAllSizes({self.term(shape, scope, depth + 1)})")
        return f"{name}({passed})"

    def term(self, shape, scope, depth):
        passed = [name for name, its in scope.items() if isinstance(its, tuple)]
        if not passed or depth < 0 or self.random.random() < 0.5:
            return super().term(shape, scope, depth)
        parameters, result, is_record = scope[name := self.pick(*passed)]
        call = f"{name}({', '.join(self.term(its, scope, depth - 1) for its in parameters)})"
        if is_record:
            call = self.pick(f"{call}.value", f"(let r ≔ {call} in r.value + count(r.spare))")
        answer = self.small(call) if result == shape else f"({self.leaf(shape, scope)} + {self.small(f'sum({call})')})"
        return self.pick(answer, answer, answer, call if result == shape and self.random.random() < 0.5 else answer)

    def as_callback(self):
        """Gives a plain program whose body is one callback, which is handed some arguments and captures the others."""
        head, body = re.split(r"(?<=, B\) ↦ )", Writer(self.random).program(), maxsplit=1)
        handed = ", ".join(self.random.sample(list(PARAMETERS), 2))
        loop = f"def later(g, n, {handed}) ≔ if n ≤ 0 then g({handed}) else later(g, n − 1, {handed})"
        return f"{loop}\n{head} later(({handed}) ↦ {body}, 1, {handed})"


def small_callees():
    """Makes a call of every loop over passed definitions, however small."""
    return replaced(calls, "_FEWEST_EXPRESSIONS", 0)


def _without_names(error):
    """A callback goes by the names of its own parameters, where an inlined call has those of what was passed."""
    message, *places = str(error).split("\n")
    return re.sub(r"\b([xst]\d+|[pqakuvwAB]|left|[isy])\b", "_", message), places


def check_calls(random):
    writer = CallWriter(random)
    with small_callees():
        if random.random() < 0.25:
            return check_agreement(random, writer.as_callback())
        return check_agreement(random, writer.program(), _without_names)
