"""Pooling and intervals, against numbers worked by hand and known truths."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gazebench.errors import ConfigError
from gazebench.evaluation import Evaluation, Metric, Score, Undefined
from gazebench.evaluation.intervals import interval, mean_interval, nested_interval
from gazebench.evaluation.scores import Scores
from gazebench.evaluation.selection import EvalSettings
from gazebench.settings import preset

DECLARED = EvalSettings.named("full").declared()


def fold(**sums):
    """Such as `ood_bits={"ann": (total, count)}`."""
    rows = [
        Score(name.replace("_", "/", 1), *pair, "study", person, person)
        for name, people in sums.items()
        for person, pair in people.items()
    ]
    return Scores(DECLARED, rows)


def test_formulas_are_taken_of_the_pooled_losses_and_a_repeated_recording_weighs_once():
    first = fold(ind_bits={"a": (10, 10)}, ood_bits={"x": (30, 10), "y": (20, 10)})
    second = fold(ind_bits={"b": (90, 30)}, ood_bits={"x": (50, 10)})
    pooled = Scores.pooled([first, second])
    assert [pooled.value(name) for name in ("ind/bits", "ood/bits", "ood/ppl")] == [2.5, 3, 8]
    assert pooled.value("ood/degradation") == approx(2**0.5 - 1)


def test_normalised_regret_needs_a_lead():
    scores = fold(
        ood_bits={"x": (5, 1)},
        regret_reference_bits={"x": (4, 1)},
        regret_unigram_bits={"x": (6, 1)},
        regret_markov_bits={"x": (4, 1)},
    )
    assert scores.value("regret/norm_unigram") == 0.5
    assert isinstance(scores.value("regret/norm_markov"), Undefined)


def test_declarations_survive_being_stored():
    assert all(Metric.from_json(json.loads(json.dumps(one.to_json()))) == one for one in DECLARED.values())


def seeds_of(values, counts):
    return [
        [
            Score("m", value * count, count, person=str(n), recording=str(n))
            for n, (value, count) in enumerate(zip(row, counts, strict=True))
        ]
        for row in np.atleast_2d(values)
    ]


def coverage(method, people, size_spread, seeds, trials):
    """The true difference is 0.3 bits."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(trials):
        counts = np.ceil(rng.lognormal(7, size_spread, people))
        second = rng.normal(0.5, 0.3, people) + rng.normal(0, 0.02, (seeds, people))
        first = second + 0.3 + rng.normal(0, 0.2, people) + rng.normal(0, 0.03, (seeds, 1))
        found = method(seeds_of(first, counts), seeds_of(second, counts))
        covered += found.low <= 0.3 <= found.high
    return covered / trials


@pytest.mark.parametrize(
    ("people", "size_spread", "seeds"), [(5, 0, 3), (5, 1, 1), (10, 0.5, 3), (10, 1.5, 1)]
)
def test_intervals_cover_a_known_difference_from_five_people_up(people, size_spread, seeds):
    assert 0.94 <= coverage(interval, people, size_spread, seeds, 1500) < 0.99


def test_the_papers_nested_intervals_are_too_narrow(monkeypatch):
    monkeypatch.setattr("gazebench.evaluation.intervals.NESTED_REPLICATES", 100)
    assert coverage(nested_interval, 20, 0.5, 3, 60) < 0.88


def test_people_of_one_size_give_nearly_students_interval():
    values = np.random.default_rng(0).normal(size=40)
    found, expected = interval(seeds_of(values, [7] * 40)), stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == approx(expected, abs=0.005)


def test_the_estimate_weighs_tokens_within_a_dataset_and_datasets_equally():
    first, second = seeds_of([1, 2], [10, 30]), seeds_of([0.5, 0.5], [10, 10])
    assert interval(first, second).estimate == 1.25
    assert mean_interval([first, second])[::3] == (1.125, 4)


class Twin(Evaluation):
    metrics = (Metric("twin/a", "", ""),)
    horizon_ms: float = 1


class Copycat(Evaluation):
    metrics = (Metric("regret/raw", "", ""),)


@pytest.mark.parametrize(
    ("measure", "settings", "message"),
    [
        ("Twin", {}, "horizon_ms is a setting of both Forecast and Twin"),
        ("Copycat", {}, "declares regret/raw, as another does"),
        ("fold", {}, "is not a"),
        ("Copycat", {"horizon": 1}, "Did you mean horizon_ms"),
    ],
)
def test_evaluations_that_clash_are_refused(measure, settings, message):
    shipped = preset("eval", "forecast")["measures"]
    with pytest.raises(ConfigError, match=message):
        EvalSettings.named("forecast", measures=shipped | {"own": f"{__name__}.{measure}"}, **settings)
