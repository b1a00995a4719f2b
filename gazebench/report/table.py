"""A table of plain text with footnotes, and its LaTeX."""

import itertools
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gazebench.report.pooling import NO_JOB, NOT_MEASURED, Stat

MINUS = "\N{MINUS SIGN}"
FLOAT_ROWS = 40  # a longer table must break across pages
PROSE_CHARACTERS = 45  # a wider column wraps
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a row's first would belong to \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " ", "²": "$^2$"}
    | {"→": r"$\rightarrow$", "↔": r"$\leftrightarrow$", "±": r"$\pm$", MINUS: "$-$", "°": r"$^\circ$"}
)


class Entry(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()


def number(value: float, digits: int = 3) -> str:
    return f"{value:z,.{digits}f}".replace("-", MINUS)


def interval(low: float, high: float) -> str:
    return f"[{number(low)}, {number(high)}]"


def shown(stat: Stat, digits: int = 3) -> Entry:
    if stat.mean is not None:
        spread = "" if stat.std is None else f" ± {number(stat.std, digits)}"
        return Entry(number(stat.mean, digits) + spread, stat.notes)
    if stat.notes == (NOT_MEASURED,):
        return Entry("")
    return Entry("missing" if stat.notes == (NO_JOB,) else "NA", stat.notes)


@dataclass
class Table:
    name: str  # of its file, so never a user's text
    title: str
    caption: str
    header: list[str]
    labels: int = 2  # how many columns, from the left, are not numbers
    folded: bool = False  # closed on the page until it is asked for
    rows: list[list[tuple[str, str]]] = field(default_factory=list)  # each entry's text and footnote marks
    strong: set[int] = field(default_factory=set)  # rows that sum up others
    marks: dict[str, str] = field(default_factory=dict)  # by footnote

    def add(self, entries: Iterable[Entry | str], strong: bool = False) -> None:
        if strong:
            self.strong.add(len(self.rows))
        row = [Entry(one) if isinstance(one, str) else one for one in entries]
        self.rows.append([(text, ",".join(map(self._mark, notes))) for text, notes in row])

    def _mark(self, note: str) -> str:
        rounds, letter = divmod(len(self.marks), 26)
        return self.marks.setdefault(note, string.ascii_lowercase[letter] + str(rounds or ""))

    def latex(self, caveats: Sequence[str]) -> str:
        def entry(text: str, marks: str = "") -> str:
            return text.translate(LATEX).replace("--", "-{}-") + rf"\textsuperscript{{{marks}}}" * bool(marks)

        widths = [max(len(row[index][0]) for row in self.rows) for index in range(self.labels)]
        columns = "".join("l" if width <= PROSE_CHARACTERS else "p{6cm}" for width in widths)
        columns += "r" * (len(self.header) - self.labels)
        caption = rf"\caption{{{entry('. '.join([self.title, *caveats, self.caption]))}}}"
        caption += rf"\label{{tab:{self.name}}}"
        head = [r"\toprule", " & ".join(map(entry, self.header)) + r" \\", r"\midrule"]
        body = [" & ".join(itertools.starmap(entry, row)) + r" \\" for row in self.rows] + [r"\bottomrule"]
        notes = [rf"\par{{\footnotesize {entry('', m)} {entry(note)}}}" for note, m in self.marks.items()]
        if len(self.rows) > FLOAT_ROWS:
            lines = [r"{\tiny\setlength{\tabcolsep}{3pt}", rf"\begin{{longtable}}{{{columns}}}"]
            lines += [caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead", *body]
            lines += [r"\end{longtable}}", *notes]
        else:
            lines = [r"\begin{table}", caption, r"\smallskip\centering"]
            lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
            lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *body, r"\end{tabular}}"]
            lines += [r"\par\smallskip\raggedright", *notes, r"\end{table}"]
        return "\n".join([r"% Needs \usepackage{booktabs,graphicx,longtable}", *lines, ""])
