"""Defines the Pygments lexer. Pygments imports it to look for any language, so it loads none of the compiler."""

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

# To Python's \w, the superscripts are digits, and accents that combine are not letters.
_LETTER = r"[^\s\x00-\x2f:-@\[-^`{-\xa9\xab-\xb4\xb6-\xb9\u200b\u2070-\u207e\u2190-\u22ff\ufeff]"
NAME = rf"(?![0-9]){_LETTER}+"
_END = rf"(?!{_LETTER})"
# `for` and `with` are keywords where a name follows them; where they are names themselves, none can.
_BEFORE_NAME = rf"(?=\s+(?!(?:def|fn|open|if|then|else|in|and|or|for|with){_END}){NAME})"


class HilbertLexer(RegexLexer):  # type: ignore[misc]
    name = "Hilbert"
    aliases = ("hilbert", "hb")
    filenames = ("*.hb",)
    mimetypes = ("text/x-hilbert",)

    tokens = {  # noqa: RUF012
        "root": [
            (rf'(?:for|with){_BEFORE_NAME}|warn(?=\s*")', Keyword),
            (r"[\s\u200b\ufeff]+", Whitespace),
            (r"--[^\S\n]*>>>.*", Comment.Special),
            (r"--.*", Comment.Single),
            (rf"(open)(\s+)({NAME}(?:\.{NAME})*)", bygroups(Keyword.Namespace, Whitespace, Name.Namespace)),
            (rf"(def|fn)(\s+)({NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Function)),
            (words(("def", "fn", "open", "if", "then", "else", "let", "in", "require"), suffix=_END), Keyword),
            (words(("and", "or", "not"), suffix=_END), Operator.Word),
            (rf"(?<!\.)(?:pi|inf|π){_END}|∞", Name.Constant),
            (rf"ein(?:sum|max|maxplus|argmax|logsum){_END}", Name.Builtin),
            (r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+−]?[0-9]+)?", Number),
            ('"', String, "string"),
            (r":=|\|->|<=|>=|!=|\\d|[∂@?≔↦·⋅*/+−\-^²³=≠<≤>≥∼~∧∨¬]", Operator),
            (r"[()\[\]{},.:]", Punctuation),
            (NAME, Name),
        ],
        "string": [
            (r'\\["\\]', String.Escape),
            (rf"\{{{NAME}(?:\.{NAME})*\}}", String.Interpol),
            (r'"|$', String, "#pop"),
            (r'[^"\\{\n]+|[\\{]', String),
        ],
    }
