"""Writes the Markdown reference of modules from their comments."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from hilbert.errors import Source
from hilbert.frontend.modules.finding import WORKINGS, Bundle
from hilbert.frontend.modules.linking import link
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse, tokens
from hilbert.tools.doc_examples import examples_of

# This matches a code span, which is kept, or what Markdown would read as a tag, link, emphasis, entity or block.
_MARKUP = re.compile(
    r"((?<!`)`[^`\n]+`(?!`))|[\\`*~$]|<(?=[\w/!?])|(?<=\])[(:]|&(?=[\w#])|(?<![^\W_])_|_(?![^\W_])|^[#>=<]|^-(?! )",
    re.MULTILINE,
)


def reference(bundles: Sequence[Bundle], title: str = "Reference") -> str:
    blocks = [f"# {_plain(title)}", "<!-- Written by `hilbert doc` from the comments in the source. -->"]
    if len(bundles) > 1:
        blocks.append("\n".join(["| module | what it holds |", "|---|---|", *map(_row, bundles)]))
    for bundle in bundles:
        blocks += _module(bundle, [each[-1].name for each in bundles])
    return "\n\n".join(blocks) + "\n"


def introduction(source: Source) -> str:
    """Gives the comment that opens a file, unless it is the documentation of the first definition."""
    lines = itertools.takewhile(lambda line: line.startswith("--"), map(str.strip, source.text.lstrip().split("\n")))
    text = "\n".join(line[2:].removeprefix(" ") for line in lines)
    return "" if any(each.doc == text for each in parse(source).declarations[:1]) else text


def signatures(source: Source) -> dict[str, str]:
    """Maps each declaration's name to its text up to the body, as written but on one line."""
    heads, head, depth = [], "", 0
    for token in tokens(source):
        depth += (token.value == "(") - (token.value == ")")
        if head and not depth and token.type in ("_DEFINE", "_MAPS"):
            heads.append(" ".join(head.split()))
            head = ""
        elif (head or token.type in ("DEF", "FN")) and token.type != "COMMENT":
            head += token.value
    return dict(zip((each.name for each in parse(source).declarations), heads, strict=True))


def _row(bundle: Bundle) -> str:
    name, source, *_ = bundle[-1]
    sentence = re.split(r"(?<=\.)\s|\n\n", introduction(source))[0]
    return f"| {_link(name, name)} | " + _plain(" ".join(sentence.rstrip(":").split())).replace("|", r"\|") + " |"


def _module(bundle: Bundle, on_page: Sequence[str]) -> Iterator[str]:
    name, source, *_ = bundle[-1]
    # Linking refuses a module with mistakes in it.
    module, heads, short = link(bundle), signatures(source), name.rpartition(".")[2]
    public: list[tree.Declaration] = [module.definitions[each].declaration for each in module.public()]
    public.sort(key=lambda declaration: not declaration.is_entry)
    yield f"## {_plain(name)}"
    yield from _prose(introduction(source))
    if opened := [each.module for each in parse(source).openings if not each.module.startswith(WORKINGS)]:
        shown = (_link(each, each) if each in on_page else _plain(each) for each in opened)
        yield f"It also has the definitions of {', '.join(shown)}."
    if public:
        yield " · ".join(_link(each.name, f"{short}.{each.name}") for each in public)
    for declaration in public:
        yield f"### {_plain(f'{short}.{declaration.name}')}"
        yield _fenced(heads[declaration.name])
        yield from _prose(declaration.doc)


def _prose(doc: str) -> Iterator[str]:
    """Yields the documentation as Markdown paragraphs. Examples and indented lines are shown as they stand."""
    examples = {number for each in examples_of(doc) for number in range(each.line, each.last_line + 1)}

    def kind(numbered: tuple[int, str]) -> str:
        number, line = numbered
        return "example" if number in examples else "indented" if line[:1].isspace() else "text" if line else ""

    for sort, group in itertools.groupby(enumerate(doc.split("\n"), 1), kind):
        if text := "\n".join(line for _, line in group).strip("\n"):
            yield _plain(text) if sort == "text" else _fenced(text)


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _link(text: str, heading: str) -> str:
    anchor = re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
    return "[" + re.sub(r"[\[\]]", r"\\\g<0>", _plain(text)) + f"](#{anchor})"
