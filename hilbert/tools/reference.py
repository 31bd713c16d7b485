"""Writes the Markdown reference of modules from their comments."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from hilbert.errors import Source
from hilbert.frontend.modules.finding import WORKINGS, Bundle
from hilbert.frontend.modules.linking import link
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse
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


def signature(declaration: tree.Declaration) -> str:
    """Gives a declaration's text up to its body, on one line."""
    parameters = "" if declaration.parameters is None else f"({', '.join(parameter_texts(declaration))})"
    return f"{'fn' if declaration.is_entry else 'def'} {declaration.name}{parameters}"


def parameter_texts(declaration: tree.Declaration) -> list[str]:
    """Gives each parameter as it is written, with its shape and its default."""
    text, parameters = declaration.span.source.text, declaration.parameters or ()
    if declaration.name == tree.ANONYMOUS:
        return [each.name for each in parameters]
    starts = [*(each.span.offset for each in parameters), declaration.body.span.start]
    parts = [" ".join(re.sub("--.*", "", text[start:stop]).split()) for start, stop in itertools.pairwise(starts)]
    return [re.sub(r"[ ,]*(?:\) ?(?:≔|:=|↦|\|->)(?: ?let)?)?$", "", part) for part in parts]


def _row(bundle: Bundle) -> str:
    name, source, *_ = bundle[-1]
    sentence = re.split(r"(?<=\.)\s|\n\n", introduction(source))[0]
    return f"| {_link(name, name)} | " + _plain(" ".join(sentence.rstrip(":").split())).replace("|", r"\|") + " |"


def _module(bundle: Bundle, on_page: Sequence[str]) -> Iterator[str]:
    name, source, *_ = bundle[-1]
    # Linking refuses a module with mistakes in it.
    module, short = link(bundle), name.rpartition(".")[2]
    public: list[tree.Declaration] = [module.definitions[each].declaration for each in module.public()]
    public.sort(key=lambda declaration: not declaration.is_entry)
    yield f"## {_plain(name)}"
    yield from prose(introduction(source))
    if opened := [each.module for each in parse(source).openings if not each.module.startswith(WORKINGS)]:
        shown = (_link(each, each) if each in on_page else _plain(each) for each in opened)
        yield f"It also has the definitions of {', '.join(shown)}."
    if public:
        yield " · ".join(_link(each.name, f"{short}.{each.name}") for each in public)
    for declaration in public:
        yield f"### {_plain(f'{short}.{declaration.name}')}"
        yield fenced(signature(declaration))
        yield from prose(declaration.doc)


def prose(doc: str) -> Iterator[str]:
    """Yields the documentation as Markdown paragraphs. Examples and indented lines are shown as they stand."""
    examples = {number for each in examples_of(doc) for number in range(each.line, each.last_line + 1)}

    def kind(numbered: tuple[int, str]) -> str:
        number, line = numbered
        return "example" if number in examples else "indented" if line[:1].isspace() else "text" if line else ""

    for sort, group in itertools.groupby(enumerate(doc.split("\n"), 1), kind):
        if text := "\n".join(line for _, line in group).strip("\n"):
            yield _plain(text) if sort == "text" else fenced(text)


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", text)


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _link(text: str, heading: str) -> str:
    anchor = re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
    return "[" + re.sub(r"[\[\]]", r"\\\g<0>", _plain(text)) + f"](#{anchor})"
