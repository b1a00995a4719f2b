"""The learned tokenizer. Its contract and live use are tested with those of all the others."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gazebench import load_tokenizer, make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.data.shift import rotate
from gazebench.errors import ConfigError, DataError, StoreError
from gazebench.events import Tick
from gazebench.pipeline.job import Job
from gazebench.pipeline.streams import make_splits, make_streams
from gazebench.store.cache import Cache
from gazebench.tokenizers import learned, learned_inputs
from tests.helpers import simulated

*TRAINING, UNSEEN = simulated("sim_everyday", participants=5, duration_s=200, rate_hz=30).recordings
BRIEFLY = {"k": 16, "max_steps": 10}


@cache
def fitted():
    return make_tokenizer("learned", k=128, max_steps=500).fit(TRAINING)


def distance_deg(first_deg, second_deg):
    return np.linalg.norm(first_deg - second_deg, axis=1)


def test_a_rebuilt_path_is_near_the_gaze_and_stays_so_where_summed_steps_drift():
    tokens = fitted().encode(UNSEEN)
    path, gaze_deg = fitted().rebuild(tokens), tokens.events.position_deg
    error_deg = distance_deg(np.c_[path.yaw_deg, path.pitch_deg], gaze_deg)
    early_deg, late_deg = (half.mean() for half in np.array_split(error_deg, 2))
    summed_deg = gaze_deg[0] + fitted().decode(tokens.ids).cumsum(axis=0)
    assert error_deg.mean() < 0.5 * distance_deg(gaze_deg, gaze_deg.mean(axis=0)).mean()
    assert late_deg < 1.25 * early_deg
    assert late_deg < 0.2 * distance_deg(summed_deg, gaze_deg)[len(tokens) // 2 :].mean()


def test_ids_from_the_middle_of_a_recording_give_the_same_place():
    ids = fitted().encode(UNSEEN).ids
    whole, part = fitted().rebuild(ids), fitted().rebuild(ids[1000:])
    assert_allclose(part.yaw_deg[200:], whole.yaw_deg[1200:], atol=0.05)
    assert_allclose(np.diff(part.time_ms), 105)


def test_most_codes_are_used_and_an_id_decodes_to_about_its_step():
    tokens = fitted().encode(UNSEEN)
    assert len(set(tokens.ids)) > 0.7 * fitted().vocab_size
    steps = ~np.isnan(tokens.feature_deg[:, 0])
    step_deg, decoded_deg = tokens.feature_deg[steps], fitted().decode(tokens.ids[steps])
    assert distance_deg(decoded_deg, step_deg).mean() < 0.7 * distance_deg(0, step_deg).mean()


@pytest.mark.parametrize("rate_hz", [10, 30, 200])
@pytest.mark.parametrize("seen_ms", [20, 105])  # of each 105: gaps can put two events in one period
def test_there_are_under_ten_tokens_a_second_and_none_waits(rate_hz, seen_ms):
    time_ms = np.arange(0, 30_000, 1000 / rate_hz)
    recording = make_recording(time_ms, np.sin(time_ms), time_ms * 0, (time_ms + 10) % 105 < seen_ms)
    tokens = fitted().encode(recording)
    assert 0 < len(tokens) < 10 * recording.duration_s
    assert tokens.known_at_ms.tolist() == tokens.time_ms.tolist()


def test_the_inputs_of_a_steady_turn_are_what_saved_weights_expect():
    time_ms = np.arange(0, 4001, 10)
    events = Tick(period_ms=100).detect(make_recording(time_ms, time_ms / 100, time_ms * 0 - 5))

    def rightwards(size_deg, scale_deg):
        return [np.log1p(size_deg / scale_deg), 0, np.log(size_deg / scale_deg + 0.15)]

    moves = [(1 / 3, 0.2), (4, 1), (8, 1), (15, 2), (1 / 6, 0.2), (1 / 3, 0.2), (2, 0.5)]
    expected = np.hstack([rightwards(1, 0.3), 4, -0.5, 0, np.log(0.22), *(rightwards(*m) for m in moves)])
    assert_allclose(learned_inputs.read(events)[-1], expected, atol=1e-6)
    assert_allclose(learned_inputs.step_deg(expected[None]), [[1, 0]], atol=1e-6)


def test_the_seed_and_nothing_else_decides_the_weights():
    import torch

    def weights(seed):
        return make_tokenizer("learned", **BRIEFLY).fit(TRAINING[0], seed).to_json()

    first, state = weights(0), torch.get_rng_state()
    with torch.no_grad():
        assert weights(0) == first != weights(1)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("side", ["train", "validation", "test"])
def test_in_a_job_it_learns_from_the_training_split_alone(side, tmp_path):
    job = Job(simulated(), make_tokenizer("learned", **BRIEFLY))
    recordings, index = list(simulated().recordings), make_splits(job)[0].indices(side)[0]
    recordings[index] = rotate(recordings[index], 90)
    other = replace(job, source=replace(simulated(), recordings=recordings))
    first, second = (make_streams(own, Cache(tmp_path))[0].tokenizer for own in (job, other))
    assert (first == second) == (side != "train")


def test_much_gaze_is_thinned_across_all_recordings(monkeypatch):
    monkeypatch.setattr(learned, "MAX_EVENTS", 1000)
    monkeypatch.setattr(learned, "BLOCK_EVENTS", 10)
    shown = []
    monkeypatch.setattr(learned.Autoencoder, "trained", lambda self, rows, seed: shown.append(rows) or self)
    time_ms = np.arange(0, 300_000, 50)
    make_tokenizer("learned").fit(
        [make_recording(time_ms, time_ms * 0 + 10 * n, time_ms * 0) for n in range(4)]
    )
    assert_allclose(np.bincount(shown[0][:, learned_inputs.POSITION][:, 0].astype(int)), [250] * 4, rtol=0.5)


def test_an_eye_that_never_moves_is_fitted_and_rebuilt():
    time_ms = np.arange(0, 20_000, 20)
    still = make_recording(time_ms, time_ms * 0 + 3, time_ms * 0 - 8)
    tokenizer = make_tokenizer("learned", k=64).fit(still)
    path = tokenizer.rebuild(tokenizer.encode(still))
    assert distance_deg(np.c_[path.yaw_deg, path.pitch_deg], [3, -8]).max() < 3


def test_a_saved_one_encodes_and_rebuilds_without_torch(tmp_path):
    fitted().save(tmp_path / "saved.json")
    assert load_tokenizer(tmp_path / "saved.json") == fitted()
    program = (
        "import sys, gazebench; tokenizer = gazebench.load_tokenizer(sys.argv[1]); "
        "tokenizer.rebuild(tokenizer.live(50).push(range(0, 1000, 50), range(20), range(20))); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "saved.json"], check=True)


def test_a_file_with_missing_weights_is_refused(tmp_path):
    for damage in (lambda weights: weights["codes"].pop(), dict.clear):
        saved = fitted().to_json()
        damage(saved["channels"][0]["quantizer"]["settings"]["weights"])
        (tmp_path / "damaged.json").write_text(json.dumps(saved))
        with pytest.raises((StoreError, ConfigError), match="weights"):
            load_tokenizer(tmp_path / "damaged.json").encode(UNSEEN)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(DataError, match="at least 100 events"):
        make_tokenizer("learned").fit(UNSEEN.until(5000))
    with pytest.raises(ConfigError, match=r"tokenizer\.k: .* 4096"):
        make_tokenizer("learned", k=65_536)
    with pytest.raises(ConfigError, match=r"tokenizer\.event_type"):
        make_tokenizer("learned", event_type=True)
