"""Cuts a very long kernel into functions, since LLVM's time grows as the square of a function's length.

Each part returns the number of the label at which the kernel goes on. What outlives a part is kept in shared memory.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

# A part has about this many lines, and no loop that is shorter is cut.
PART = 3000
_NAME, _TARGET = re.compile(r"%(?:[sv]\d+|thread)\b"), re.compile(r"label %(\w+)")
_PARAMETERS = "ptr %frame, ptr %requests, ptr %shared"


def split(allocas: Sequence[str], lines: Sequence[str], types: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Gives the parts, and the kernel's new body, which like the old one ends by falling through to `leave`."""
    lines = ["start:", *"\n".join(lines).split("\n"), "br label %leave"]
    places = {line[:-1]: k for k, line in enumerate(lines) if line.endswith(":")} | {"leave": len(lines)}
    jumps = [(k, places[label]) for k, line in enumerate(lines) for label in _TARGET.findall(line)]
    in_loops = {k for source, target in jumps if 0 < source - target < PART for k in range(target + 1, source + 1)}
    cuts = [0]
    for place in places.values():
        if place == len(lines) or (place - cuts[-1] >= PART and place not in in_loops):
            cuts.append(place)
    owner = [*(start for start, stop in itertools.pairwise(cuts) for _ in range(start, stop)), len(lines)]
    entries = {0} | {target for source, target in jumps if owner[source] != owner[target]}

    # A value outlives its part if that may be entered between its first mention and its last. So may any array, any
    # variable that is pinned, and any whose address is taken.
    cells = {name: rest.rpartition(", ")[0] for name, _, rest in (line.partition(" = alloca ") for line in allocas)}
    stretch = list(itertools.accumulate(k in entries or owner[k] == k for k in range(len(lines))))
    first, kept = dict[str, int](), {"%thread"}
    for k, line in enumerate(lines):
        for name in _NAME.findall(line):
            is_memory = name in cells and (
                "[" in cells[name] or "volatile" in line or f", ptr {name}, align" not in line
            )
            if first.setdefault(name, stretch[k]) != stretch[k] or is_memory:
                kept.add(name)
    kinds, slots = {**types, **cells, "%thread": "ptr"}, {name: k for k, name in enumerate(sorted(kept))}

    def address(name: str) -> str:
        return f"getelementptr %Shared, ptr %shared, i32 0, i32 {slots[name]}"

    def part(start: int, stop: int) -> Iterator[str]:
        yield f"define internal i64 @part{start}({_PARAMETERS}, i64 %next) nounwind noinline #0 {{"
        for name in dict.fromkeys(_NAME.findall("\n".join(lines[start:stop]))):
            if name in cells:
                yield f"{name} = {address(name) if name in kept else f'alloca {cells[name]}, align 8'}"
            elif name in kept:
                yield f"{name}.home = {address(name)}\n{name}.copy = alloca {kinds[name]}"
                yield f"{name}.old = load {kinds[name]}, ptr {name}.home"
                yield f"store {kinds[name]} {name}.old, ptr {name}.copy"
        cases = (f"i64 {k}, label %{lines[k][:-1]}" for k in sorted(entries) if start <= k < stop)
        yield f"switch i64 %next, label %never [{' '.join(cases)}]\nnever:\nunreachable"
        for k, line in enumerate(lines[start:stop]):
            defined = line.partition(" = ")[0]
            for name in dict.fromkeys(_NAME.findall(line)):
                if name in kept and name not in cells and name != defined:
                    yield f"{name}.{k} = load {kinds[name]}, ptr {name}.copy"
                    line = re.sub(rf"{name}\b(?!\.)", f"{name}.{k}", line)
            yield line
            if defined in kept:
                yield from (f"store {kinds[defined]} {defined}, ptr {defined}.{place}" for place in ("home", "copy"))
        exits = dict.fromkeys(_TARGET.findall("\n".join(lines[start:stop])))
        yield from (f"{label}:\nret i64 {places[label]}" for label in exits if not start <= places[label] < stop)
        yield "}"

    body = ["%shared = alloca %Shared, align 64", "br label %dispatch", "dispatch:"]
    body.append("%next = phi i64 [0, %0]" + "".join(f", [%next{k}, %run{k}]" for k in cuts[:-1]))
    cases = (f"i64 {k}, label %run{owner[k]}" for k in sorted(entries) if k < len(lines))
    body.append(f"switch i64 %next, label %done [{' '.join(cases)}]")
    body += (f"run{k}:\n%next{k} = call i64 @part{k}({_PARAMETERS}, i64 %next)\nbr label %dispatch" for k in cuts[:-1])
    body.append(f"done:\n%thread.home = {address('%thread')}\n%thread = load ptr, ptr %thread.home")
    parts = ["\n".join(part(start, stop)) for start, stop in itertools.pairwise(cuts)]
    return [f"%Shared = type {{{', '.join(map(kinds.__getitem__, slots))}}}", *parts], body
