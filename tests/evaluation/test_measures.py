"""Small cases worked by hand, and checks against other libraries."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import logistic
from sklearn.metrics import balanced_accuracy_score, f1_score

from gazebench import make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.evaluation import forecast, motifs
from gazebench.evaluation.bootstrap import Losses, paired_interval
from gazebench.evaluation.distortion import distortion
from gazebench.evaluation.health import stream_health, vocabulary_health
from gazebench.evaluation.mixture import mixture_nats
from gazebench.evaluation.probes import fit_probe, probe_labels, probe_windows, score_probe
from gazebench.evaluation.transfer import normalised_regret, regression, relative_change
from gazebench.evaluation.undefined import Undefined
from tests.helpers import events_at, sequences


def test_regret_degradation_and_regression():
    assert normalised_regret(source_bits=5, reference_bits=4, baseline_bits=6) == 0.5
    assert isinstance(normalised_regret(5, 4, 4), Undefined)
    assert relative_change(12, 8) == 0.5
    assert regression(np.array([[0, 0], [2, 4]]), np.array([[1, 0], [0, -1]])) == {"mse": 0.5, "r2": 0.8}


def test_motifs_stay_inside_sequences():
    found = motifs.motif_overlap(
        sequences([0, 1, 2], [3, 0]), sequences([0, 1, 2, 3]), sequences([1, 2, 3, 4]), 5
    )
    assert found == approx(
        {"support_overlap": 1, "jaccard_2": 2 / 4, "jaccard_3": 1 / 2}
        | {"unseen_1": 1 / 4, "unseen_2": 2 / 3, "unseen_3": 1}
    )


def test_ties_among_motifs_go_to_the_lower_ids(monkeypatch):
    monkeypatch.setattr(motifs, "TOP_MOTIFS", 2)
    source, target = sequences([4, 4, 4], [3, 3], [0, 1]), sequences([4, 4], [0, 1])
    assert motifs.motif_overlap(source, target, target, 5)["jaccard_2"] == 1


def test_stream_health():
    tokens = make_tokenizer().encode(events_at([0, 100, 200, 300, 400], [0, 0, 5, 50, 50]))
    health = stream_health(make_tokenizer(), [tokens, tokens.long_sequences(6)])
    assert (health["events"], health["tokens"], health["sequences"], health["dropped_sequences"]) == (
        10,
        5,
        1,
        1,
    )
    shares = [health[f"{name}_share"] for name in ("no_motion", "no_target", "zero", "out_of_range")]
    assert shares == approx([0.4, 0.2, 0.6, 0.2])
    assert health["tokens_per_s"] == approx(5 / 0.8)
    assert vocabulary_health(np.array([2, 1, 1, 0])) == {
        "entropy": 1.5,
        "top10_share": 1,
        "vocabulary_use": 0.75,
    }
    assert vocabulary_health(np.ones(40))["top10_share"] == approx(0.25)


@pytest.mark.parametrize(
    ("name", "settings", "zero_share"),
    [("ang_state_and_motion", {}, 0.6), ("ang_delta", {"zero_token": False}, 0)],
)
def test_shares_are_of_events_whatever_they_emit(name, settings, zero_share):
    tokenizer = make_tokenizer(name, **settings)
    health = stream_health(
        tokenizer, [tokenizer.encode(events_at([0, 100, 200, 300, 400], [0, 0, 5, 50, 50]))]
    )
    assert (health["zero_share"], health["no_target_share"]) == approx((zero_share, 0.2))


def test_distortion_is_the_distance_to_the_cell_centre():
    tokenizer = make_tokenizer("anchor_ang")
    tokens = tokenizer.encode(events_at([0, 50], [2, 3], [2, 2]))
    assert distortion(tokenizer, [tokens]) == approx({"rms_deg": 0.5**0.5, "p95_deg": 0.95})


def test_probe_labels():
    labels = probe_labels(events_at(np.arange(5) * 50, [0, 3, 1, 1.5, -2], [0, 1, 0, 0, 2]))
    assert labels["motion"].tolist() == [1, 1, 0, 1, -1]
    assert labels["quadrant"].tolist() == [0, 3, -1, 1, -1]
    assert labels["reversal"].tolist() == [-1, 1, -1, 1, -1]


def test_probe_windows_are_the_same_sixteen_events_for_every_representation():
    events = events_at(np.arange(30) * 50, np.random.default_rng(0).normal(0, 3, 30))
    one, two = (
        probe_windows([make_tokenizer(name).encode(events)])
        for name in ("event_only", "ang_state_and_motion")
    )
    assert one.last.tolist() == list(range(15, 29))
    assert two.last.tolist() == (2 * one.last + 1).tolist()
    assert (set(one.length), set(two.length)) == ({16}, {32})
    assert one.labels["motion"].tolist() == two.labels["motion"].tolist()


def test_probes_match_scikit_learn_and_are_at_chance_on_shuffled_labels():
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 8000, p=[0.4, 0.3, 0.2, 0.1])
    states = np.eye(8)[labels] + rng.normal(0, 0.5, (8000, 8))
    probe = fit_probe(states[:4000], labels[:4000])
    scores, guesses = score_probe(probe, states[4000:], labels[4000:]), probe.predict(states[4000:])
    assert scores["f1"] == approx(f1_score(labels[4000:], guesses, average="macro"))
    assert scores["balanced_accuracy"] == approx(balanced_accuracy_score(labels[4000:], guesses))
    assert scores["f1"] > 0.7
    labels = rng.permutation(labels)
    scores = score_probe(fit_probe(states[:4000], labels[:4000]), states[4000:], labels[4000:])
    assert scores["balanced_accuracy"] == approx(scores["chance_balanced_accuracy"], abs=0.025)
    assert scores["f1"] == approx(scores["chance_f1"], abs=0.04)


def coverage(nested, trials=200):
    """Twenty people of unequal weight and three seeds; the true difference is 0.3 bits."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(trials):
        counts = np.tile(rng.integers(200, 2000, 20), (3, 1))
        second = rng.normal(0.5, 0.3, 20) + rng.normal(0, 0.02, (3, 20))
        first = (
            second + 0.3 + rng.normal(0, 0.2, 20) + rng.normal(0, 0.02, (3, 1)) + rng.normal(0, 0.03, (3, 20))
        )
        interval = paired_interval(
            Losses(first * counts, counts), Losses(second * counts, counts), nested=nested
        )
        covered += interval.low <= 0.3 <= interval.high
    return covered / trials


def test_intervals_cover_a_known_difference_and_the_nested_ones_do_not():
    assert 0.90 <= coverage(nested=False) < 0.995
    assert coverage(nested=True, trials=100) < 0.88


def test_the_paired_estimate_weighs_tokens():
    first = Losses(np.array([[10.0, 60.0]]), np.array([[10, 30]]))
    assert paired_interval(first, Losses(np.array([[5.0, 5.0]]), np.array([[10, 10]]))).estimate == 1.25


def test_queries_start_after_each_tick_and_stay_in_their_segment():
    time_ms = np.r_[np.arange(0, 700, 70), np.arange(1030, 1300, 70)]
    queries = forecast.make_queries([make_recording(time_ms, time_ms / 100, -time_ms / 200)], 200)
    assert queries.time_ms.tolist() == [0, 210, 420, 1030]
    assert queries.cells.tolist() == [[20, -10]] * 4


@pytest.mark.parametrize("lags_ms", forecast.RAW_LAGS_MS)
def test_raw_inputs_never_see_past_the_query(lags_ms):
    path = np.random.default_rng(0).normal(size=(2, 400))
    whole = make_recording(np.arange(400) * 13.0, *path)
    queries = forecast.make_queries([whole], 200)
    one = forecast.Queries(*(column[15:16] for column in queries))
    cut = forecast.raw_inputs([whole.until(one.time_ms[0])], one, lags_ms)
    assert_allclose(cut[0], forecast.raw_inputs([whole], queries, lags_ms)[15])


def test_the_mixture_is_a_distribution_over_cells():
    cells = torch.cartesian_prod(torch.arange(-80.0, 81), torch.arange(-80.0, 81))
    mean, scale = np.array([[0.3, -5], [2, 4]]), np.array([[0.2, 3], [1, 4]])
    weight = torch.tensor([[0.25, 0.75]])
    mass = (
        -mixture_nats(weight.log(), torch.tensor(mean[None]), torch.tensor(np.log(scale)[None]), cells)
    ).exp()
    edges = [logistic.cdf(cells.numpy()[..., None] + half, mean, scale) for half in (0.5, -0.5)]
    assert_allclose(mass, ((edges[0] - edges[1]).prod(1) * weight.numpy()).sum(1), atol=1e-7)
    assert float(mass.sum()) == approx(1, abs=1e-5)
