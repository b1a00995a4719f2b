"""A table of entries with footnotes, and its LaTeX."""

import re
import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from gazebench.evaluation.metric import Metric
from gazebench.report.words import MINUS, Entry, grouped

FLOAT_ROWS = 30  # a longer table goes on in another float, since longtable fails in two columns
PROSE_CHARACTERS, HEAD_CHARACTERS = 45, 16  # a wider column, or head, wraps
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a row's first would belong to \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " ", "²": "$^2$", "Δ": r"$\Delta$"}
    | {"→": r"$\rightarrow$", "↔": r"$\leftrightarrow$", "±": r"$\pm$", MINUS: "$-$", "°": r"$^\circ$"}
)
BEYOND_PDFLATEX = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ý…]+")


def to_latex(text: str) -> str:
    def either(found: re.Match[str]) -> str:
        plain = re.sub("[^A-Za-z]", "", unicodedata.normalize("NFKD", found[0])) or "?"
        return rf"\ifdefined\Umathcode {found[0]}\else {plain}\fi{{}}"  # which XeTeX and LuaTeX define

    return BEYOND_PDFLATEX.sub(either, text.translate(LATEX).replace("--", "-{}-"))


@dataclass
class Table:
    name: str  # of its file, so only letters, digits and underscores
    title: str
    caption: str
    header: list[str]
    entries: Sequence[Sequence[Entry | str]]
    metrics: Sequence[Metric] = ()  # to be explained under it
    names: int = 2  # how many columns, from the left, name the row
    folded: bool = False  # closed on the page until it is asked for

    def __post_init__(self) -> None:
        """Drops empty columns. Notes that always stand together share a mark."""
        rows = [[Entry(own) if isinstance(own, str) else own for own in row] for row in self.entries]
        used = [index for index in range(len(self.header)) if any(row[index].text for row in rows)]
        self.header, rows = [self.header[index] for index in used], [[row[at] for at in used] for row in rows]
        self.values = rows
        self.numbers = [entry for row in rows for entry in row if entry.value is not None]
        self.is_numeric = [
            index >= self.names and all(re.match(rf"{MINUS}?\d|NA|missing|$", own.text) for own in column)
            for index, column in enumerate(zip(*rows, strict=True))
        ]
        noted = grouped(((note, own) for row in rows for own in row for note in own.notes), lambda at: at[0])
        together = grouped(noted, lambda note: frozenset(entry for _, entry in noted[note])).values()
        marks: dict[str, str] = {}
        self.notes: dict[str, str] = {}  # by mark
        for index, notes in enumerate(together):
            mark = string.ascii_lowercase[index % 26] + str(index // 26 or "")
            marks |= dict.fromkeys(notes, mark)
            self.notes[mark] = " ".join(map(_brief, notes)).rstrip(";")
        self.rows = [
            [(own.text, ",".join(sorted({*map(marks.__getitem__, own.notes)}))) for own in row]
            for row in rows
        ]

    def latex(self, caveats: Sequence[str], terms: dict[str, str]) -> str:
        def entry(text: str, marks: str) -> str:
            return to_latex(text) + (rf"\textsuperscript{{{marks}}}" if marks else "")

        def head(text: str, side: str) -> str:
            lines = re.findall(rf"\S.{{0,{HEAD_CHARACTERS}}}(?= |$)|\S+", text)
            return rf"\shortstack[{side}]{{" + r"\\".join(rf"\strut {to_latex(line)}" for line in lines) + "}"

        sides = ["r" if is_numeric else "l" for is_numeric in self.is_numeric]
        widths = (max(len(text) for text, _ in column) for column in zip(*self.rows, strict=True))
        columns = "".join(
            s if w <= PROSE_CHARACTERS else "p{8cm}" for s, w in zip(sides, widths, strict=True)
        )
        caption, floats = to_latex(". ".join([self.title, *caveats, self.caption]).strip()), []
        for start in range(0, len(self.rows), FLOAT_ROWS):
            rows, more = self.rows[start : start + FLOAT_ROWS], f":{start}" if start else ""
            marks = {mark for row in rows for _, own in row for mark in own.split(",")}
            lines = [
                rf"\begin{{table*}}\caption{{{caption}{' (Continued.)' if start else ''}}}",
                rf"\label{{tab:{self.name}{more}}}\smallskip\centering",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}\toprule",
                " & ".join(map(head, self.header, sides, strict=True)) + r" \\ \midrule",
                *(" & ".join(entry(*pair) for pair in row) + r" \\" for row in rows),
                r"\bottomrule\end{tabular}}\par\smallskip\footnotesize\raggedright",
                *(
                    entry("", mark) + to_latex(note) + r"\par"
                    for mark, note in self.notes.items()
                    if mark in marks
                ),
                *(rf"\emph{{{to_latex(term)}:}} {to_latex(meaning)}" for term, meaning in terms.items()),
                r"\end{table*}",
            ]
            floats.append("\n".join(lines) + "\n")
        return "% Needs \\usepackage{booktabs,graphicx}\n" + "\\clearpage\n".join(floats)


def _brief(note: str) -> str:
    """A flag's remedy, in its later sentences, is left to the answer and the table of flags."""
    return re.split(r"(?<=\.) ", note)[0] if note.endswith(".") else f"{note};"
