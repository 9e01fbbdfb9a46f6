"""A document as terminal text, Markdown, LaTeX or HTML, and a table as CSV. In each, users' text stays text."""

import base64
import html
import re
import unicodedata
from collections.abc import Callable
from typing import IO, Any

import pandas as pd
import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from harness.analysis.document import Block, Heading, Notes, Picture, Table


def show(blocks: list[Block], file: IO[str] | None = None) -> None:
    """Print for a terminal. Words wrap to fit it; numbers are never cut."""
    console = Console(file=file, highlight=False)
    width = console.width if console.is_terminal else 100
    for block in blocks:
        console.width = width
        if isinstance(block, Heading):
            console.print(Text(f"\n{_plain(block.text)}", "bold underline"))
        elif isinstance(block, Notes):
            for line in block.lines:
                console.print(Text(_plain(line), "dim"), soft_wrap=not console.is_terminal)
        elif isinstance(block, Table):
            console.print(Text(f"\n{_plain(block.caption)}", "bold"))
            console.width = max(width, _narrowest(block))
            console.print(_terminal_table(block))


def _plain(text: str) -> str:
    """On one line, and without control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def _narrowest(table: Table) -> int:
    widths = zip(table.columns, _widths(table), strict=True)
    return sum(2 + (min(width, 24) if each.text else width) for each, width in widths)


def _widths(table: Table) -> list[int]:
    return [max(map(cell_len, cells)) for cells in zip([c.header for c in table.columns], *table.rows, strict=True)]


def _terminal_table(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for each in table.columns:
        justify: Any = "left" if each.text else "right"
        drawn.add_column(Text(each.header), justify=justify, no_wrap=not each.text, overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(_plain(cell)) for cell in row))
    return drawn


def markdown(blocks: list[Block]) -> str:
    def text(words: str) -> str:  # An underscore inside a word is literal already.
        return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _plain(words))

    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {text(block.text)}")
        elif isinstance(block, Notes):
            parts.append("\n".join(f"- {text(line)}" for line in block.lines))
        elif isinstance(block, Table):
            rule = [":--" if each.text else "--:" for each in block.columns]
            body = [[text(v) if c.text else v for c, v in zip(block.columns, row, strict=True)] for row in block.rows]
            lines = [f"| {' | '.join(row)} |" for row in ([text(c.header) for c in block.columns], rule, *body)]
            parts.append("\n".join([f"**{text(block.caption)}**", "", *lines]))
    return "\n\n".join(filter(None, parts)) + "\n"


_LATEX = {char: f"\\{char}" for char in "&%$#{}"} | {
    "_": r"\_\allowbreak{}",
    "[": "{[}",  # After a line's end or \item, a bracket would open an argument.
    "*": "{*}",
    "-": "{-}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "×": r"$\times$",
    "±": r"$\pm$",
}
_LINE_CHARACTERS, _PAGE_ROWS = 110, 25
_PREAMBLE = r"""% Compiles as it is. Each table can be pasted into a paper that loads array and booktabs.
\documentclass{article}
\usepackage[margin=15mm]{geometry}
\usepackage{array,booktabs}
\setlength{\parindent}{0pt}
\setlength{\tabcolsep}{4pt}
\begin{document}
\raggedright\small
"""


def _latex_char(char: str) -> str:
    """pdfLaTeX stops at most characters beyond ASCII, so those it has no glyph for are given by code point."""
    if char.isascii():
        return _LATEX.get(char, char)
    if "α" <= char <= "ω" and char not in "οςλ":
        return f"$\\{unicodedata.name(char).split()[-1].lower()}$"
    accented = "À" <= char <= "ÿ" and char not in "×ÐÞðþ"
    return char if accented else (_LATEX | {"λ": r"$\lambda$"}).get(char, f"{{[}}U+{ord(char):04X}]")


def _latex_text(words: str) -> str:
    return re.sub(r"(?<!\{-\})\{-\}(?!\{-\})", "-", "".join(map(_latex_char, _plain(words))))


def _latex_columns(table: Table) -> str:
    """Columns of long text wrap, and share what the others leave of the line."""
    widths = _widths(table)
    wraps = [each.text and width > 24 for each, width in zip(table.columns, widths, strict=True)]
    taken = sum(2 + (0 if long else width) for long, width in zip(wraps, widths, strict=True))
    share = max(0.1, (1 - taken / _LINE_CHARACTERS) / max(sum(wraps), 1))
    return "".join(
        rf">{{\raggedright\arraybackslash}}p{{{min(share, width / _LINE_CHARACTERS):.2f}\linewidth}}"
        if long
        else "rl"[each.text]
        for each, long, width in zip(table.columns, wraps, widths, strict=True)
    )


def _latex_table(table: Table) -> str:
    """Plain tabulars, which a two-column paper accepts. A long table becomes several, so that pages can break."""

    def line(cells: list[str]) -> str:
        texts = zip(table.columns, map(_latex_text, cells), strict=True)
        return " & ".join(text if c.text else re.sub(r"(?<!\w)-(?=\d)", "$-$", text) for c, text in texts) + r" \\"

    head = [rf"\begin{{tabular}}{{{_latex_columns(table)}}}", r"\toprule", line([c.header for c in table.columns])]
    parts = [rf"\medskip\textbf{{{_latex_text(table.caption)}}}\par\nopagebreak\smallskip"]
    for start in range(0, len(table.rows), _PAGE_ROWS):
        body = map(line, table.rows[start : start + _PAGE_ROWS])
        parts += [*head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}\par\smallskip"]
    return "\n".join(parts)


def latex(blocks: list[Block]) -> str:
    parts = [_PREAMBLE]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(rf"\{'sub' * (block.level - 1)}section*{{{_latex_text(block.text)}}}")
        elif isinstance(block, Notes):
            parts += [rf"{{\footnotesize {_latex_text(line)}\par}}" for line in block.lines]
        elif isinstance(block, Table):
            parts.append(_latex_table(block))
    return "\n\n".join([*parts, "\\end{document}\n"])


_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 64rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc; }
.table { overflow-x: auto; margin: 1.2rem 0 0.4rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; padding-bottom: 0.3rem; }
th, td { padding: 0.2rem 0.6rem; text-align: right; white-space: nowrap; vertical-align: top; }
th { border-bottom: 1px solid #1a1a1a; }
tbody tr:nth-child(even) { background: #f4f4f4; }
.text { text-align: left; white-space: normal; }
ul, figcaption { color: #555; font-size: 0.9rem; }
figure { display: inline-block; vertical-align: top; width: 29rem; max-width: 100%; margin: 1rem 1rem 0 0; }
img { width: 100%; }
"""


def _html_table(table: Table) -> str:
    def cells(tag: str, row: list[str]) -> str:
        starts = [f'<{tag} class="text">' if each.text else f"<{tag}>" for each in table.columns]
        return "".join(f"{start}{html.escape(value)}</{tag}>" for start, value in zip(starts, row, strict=True))

    head = cells("th", [each.header for each in table.columns])
    body = "\n".join(f"<tr>{cells('td', row)}</tr>" for row in table.rows)
    caption = f"<caption>{html.escape(table.caption)}</caption>"
    return f'<div class="table"><table>{caption}<thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table></div>'


def page(blocks: list[Block]) -> str:
    """One file that needs no other, and no script."""
    title = next(block.text for block in blocks if isinstance(block, Heading))
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{html.escape(title)}</title><style>{_STYLE}</style></head><body>",
    ]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"<h{block.level}>{html.escape(block.text)}</h{block.level}>")
        elif isinstance(block, Notes) and block.lines:
            parts.append(f"<ul>{''.join(f'<li>{html.escape(line)}</li>' for line in block.lines)}</ul>")
        elif isinstance(block, Table):
            parts.append(_html_table(block))
        elif isinstance(block, Picture):
            caption, data = html.escape(block.caption), base64.b64encode(block.svg).decode()
            image = f'<img alt="{caption}" src="data:image/svg+xml;base64,{data}">'
            parts.append(f"<figure>{image}<figcaption>{caption}</figcaption></figure>")
    return "\n".join([*parts, "</body></html>\n"])


def csv(frame: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, so such text gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    return frame.astype(object).map(inert).to_csv(index=False, lineterminator="\n")


WRITERS: dict[str, Callable[[list[Block]], str]] = {"markdown": markdown, "latex": latex, "html": page}
