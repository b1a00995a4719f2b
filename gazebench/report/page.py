"""Every file of a sweep's report."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2

from gazebench.evaluation.metric import Metric
from gazebench.report import PAGE, TEMPLATE, figures, methods, overview, tables
from gazebench.report.answer import MAX_VERDICTS, answer
from gazebench.report.drawing import Plot, save, styled
from gazebench.report.paper import paper_tables
from gazebench.report.ranking import Ranking, leading, rankings
from gazebench.report.study import Study, grouped, is_of_stream
from gazebench.report.table import Table, file_name
from gazebench.report.temporal import stride_by_context
from gazebench.results.folder import FIGURES

PAGE_ROWS = 150  # of each table; its LaTeX file has them all


def _sections(study: Study, contested: list[Ranking]) -> Iterator[tuple[str, Iterable[Table | Plot]]]:
    yield "Missing results", [overview.holes_table(study)]
    yield "Leaderboard", tables.ranking_tables(contested)
    for ranking in leading(contested)[:1]:
        yield "Leaderboard", [*figures.leaderboard(ranking), *figures.costs(ranking)]
    # The first answer that is declared only stands in where there is no other.
    answered = {ranking.metric for ranking in contested}
    others = [metric for metric in study.answers[1:] if metric not in answered and not study.sweep.objective]
    for ranked in (contested, *(rankings(study, metric) for metric in others)):
        pairs = list(itertools.islice(tables.differences(ranked), tables.MAX_COMPARISONS + 1))
        yield "Paired differences", [*tables.paired_tables(pairs), *figures.paired(study, pairs)]
    yield "Stride and context", stride_by_context(study)
    yield "The paper", paper_tables(study)
    declared = grouped(study.declared.values(), lambda metric: metric.table)
    leads = {metric.table for metric in study.answers[1:]} | {metric.table for metric in answered}
    order = [contender.name for ranking in contested[:1] for contender in ranking.ranked]
    of_pairs: list[Metric] = []
    for title in sorted(declared, key=lambda title: (title not in leads, is_of_stream(declared[title][0]))):
        section, metrics = title.partition(":")[0], declared[title]
        yield section, tables.metric_tables(study, metrics)
        if not all(metric.family for metric in metrics):
            of_pairs += metrics
        elif title not in leads:
            yield section, figures.measures(study, file_name(title), f"{title}.", metrics)
        yield section, figures.special(study, metrics, order)
    yield "Comparison", figures.measures(study, "comparison", "Each setting on each pair.", of_pairs)
    yield "Tokens", figures.token_maps(study)
    yield "Flags", [overview.flags_table(study)]
    yield "Data", [overview.datasets_table(study)]


def _key(study: Study, table: Table) -> Iterator[str]:
    """What a caption must explain: only what is there."""
    if table.holds(" ± "):
        kind = "population" if study.population else "sample"
        yield f"Values with ± are the mean and {kind} standard deviation over seeds."
    if table.holds("["):
        yield f"Brackets hold {study.intervals}."
    if any("↔" in row[1][0] for row in table.rows):
        yield "Rows with ↔ pool the seeds of both directions."


def render(study: Study) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files, with the page last, and what the terminal prints."""
    files, ranked = {"results.csv": overview.results_csv(study)}, rankings(study)
    contested = [ranking for ranking in ranked if len(ranking.contenders) > 1]
    sections: dict[str, list[dict[str, Any]]] = {}
    uses: Counter[tuple[type, str]] = Counter()
    with styled():
        for title, items in _sections(study, contested):
            for item in (item for item in items if isinstance(item, Plot) or item.rows):
                uses[type(item), item.name] += 1
                name = item.name if (count := uses[type(item), item.name]) == 1 else f"{item.name}_{count}"
                shown: dict[str, Any] = {"name": name, "terms": tables.terms(item.metrics)}
                if isinstance(item, Plot):
                    files[f"{FIGURES}/{name}.pdf"], svg = save(item.figure, study.caveats, "pdf", "svg")
                    shown |= {"plot": item, "svg": svg[svg.index(b"<svg") :].decode()}
                else:
                    item.name, item.caption = name, " ".join([item.caption.strip(), *_key(study, item)])
                    shown |= {"table": item, "latex": item.latex(study.caveats, shown["terms"])}
                    files[f"tables/{name}.tex"] = shown["latex"].encode()
                sections.setdefault(title, []).append(shown)
    found, references = answer(study, ranked), methods.references(study)
    paragraph = methods.paragraph(study, any(ranking.has_intervals for ranking in ranked))
    files |= {"methods.tex": methods.latex(paragraph).encode(), "references.bib": references.encode()}
    source = Path(__file__).with_name(TEMPLATE).read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        study=study,
        answer=found,
        sections=sections,
        methods=paragraph,
        references=references,
        page_rows=PAGE_ROWS,
    )
    printed = map(tables.ranking_table, leading(contested)[:MAX_VERDICTS])
    summary = {"tables": [(table.title, table.header, table.rows) for table in printed], "answer": found}
    return files | {PAGE: page.encode()}, summary
