"""Small cases worked by hand, and checks against other libraries."""

import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import logistic
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.preprocessing import scale
from sklearn.utils import compute_sample_weight

from gazebench import make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.evaluation import Score, motifs, queries
from gazebench.evaluation.classes import class_sums
from gazebench.evaluation.distortion import decoding_error_deg
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.mixture import mixture_nats
from gazebench.evaluation.probes import fit_probe, probe_labels, probe_windows
from gazebench.evaluation.regret import excerpts
from gazebench.evaluation.ridge import STRENGTHS, fit_ridge
from gazebench.evaluation.scores import ratio
from gazebench.evaluation.stream_health import token_shares, vocabulary_health
from gazebench.evaluation.transfer import r_squared
from tests.helpers import REPOSITORY, events_at, sequences, simulated


def overlap(*arguments):
    return {
        metric.name.removeprefix("motif/"): value
        for metric, value in motifs.motif_overlap(*arguments).items()
    }


def test_r_squared():
    assert r_squared(np.array([[0, 0], [2, 4]]), mse=0.5) == 0.8


def test_motifs_stay_inside_sequences():
    found = overlap(sequences([0, 1, 2], [3, 0]), sequences([0, 1, 2, 3]), sequences([1, 2, 3, 4]), 5)
    assert found == approx(
        {"support_overlap": 1, "jaccard_2": 2 / 4, "jaccard_3": 1 / 2}
        | {"unseen_1": 1 / 4, "unseen_2": 2 / 3, "unseen_3": 1}
    )


def test_ties_among_motifs_go_to_the_lower_ids(monkeypatch):
    monkeypatch.setattr(motifs, "TOP_MOTIFS", 2)
    source, target = sequences([4, 4, 4], [3, 3], [0, 1]), sequences([4, 4], [0, 1])
    assert overlap(source, target, target, 5)["jaccard_2"] == 1


def test_a_cut_training_split_has_the_asked_size_and_a_piece_of_everyone():
    whole = sequences(np.arange(100), np.arange(100, 400), np.arange(400, 1001))
    cut = excerpts(whole, 100, seed=0)
    assert cut.lengths.tolist() == [10, 30, 60] and cut.recording.tolist() == [0, 1, 2]
    assert np.sum(np.diff(cut.values) != 1) == 2
    assert (
        cut.values.tolist()
        == excerpts(whole, 100, 0).values.tolist()
        != excerpts(whole, 100, 1).values.tolist()
    )


def test_stream_health():
    tokens = make_tokenizer().encode(events_at([0, 100, 200, 300, 400], [0, 0, 5, 90, 90]))
    health = token_shares(make_tokenizer(), [tokens, tokens.long_sequences(6)])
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
    health = token_shares(
        tokenizer, [tokenizer.encode(events_at([0, 100, 200, 300, 400], [0, 0, 5, 90, 90]))]
    )
    assert (health["zero_share"], health["no_target_share"]) == approx((zero_share, 0.2))


def test_distortion_is_the_distance_to_the_cell_centre():
    tokenizer = make_tokenizer("anchor_ang")
    tokens = tokenizer.encode(events_at([0, 50], [2, 3], [2, 2]))
    assert decoding_error_deg(tokenizer, [tokens]) == approx([0, 1])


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


def class_scores(truth, guesses):
    """Balanced accuracy and macro-F1, from the sums of three recordings."""
    stream = SimpleNamespace(
        all_recordings=range(3),
        sum=lambda metric, _, total, count, label: Score(metric.name, total, count, label=label),
    )
    metrics = [Metric(name, "", "") for name in ("accuracy", "f1")]
    rows = list(class_sums(stream, *metrics, np.arange(len(truth)) % 3, np.eye(4)[truth], guesses, "abcd"))
    return [ratio(row for row in rows if row.metric == metric.name) for metric in metrics]


def test_class_scores_match_scikit_learn_and_are_at_chance_on_shuffled_labels():
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 8000, p=[0.4, 0.3, 0.2, 0.1])
    states = np.eye(8)[labels] + rng.normal(0, 0.5, (8000, 8))
    guesses = fit_probe(states[:4000], labels[:4000]).predict(states[4000:])
    expected = [
        balanced_accuracy_score(labels[4000:], guesses),
        f1_score(labels[4000:], guesses, average="macro"),
    ]
    assert class_scores(labels[4000:], np.eye(4)[guesses]) == approx(expected) and expected[1] > 0.7
    labels = rng.permutation(labels)
    guesses = fit_probe(states[:4000], labels[:4000]).predict(states[4000:])
    chance = class_scores(labels[4000:], np.full((4000, 4), 0.25))
    assert class_scores(labels[4000:], np.eye(4)[guesses]) == approx(chance, abs=0.04) and chance[0] == 0.25


@pytest.mark.parametrize("features", [6, 150])
def test_the_ridge_probe_is_scikit_learns_with_the_strength_that_left_out_people_choose(features):
    rng = np.random.default_rng(0)
    labels, people = rng.choice(3, 90, p=[0.6, 0.3, 0.1]), np.arange(90) % 5
    vectors = (
        rng.normal(size=(90, features))
        + np.eye(features)[labels] * 2
        + rng.normal(size=(5, features))[people]
    )
    x, y, weight = scale(vectors), np.eye(3)[labels], compute_sample_weight("balanced", labels)

    def fitted(strength, rows):
        return Ridge(strength).fit(x[rows], y[rows], weight[rows])

    def left_out_error(strength):
        return sum(
            weight[own] @ ((fitted(strength, ~own).predict(x[own]) - y[own]) ** 2).sum(axis=1)
            for own in people == np.arange(5)[:, None]
        )

    probe = fit_ridge(vectors, labels, people, 3)
    assert STRENGTHS[0] < probe.strength == min(STRENGTHS, key=left_out_error) < STRENGTHS[-1]
    assert_allclose(probe.scores(vectors), fitted(probe.strength, people >= 0).predict(x), atol=1e-6)


def test_queries_start_after_each_tick_and_stay_in_their_segment():
    time_ms = np.r_[np.arange(0, 700, 70), np.arange(1030, 1300, 70)]
    found = queries.make_queries([make_recording(time_ms, time_ms / 100, -time_ms / 200)], 200, 200, 1000)
    assert found.time_ms.tolist() == [0, 210, 420, 1030]
    assert found.cells.tolist() == [[20, -10]] * 4


@pytest.mark.parametrize("name", [None, "ang_delta", "ang_state_and_motion", "recommended"])
def test_a_heads_inputs_never_see_past_the_query(name):
    inputs = partial(queries.token_inputs, make_tokenizer(name)) if name else queries.raw_inputs
    whole = simulated().recordings[0]
    times_ms = queries.make_queries([whole], 200, 200, 1000).time_ms[::20]
    cut = [inputs(whole.until(time_ms), np.array([time_ms]))[0] for time_ms in times_ms]
    assert_allclose(cut, inputs(whole, times_ms), atol=1e-5)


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


@pytest.mark.slow
def test_minirocket_leaves_torchs_threads_alone():
    script = (
        "import numpy, torch; from gazebench.evaluation import baselines;"
        "from tests.helpers import simulated;"
        "torch.set_num_threads(1); torch.get_num_threads(); baselines.KERNELS = 84;"
        "baselines.minirocket(simulated(duration_s=5).recordings, 2000)(numpy.arange(4));"
        "print(torch.get_num_threads())"
    )
    # numba sets its threads once in a process.
    assert subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY, text=True).strip() == "1"
