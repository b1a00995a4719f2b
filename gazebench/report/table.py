"""A table of plain text with footnotes, and its LaTeX."""

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import NOT_MEASURED
from gazebench.report.study import NO_JOB, Mean

MINUS = "\N{MINUS SIGN}"
FLOAT_ROWS = 30  # a longer table must break across pages
PROSE_CHARACTERS, HEAD_CHARACTERS = 45, 16  # a wider column, or head, wraps
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a row's first would belong to \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " ", "²": "$^2$", "Δ": r"$\Delta$"}
    | {"→": r"$\rightarrow$", "↔": r"$\leftrightarrow$", "±": r"$\pm$", MINUS: "$-$", "°": r"$^\circ$"}
)


class Noted(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()


def number(value: float, digits: int = 3) -> str:
    return f"{value:z,.{digits}f}".replace("-", MINUS)


def shown(mean: Mean, digits: int = 3) -> Noted:
    if mean.value is not None:
        # Most streams do not depend on the seed, and a column of zero deviations hides those that do.
        spread = f" ± {number(mean.std, digits)}" if mean.std and mean.std > 1e-9 else ""
        return Noted(number(mean.value, digits) + spread, mean.notes)
    if set(mean.notes) <= {NOT_MEASURED.reason}:
        return Noted("")
    return Noted("missing" if mean.notes == (NO_JOB.reason,) else "NA", mean.notes)


def heading(metric: Metric, with_role: bool = False) -> str:
    title = f"{metric.title} on {metric.role}" if with_role and metric.family else metric.title
    return f"{title} ({metric.unit})" if metric.unit else title


def file_name(title: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", title.partition(":")[0].lower()))[:60] or "table"


def to_latex(text: str) -> str:
    return text.translate(LATEX).replace("--", "-{}-")


@dataclass
class Table:
    name: str  # of its file, so only letters, digits and underscores
    title: str
    caption: str
    header: list[str]
    labels: int = 2  # how many columns, from the left, are not numbers
    names: int = 2  # how many of those name the row
    metrics: Sequence[Metric] = ()  # to be explained under it
    folded: bool = False  # closed on the page until it is asked for
    rows: list[list[tuple[str, str]]] = field(default_factory=list)  # each entry's text and footnote marks
    shaded: set[int] = field(default_factory=set)  # rows that sum up others, and baselines
    marks: dict[str, str] = field(default_factory=dict)  # by footnote

    def add(self, entries: Iterable[Noted | str], shaded: bool = False) -> None:
        if shaded:
            self.shaded.add(len(self.rows))
        row = [Noted(entry) if isinstance(entry, str) else entry for entry in entries]
        self.rows.append([(text, ",".join(sorted({self._mark(note) for note in notes}))) for text, notes in row])

    def drop_empty_columns(self) -> None:
        used = [index for index in range(len(self.header)) if any(row[index][0] for row in self.rows)]
        self.header = [self.header[index] for index in used]
        self.rows = [[row[index] for index in used] for row in self.rows]

    def holds(self, text: str) -> bool:
        """Whether a number's entry holds it."""
        return any(text in entry for row in self.rows for entry, _ in row[self.labels :])

    def _mark(self, note: str) -> str:
        rounds, letter = divmod(len(self.marks), 26)
        return self.marks.setdefault(note, string.ascii_lowercase[letter] + str(rounds or ""))

    def latex(self, caveats: Sequence[str], terms: dict[str, str]) -> str:
        def entry(text: str, marks: str) -> str:
            return to_latex(text) + (rf"\textsuperscript{{{marks}}}" if marks else "")

        def head(text: str, side: str) -> str:
            lines = re.findall(rf"\S.{{0,{HEAD_CHARACTERS}}}(?= |$)|\S+", text)
            return rf"\shortstack[{side}]{{" + r"\\".join(rf"\strut {to_latex(line)}" for line in lines) + "}"

        widths = [max(len(row[index][0]) for row in self.rows) for index in range(self.labels)]
        sides = "l" * self.labels + "r" * (len(self.header) - self.labels)
        columns = (
            "".join("l" if width <= PROSE_CHARACTERS else "p{5cm}" for width in widths) + sides[self.labels :]
        )
        caption = to_latex(". ".join([self.title, *caveats, self.caption]).strip())
        caption = rf"\caption{{{caption}}}\label{{tab:{self.name}}}"
        top = [r"\toprule", " & ".join(map(head, self.header, sides)) + r" \\", r"\midrule"]
        body = [" & ".join(entry(*pair) for pair in row) + r" \\" for row in self.rows] + [r"\bottomrule"]
        notes = [rf"\textsuperscript{{{mark}}}{to_latex(note)}\par" for note, mark in self.marks.items()]
        notes += [rf"\emph{{{to_latex(term)}:}} {to_latex(meaning)}" for term, meaning in terms.items()]
        notes = [r"{\footnotesize\raggedright", *notes, r"\par}"]
        if len(self.rows) > FLOAT_ROWS:
            lines = [r"{\tiny\setlength{\tabcolsep}{3pt}", rf"\begin{{longtable}}{{{columns}}}"]
            lines += [caption + r" \\", *top, r"\endfirsthead", *top, r"\endhead", *body]
            lines += [r"\end{longtable}}", *notes]
        else:
            lines = [r"\begin{table*}", caption, r"\smallskip\centering"]
            lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
            lines += [rf"\begin{{tabular}}{{{columns}}}", *top, *body, r"\end{tabular}}"]
            lines += [r"\par\smallskip", *notes, r"\end{table*}"]
        return "\n".join([r"% Needs \usepackage{booktabs,graphicx,longtable}", *lines, ""])
