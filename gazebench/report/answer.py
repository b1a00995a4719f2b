"""A sweep's answer in plain sentences: what won, by how much, how sure that is, and what would mislead."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gazebench.report.paired import FEW_PEOPLE, Contender, estimate, merit
from gazebench.report.ranking import MAX_INTERVALS, Ranking, best_first, leading
from gazebench.report.study import Row, Study
from gazebench.report.words import describe, grouped, listed, number, unique
from gazebench.results.privacy import WITHHELD
from gazebench.results.sweeps import Objective

MAX_VERDICTS, MAX_FLAGS = 4, 5
SEARCH_ONLY = ("-m", "--multirun", "hydra/", "hydra.", "objective", "eval.split")


class Answer(NamedTuple):
    verdicts: list[tuple[str, str]]  # each one's headline, which may be empty, and its grounds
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
        found.verdicts.extend(verdicts(chosen))
        rows = _doubts(study, chosen, found)
    elif study.results:
        found.verdicts.append(("", "These jobs have no score that ranks their settings."))
        found.commands["To rank them by forecast gain"] = _command(study, "eval=forecast")
    flags = grouped(((text, row.condition.setting) for row in rows for text in row.flags()), lambda at: at[0])
    for text, raised in list(flags.items())[:MAX_FLAGS]:
        is_general = {setting for _, setting in raised} == {row.condition.setting for row in rows}
        found.cautions.append(text if is_general else f"{listed(setting for _, setting in raised)}: {text}")
    if len(flags) > MAX_FLAGS:
        found.cautions.append("The report's table of flags has more.")
    return found


def verdicts(rankings: list[Ranking]) -> Iterator[tuple[str, str]]:
    if len(rankings) > MAX_VERDICTS and all(len(ranking.ranked) == 1 for ranking in rankings):
        low, *_, high = sorted(rankings, key=lambda ranking: ranking.ranked[0].mean.value or 0)
        ends = " to ".join(f"{_value(end.ranked[0])} ({end.task or end.source})" for end in (low, high))
        yield "", f"{low.metric.title} runs from {ends}. These are scored on different data, so none wins."
        return
    yield from ((_headline(ranking), " ".join(_grounds(ranking))) for ranking in rankings[:MAX_VERDICTS])
    if len(rankings) > MAX_VERDICTS:
        yield "", f"{len(rankings) - MAX_VERDICTS} more rankings are in the report."


def _name(contender: Contender) -> str:
    return f"the baseline {contender.name}" if contender.is_baseline else contender.name


def _value(contender: Contender) -> str:
    return f"{contender.mean.text} {contender.metric.unit}".strip()


def _interval(ranking: Ranking, *ends: float) -> str:
    return "95% interval " + " to ".join(number(end, ranking.metric.digits) for end in sorted(ends))


def _headline(ranking: Ranking) -> str:
    best, *others = ranking.ranked
    if not (gaps := {other: estimate(best, other) for other in others[: MAX_INTERVALS - 1]}):
        return ""
    close = [_name(other) for other, gap in gaps.items() if gap.lead < 1 and not gap.no_verdict]
    doubt, forbidding = gaps[others[0]].doubt, gaps[others[0]].no_verdict
    if doubt == FEW_PEOPLE and len(ranking.datasets) > 1:
        doubt += " in one of the datasets"
    if forbidding:
        return f"No verdict: {forbidding[0]}"
    if not ranking.has_gaps:
        return "No verdict: these settings' tokens differ, and coarser ones always have a lower loss."
    if ranking.mixes_alphabets:
        return f"No verdict: {doubt}." if doubt else ""
    if doubt:
        rivals = f" It may be no better than {listed(close)}." if close else ""
        return f"Cautious recommendation: {_name(best)}. It is only the best guess, as {doubt}.{rivals}"
    if len(close) == len(gaps):
        return f"The data cannot tell {listed([_name(best), *close])} apart."
    tied = " The data cannot tell them apart." if close else ""
    return f"Recommendation: {listed([_name(best), *close], 'or')}.{tied}"


def _grounds(ranking: Ranking) -> Iterator[str]:
    settings = [contender for contender in ranking.ranked if not contender.is_baseline]
    baselines = [contender for contender in ranking.ranked if contender.is_baseline]
    leader, title = (settings or baselines)[0], ranking.metric.title.lower()
    where = f"On {listed(name.removesuffix(' (source)') for name in ranking.datasets)}, {ranking.conditions}"
    value = _value(leader) + (f" ({_interval(ranking, *leader.score.bar)})" if leader.score.bar else "")
    if leader in ranking.on_fewer_people:
        yield f"{where}, {leader.name} leads on the people it was scored on, where its {title} is {value}."
    elif len(settings) > 1:
        extreme = "lowest" if ranking.metric.better == "lower" else "highest"
        yield f"{where}, {leader.name} has the {extreme} {title} of {len(settings)} settings: {value}."
    else:
        yield f"{where}, the {title} of {leader.name} is {value}."
    for rival in [*settings[1:2], *baselines[:1]] if settings and ranking.has_gaps else []:
        yield _lead(ranking, leader, rival, _name(rival))
    # Its own controls, such as its untrained model, matter only where it does not beat them.
    controls, _ = best_first((replace(leader, metric=metric) for metric in ranking.controls), ranking.metric)
    if controls and controls[0].mean.value is not None and estimate(leader, controls[0]).lead < 1:
        yield _lead(ranking, leader, controls[0], f"its own baseline {controls[0].name}")
    for metric in ranking.companions:
        both = (replace(setting, metric=metric) for setting in settings[:2])
        if values := [f"{_value(own)} for {own.name}" for own in both if own.mean.value is not None]:
            yield f"{metric.title} is {' and '.join(values)}."


def _lead(ranking: Ranking, leader: Contender, rival: Contender, name: str) -> str:
    if not (found := estimate(leader, rival)).interval:
        return f"It cannot be paired with {name}: {found.doubt}."
    gap, low, high, people = found.interval
    side = "ahead of" if merit(gap, ranking.metric) >= 0 else "behind"
    text = f"It is {number(abs(gap), ranking.metric.digits)} {side} {name}"
    if found.doubt == FEW_PEOPLE:
        return f"{text}, and does better for {found.ahead_for} of the {people} people tested."
    if found.doubt or found.no_verdict:
        return f"{text}."
    interval = _interval(ranking, low, high) if gap >= 0 else _interval(ranking, -low, -high)
    sure = "a clear difference" if found.lead else "which is within the noise"
    return f"{text}, {sure} ({interval}, over {people} people)."


def _doubts(study: Study, rankings: list[Ranking], found: Answer) -> list[Row]:
    """Add what stands in the way of an answer, with its remedy. The rows are those of the leaders."""
    if mixed := next((ranking for ranking in rankings if ranking.mixes_alphabets), None):
        found.cautions.append(
            f"{mixed.metric.title} is counted per token, and these settings' tokens differ, so it does not "
            "say which is the better representation."
        )
        found.commands["To rank them on one scale"] = _command(study, "eval=forecast")
    unranked = (own for ranking in rankings for own in ranking.swept if own.mean.text == "NA")
    for reason, same in grouped(unranked, lambda own: own.mean.notes[0]).items():
        found.cautions.append(f"No rank for {listed(own.name for own in same)}: {reason}.")
    leaders = [leader for ranking in rankings for leader in best_first(ranking.swept, ranking.metric)[0][:2]]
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
    grounds = (
        f"The best {objective.metric} on validation data is {number(scored[best])}; the trials run from "
        f"{number(min(scored.values()))} to {number(max(scored.values()))}. It was chosen on that data, so "
        "the score flatters it."
    )
    found.verdicts.append((f"The best of {len(scored)} trials has {describe(best.params)}.", grounds))
    settings = (f"{axis}={value}" for axis, value in best.params.items())
    found.commands["To score it on test data"] = _command(study, *settings, dropped=SEARCH_ONLY)
    return [Row(condition, condition.pair) for condition in study.conditions if best in condition.jobs]


def _command(study: Study, *settings: str, dropped: tuple[str, ...] = ()) -> str:
    """The sweep's command with these settings in place of any that were typed."""
    dropped += ("hydra.sweep.dir=", *(setting.lstrip("+").partition("=")[0] + "=" for setting in settings))
    words = shlex.split(study.sweep.command)
    kept = [word for word in words[3:] if not word.lstrip("+").startswith(dropped)]
    command = shlex.join([*words[:3], *kept, *settings])
    return f"{command}  # with your own values for {WITHHELD}" if WITHHELD in command else command
