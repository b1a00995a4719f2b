"""Every file of a sweep's report."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2

from gazebench.report import figures, methods, overview, paper, tables
from gazebench.report.answer import MAX_VERDICTS, answer
from gazebench.report.drawing import Plot, save, styled
from gazebench.report.ranking import Ranking, leading, rankings
from gazebench.report.study import Study, is_of_stream
from gazebench.report.table import Table
from gazebench.report.words import PAGE, grouped, terms, unique
from gazebench.results.folder import FIGURES

PAGE_ROWS = 150  # of each table; its LaTeX file has them all


def _sections(study: Study, ranked: list[Ranking]) -> Iterator[tuple[str, Iterable[Table | Plot]]]:
    yield "Missing results", [overview.holes_table(study)]
    contested = [ranking for ranking in ranked if len(ranking.contenders) > 1]
    leaders = leading(contested)
    for ranking in contested[: tables.MAX_RANKINGS]:
        first, *details = tables.ranking_tables(ranking, folded=ranking not in leaders)
        if len(contested) > tables.MAX_RANKINGS:
            first.caption += f" Only the first {tables.MAX_RANKINGS} of {len(contested)} rankings are made."
        yield (
            "Leaderboard",
            [first, *details, *(figures.leaderboard(ranking) if ranking in leaders[:1] else [])],
        )
    # The first answer that is declared, the plain loss, only stands in where there is no other.
    # A search's trials were chosen on the data that would compare them.
    answered = unique(ranking.metric for ranking in ranked)
    compared = () if study.sweep.objective else unique([*study.answers[1:], *answered])
    for metric in compared:
        own = [ranking for ranking in ranked if ranking.metric == metric] or rankings(study, metric)
        for table in tables.paired_tables(metric, own):
            yield "Paired differences", [table, *figures.paired(table)]
    yield "Stride and context", paper.stride_by_context(study)
    yield "The paper", paper.paper_tables(study)
    declared, leads = grouped(study.declared.values(), lambda own: own.table), {own.table for own in compared}
    order = [contender.name for ranking in leaders[:1] for contender in ranking.ranked]
    of_pairs = [
        metric for same in declared.values() if not all(own.family for own in same) for metric in same
    ]
    for title in sorted(declared, key=lambda title: (title not in leads, is_of_stream(declared[title][0]))):
        section, metrics = title.partition(":")[0], declared[title]
        yield section, tables.metric_tables(study, metrics)
        if metrics[0] not in of_pairs and title not in leads:
            yield section, figures.measures(study, tables.file_name(title), f"{title}.", metrics)
        yield section, figures.special(study, metrics, order)
    yield "Comparison", figures.measures(study, "comparison", "Each setting on each pair.", of_pairs)
    yield "Tokens", figures.token_maps(study)
    yield "Flags", [overview.flags_table(study)]
    yield "Data", [overview.datasets_table(study)]


def _caption(study: Study, item: Table | Plot) -> str:
    """It explains only what is there."""
    is_table, texts = isinstance(item, Table), [entry.text for entry in item.numbers]
    kind, sentences = "population" if study.population else "sample", [item.caption]
    if any("±" in text for text in texts):
        what = "Values with ± are the mean and" if is_table else "Bars, which test nothing, are the"
        sentences.append(f"{what} {kind} standard deviation over seeds.")
    if any("[" in text for text in texts):
        sentences.append(f"{'Brackets hold' if is_table else 'Bars are'} {study.intervals}.")
    if isinstance(item, Table) and any("↔" in text for row in item.rows for text, _ in row[:2]):
        sentences.append("Rows with ↔ pool the seeds of both directions.")
    return " ".join(sentences).strip()


def render(study: Study) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files, with the page last, and what the terminal prints."""
    files, ranked = {"results.csv": overview.results_csv(study)}, rankings(study)
    sections: dict[str, list[dict[str, Any]]] = {}
    uses: Counter[tuple[type, str]] = Counter()
    printed = []
    with styled():
        for title, items in _sections(study, ranked):
            for item in (item for item in items if isinstance(item, Plot) or item.rows):
                uses[type(item), item.name] += 1
                name = item.name if (count := uses[type(item), item.name]) == 1 else f"{item.name}_{count}"
                shown: dict[str, Any] = {
                    "name": name,
                    "terms": terms(item.metrics),
                    "caption": _caption(study, item),
                }
                if isinstance(item, Plot):
                    files[f"{FIGURES}/{name}.pdf"], svg = save(item.figure, study.caveats, "pdf", "svg")
                    shown["svg"] = svg[svg.index(b"<svg") :].decode()
                else:
                    if item.name == "leaderboard" and not item.folded:
                        printed.append((item.title, item.header, item.rows))
                    item.name, item.caption = name, shown["caption"]
                    shown |= {"table": item, "latex": item.latex(study.caveats, shown["terms"])}
                    files[f"tables/{name}.tex"] = shown["latex"].encode()
                sections.setdefault(title, []).append(shown)
    found, references = answer(study, ranked), methods.references(study)
    paragraph = methods.paragraph(study, any(own.score.bar for r in ranked for own in r.ranked[:1]))
    files |= {"methods.tex": methods.latex(paragraph).encode(), "references.bib": references.encode()}
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        study=study, answer=found, sections=sections, files=files, methods=paragraph, page_rows=PAGE_ROWS
    )
    return files | {PAGE: page.encode()}, {"tables": printed[:MAX_VERDICTS], "answer": found}
