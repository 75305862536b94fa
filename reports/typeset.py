"""The package's own prose, formulas and source code as HTML. Users' text never comes here.

A passage is plain text with `$LaTeX$`, `code` and *emphasis*. An indented line is a displayed
formula, and a blank line starts the next paragraph. Formulas become MathML, which browsers
typeset with no script and no network.
"""

import re
from itertools import groupby

from latex2mathml.converter import convert
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_SHORTHANDS = {r"\T": r"^{\top}", r"\N": r"\mathcal{N}", r"\half": r"\tfrac{1}{2}"}
_INLINE = re.compile(r"(\$[^$]+\$[.,;:]?|`[^`]+`|\*[^*]+\*)")
_FUNCTION = re.compile(
    r"(</m[in]>|</ms[a-z]+>|</mfrac>|&#x00029;</mo>)?<mi>(log|ln|exp|sin|cos|tan|arg)</mi>"
    r"(?=((?:<mrow>)?<mo[^>]*>&#x000(?:28|5B);)?)"
)
_THIN = '<mspace width="0.2em"/>'
_CODE = HtmlFormatter(style="xcode", nowrap=True)


def formula(latex: str, display: bool = False) -> Markup:
    expanded = re.sub(r"\\[A-Za-z]+", lambda word: _SHORTHANDS.get(word[0], word[0]), latex)
    mathml = convert(expanded, display="block" if display else "inline")
    if "\\" in mathml:  # the converter passes on a command that it does not know
        raise ValueError(f"cannot typeset {latex!r}")
    # It also writes a tilde as a letter, which gets no space round it.
    mathml = re.sub(r"<(m[io])>(~|&#x0007E;|&#x0223C;)</\1>", "<mo>∼</mo>", mathml)
    # And a function's name as one more letter, so that "a log v" reads "alogv".
    mathml = _FUNCTION.sub(_spaced, mathml)
    # A stretchy bar vanishes where the reader has no maths font, and the mean of x becomes x.
    return Markup(mathml.replace('"true">&#x000AF;', '"false">&#x000AF;'))


def _spaced(found: re.Match[str]) -> str:
    before, name, bracket = found.groups()
    return f"{before + _THIN if before else ''}<mi>{name}</mi>{'' if bracket else _THIN}"


def inline(text: str) -> Markup:
    def piece(k: int, part: str) -> Markup:
        if k % 2 == 0:
            return escape(part)
        if part[0] == "$":
            latex, _, stop = part[1:].partition("$")  # the stop must not start a line
            return Markup('<span class="whole">{}{}</span>').format(formula(latex), stop)
        return Markup("<code>{}</code>" if part[0] == "`" else "<em>{}</em>").format(part[1:-1])

    return Markup().join(piece(k, part) for k, part in enumerate(_INLINE.split(text)))


def paragraphs(passage: str) -> list[Markup]:
    return [_paragraph(block) for block in passage.strip("\n").split("\n\n") if block.strip()]


def _paragraph(block: str) -> Markup:
    html = Markup()
    for displayed, lines in groupby(block.splitlines(), key=lambda line: line.startswith(" ")):
        if displayed:
            each = (Markup("<div>{}</div>").format(formula(line.strip(), True)) for line in lines)
            html += Markup('<div class="formulas">{}</div>').format(Markup().join(each))
        else:
            html += Markup("<p>{}</p>").format(inline(" ".join(lines)))
    return html


def python(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), _CODE))


def code_style() -> Markup:
    return Markup("\n".join(_CODE.get_token_style_defs(".source")))
