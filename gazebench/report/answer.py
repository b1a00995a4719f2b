"""A sweep's answer in plain sentences: what won, by how much, how sure that is, and what would mislead."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gazebench.report import cautions
from gazebench.report.cautions import listed
from gazebench.report.paired import FEW_PEOPLE, Contender, merit
from gazebench.report.ranking import MAX_INTERVALS, Ranking, best_first, leading
from gazebench.report.study import Row, Study, describe, grouped, unique
from gazebench.report.table import number
from gazebench.results.privacy import WITHHELD
from gazebench.results.sweeps import Objective

MAX_VERDICTS, MAX_FLAGS = 4, 5
SEARCH_ONLY = ("-m", "--multirun", "hydra/", "hydra.", "objective", "eval.split")


class Answer(NamedTuple):
    paragraphs: list[str]
    cautions: list[str]
    commands: dict[str, str]  # by what each is for


def answer(study: Study, rankings: list[Ranking]) -> Answer:
    found = Answer([], [*(f"{caveat}." for caveat in study.caveats), *study.sweep.notes], {})
    if missing := len(study.jobs) - len(study.results):
        again = "Run the same command again to retry them."
        found.cautions.append(f"{missing} of the {len(study.jobs)} jobs have no result. {again}")
    rows = [Row(condition, condition.pair) for condition in study.conditions]
    if study.sweep.objective:
        rows = _search(study, study.sweep.objective, found)
    elif chosen := [ranking for ranking in leading(rankings) if ranking.ranked]:
        found.paragraphs.extend(paragraphs(chosen))
        rows = _doubts(study, chosen, found)
    elif study.results:
        found.paragraphs.append("These jobs have no score that ranks their settings.")
        found.commands["To rank them by forecast gain"] = _command(study, "eval=forecast")
    flags = list(_flags(rows))
    found.cautions.extend(flags[:MAX_FLAGS])
    if len(flags) > MAX_FLAGS:
        found.cautions.append(f"The report's table of flags has {len(flags) - MAX_FLAGS} more.")
    return found


def _flags(rows: list[Row]) -> Iterator[str]:
    """Each kind of flag once, with the settings that it concerns where those are not all."""
    raised = [(text, row.condition.setting) for row in rows for text in cautions.flags([row])]
    for alike in grouped(raised, lambda flag: cautions.wording(flag[0])).values():
        settings = unique(setting for _, setting in alike)
        is_general = len(settings) == len({row.condition.setting for row in rows})
        yield alike[0][0] if is_general else f"{listed(settings)}: {alike[0][0]}"


def paragraphs(rankings: list[Ranking]) -> Iterator[str]:
    if len(rankings) > MAX_VERDICTS and all(len(ranking.ranked) == 1 for ranking in rankings):
        low, *_, high = sorted(rankings, key=lambda ranking: ranking.ranked[0].mean.value or 0)
        ends = " to ".join(f"{_value(end.ranked[0])} ({end.task or end.source})" for end in (low, high))
        yield f"{low.metric.title} runs from {ends}. These are scored on different data, so none is a winner."
        return
    yield from (" ".join(_verdict(ranking)) for ranking in rankings[:MAX_VERDICTS])
    if len(rankings) > MAX_VERDICTS:
        yield f"{len(rankings) - MAX_VERDICTS} more rankings are in the report."


def _name(contender: Contender) -> str:
    return f"the baseline {contender.name}" if contender.is_baseline else contender.name


def _value(contender: Contender) -> str:
    return f"{number(contender.mean.value or 0, contender.metric.digits)} {contender.metric.unit}".strip()


def _interval(ranking: Ranking, low: float, high: float) -> str:
    return f"95% interval {number(low, ranking.metric.digits)} to {number(high, ranking.metric.digits)}"


def _verdict(ranking: Ranking) -> Iterator[str]:
    settings = [contender for contender in ranking.ranked if not contender.is_baseline]
    baselines = [contender for contender in ranking.ranked if contender.is_baseline]
    leader, title = (settings or baselines)[0], ranking.metric.title.lower()
    where = f"On {listed(ranking.datasets)}, {ranking.conditions}"
    value = _value(leader)
    if bounds := ranking.estimate(leader).bounds:
        value += f" ({_interval(ranking, *bounds)})"
    if len(settings) > 1:
        extreme = "lowest" if ranking.metric.better == "lower" else "highest"
        yield f"{where}, {leader.name} has the {extreme} {title} of {len(settings)} settings: {value}."
    else:
        yield f"{where}, the {title} of {leader.name} is {value}."
    if not settings:
        return
    yield from (_lead(ranking, leader, rival) for rival in [*settings[1:2], *baselines[:1]])
    # Its own controls, such as its untrained model, matter only where it does not beat them.
    own = [replace(leader, name=f"{metric.title} (its own)", metric=metric) for metric in ranking.controls]
    for control in best_first(own)[:1]:
        if control.mean.value is not None and not ranking.estimate(control, leader).is_behind:
            yield _lead(ranking, leader, control)
    for metric in ranking.companions:
        if (beside := replace(leader, metric=metric)).mean.value is not None:
            yield f"Its {metric.title.lower()} is {_value(beside)}."
    if len(ranking.ranked) > 1:
        yield from _recommendation(ranking)


def _lead(ranking: Ranking, leader: Contender, rival: Contender) -> str:
    found = ranking.estimate(leader, rival)
    if not found.interval:
        return f"It cannot be paired with {_name(rival)}: {found.doubt}."
    gap, low, high, people = found.interval
    side = "ahead of" if merit(gap, ranking.metric) >= 0 else "behind"
    text = f"It is {number(abs(gap), ranking.metric.digits)} {side} {_name(rival)}"
    if found.doubt == FEW_PEOPLE:
        return f"{text}, and does better for {found.ahead_for} of the {people} people tested."
    if found.doubt or found.no_verdict:
        return f"{text}."
    interval = _interval(ranking, low, high) if gap >= 0 else _interval(ranking, -high, -low)
    sure = "which is within the noise" if found.holds_zero else "a clear difference"
    return f"{text}, {sure} ({interval}, over {people} people)."


def _recommendation(ranking: Ranking) -> Iterator[str]:
    best, *others = ranking.ranked
    gaps = {other: ranking.estimate(other, best) for other in others[: MAX_INTERVALS - 1]}
    close = [_name(other) for other, gap in gaps.items() if not gap.is_behind and not gap.no_verdict]
    doubt, forbidding = gaps[others[0]].doubt, gaps[others[0]].no_verdict
    if doubt == FEW_PEOPLE and len(ranking.datasets) > 1:
        doubt += " in one of the datasets"
    if forbidding:
        yield f"No verdict: {forbidding[0]}"
    elif ranking.mixes_alphabets:
        yield from [f"No verdict: {doubt}."] if doubt else []
    elif doubt:
        yield f"Cautious recommendation: {_name(best)}. It is only the best guess, as {doubt}."
        yield from [f"It may be no better than {listed(close)}."] if close else []
    elif len(close) == len(gaps):
        yield f"The data cannot tell {listed([_name(best), *close])} apart."
    elif close:
        yield f"Recommendation: {listed([_name(best), *close], 'or')}. The data cannot tell them apart."
    else:
        yield f"Recommendation: {_name(best)}."


def _doubts(study: Study, rankings: list[Ranking], found: Answer) -> list[Row]:
    """Add what stands in the way of an answer, with its remedy. The rows are those of the leaders."""
    if mixed := next((ranking for ranking in rankings if ranking.mixes_alphabets), None):
        found.cautions.append(
            f"{mixed.metric.title} is counted per token, and these settings' tokens differ, so it does not "
            "say which is the better representation."
        )
        found.commands["To rank them on one scale"] = _command(study, "eval=forecast")
    leaders = [leader for ranking in rankings for leader in best_first(ranking.swept)[:2]]
    if untested := unique(text for leader in leaders for text in leader.untested):
        found.cautions.extend(untested)
        found.commands["To test everyone"] = _command(study, "split.fold=all")
    return [row for leader in leaders for row in leader.rows]


def _search(study: Study, objective: Objective, found: Answer) -> list[Row]:
    """Name the best trial, whose row is returned."""
    values = {job: job.result.metrics.get(objective.metric) for job in study.jobs if job.result}
    if not (scored := {job: value for job, value in values.items() if value is not None}):
        return []
    best = (min if objective.better == "lower" else max)(scored, key=scored.__getitem__)
    found.paragraphs.append(
        f"The best of {len(scored)} trials has {describe(best.params.items())}. Its {objective.metric} on "
        f"validation data is {number(scored[best])}; the trials run from {number(min(scored.values()))} to "
        f"{number(max(scored.values()))}. It was chosen on that data, so the score flatters it."
    )
    settings = (f"{axis}={value}" for axis, value in best.params.items())
    found.commands["To score it on test data"] = _command(study, *settings, dropped=SEARCH_ONLY)
    return [Row(condition, condition.pair) for condition in study.conditions if best in condition.jobs]


def _command(study: Study, *settings: str, dropped: tuple[str, ...] = ()) -> str:
    """The sweep's command with these settings in place of any that were typed."""
    dropped += ("hydra.sweep.dir=", *(f"{setting.partition('=')[0]}=" for setting in settings))
    words = shlex.split(study.sweep.command)
    kept = [word for word in words[3:] if not word.lstrip("+").startswith(dropped)]
    command = shlex.join([*words[:3], *kept, *settings])
    return f"{command}  # with your own values for {WITHHELD}" if WITHHELD in command else command
