"""Every file of a sweep's report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

from gazebench.report import figures, leaderboard, measures, overview, paired
from gazebench.report.drawing import Plot, save, styled
from gazebench.report.jobs import Job
from gazebench.report.outputs import PAGE
from gazebench.report.paper import paper_table
from gazebench.report.study import Study
from gazebench.report.table import Table
from gazebench.results.folder import FIGURES
from gazebench.results.sweeps import Sweep

PAGE_ROWS = 150  # of each table; its LaTeX file has them all


def _sections(study: Study) -> Iterator[tuple[str, Sequence[Table | Plot]]]:
    boards, differences = leaderboard.boards(study), paired.differences(study)
    yield "Missing results", [overview.holes_table(study)]
    yield "Leaderboard", [*leaderboard.board_tables(study, boards), *figures.leaderboard(boards)]
    yield "Stride and context", [*figures.heatmap(study), measures.horizon_table(study)]
    yield "Transfer", [*figures.comparison(study), *measures.transfer_tables(study)]
    yield "Regret", [measures.regret_table(study), *paired.paired_tables(study, differences)]
    yield "Regret", [*figures.paired(study, differences)]
    yield "The paper", [paper_table(study, differences)]
    yield "Flags", [overview.flags_table(study)]
    yield "Probes", [*figures.probes(study), *measures.probe_tables(study)]
    yield "Structure", [*measures.structure_tables(study)]
    yield "Streams", [*figures.health(study), *measures.stream_tables(study)]
    yield "Streams", [*figures.kneser_ney(study), *figures.occupancy(study)]
    yield "Data", [overview.datasets_table(study)]


def render(sweep: Sweep, jobs: list[Job]) -> dict[str, bytes]:
    study = Study(sweep, jobs)
    files = {"results.csv": overview.results_csv(study)}
    kind = "population" if study.population else "sample"
    spread = f"Values with ± are the mean and {kind} standard deviation over seeds"
    sections: dict[str, list[dict[str, Any]]] = {}
    with styled():
        for title, items in _sections(study):
            for item in items:
                if isinstance(item, Plot):
                    files[f"{FIGURES}/{item.name}.pdf"], svg = save(item.figure, study.caveats, "pdf", "svg")
                    text = svg.decode()
                    sections.setdefault(title, []).append({"plot": item, "svg": text[text.index("<svg") :]})
                elif item.rows:
                    has_spread = any(" ± " in text for row in item.rows for text, _ in row)
                    files[f"tables/{item.name}.tex"] = item.latex(
                        study.caveats + [spread] * has_spread
                    ).encode()
                    sections.setdefault(title, []).append({"table": item})
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        study=study,
        sections=sections,
        spread=spread,
        statuses=Counter(job.status for job in jobs),
        seeds=len({job.about["seed"] for job in jobs}),
        folds=len({job.about["fold"] for job in jobs}),
        flagged=sum(bool(job.result and job.result.flags) for job in jobs),
        page_rows=PAGE_ROWS,
    )
    return files | {PAGE: page.encode()}
