"""Each shipped model in someone else's code: as a module, at video frames, live and in scikit-learn."""

import copy
import pickle
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from gazebench import FrameGaze, WindowEmbedder, collate_frames, load_model, make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.errors import ConfigError, DataError, StoreError
from gazebench.models.settings import NgramSettings
from tests.events.helpers import recordings
from tests.helpers import TOKENIZERS, sequences, simulated
from tests.models.helpers import data_of, fit
from tests.models.shipped import MODELS, gaze, on_tokens, shipped

CLOSE = {"atol": 2e-4, "rtol": 2e-4}  # batches of other sizes round differently
FRAMES_MS = np.arange(0, 5000, 1000 / 24)


@pytest.fixture(params=MODELS)
def model(request):
    return shipped(request.param)


def first_sequence(model, recording):
    """The module's inputs, and the states that the model gives for them."""
    inputs = model.module_inputs(recording)
    own = inputs.sequence == inputs.sequence[0]
    causal = model.with_tokenizer(model.tokenizer.causal())
    return torch.from_numpy(inputs.values[own]), causal.embed(recording)[own]


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_module_gives_the_models_states_in_a_padded_batch(model, side):
    values, states = first_sequence(model, gaze())
    rows = [values, values[:3], values[:0]]
    batch = pad_sequence(rows, batch_first=True, padding_side=side)
    mask = pad_sequence([torch.ones(len(row), dtype=bool) for row in rows], True, padding_side=side)
    with torch.no_grad():
        found, last = model.module()(batch, mask), model.module().last_state(batch, mask)
    assert_allclose(found[mask], np.concatenate([states, states[:3]]), **CLOSE)
    assert not found[~mask].any()
    assert_allclose(last, [states[-1], states[2], 0 * states[0]], **CLOSE)
    assert not model.module()(batch, torch.zeros_like(mask)).any()
    with pytest.raises(DataError, match="shape"):
        model.module()(batch, mask[:, 1:])


def test_a_fine_tuned_module_saves_as_a_model_and_leaves_the_first_alone(model, tmp_path):
    values, before = first_sequence(model, gaze())
    module = copy.deepcopy(model.module()).double().float().train()
    optimizer = torch.optim.SGD(module.parameters(), lr=0.1)
    (module(values[None]) - 1).square().mean().backward()
    optimizer.step()
    module.eval().save(tmp_path / "tuned")
    tuned = load_model(tmp_path / "tuned", "cpu")
    after = first_sequence(tuned, gaze())[1]
    assert_allclose(after, module(values[None])[0].detach(), **CLOSE)
    assert np.square(after - 1).mean() < np.square(before - 1).mean()
    assert_array_equal(first_sequence(model, gaze())[1], before)
    assert tuned.trained_on == model.trained_on
    with pytest.raises(ConfigError, match="with_forecaster"):
        tuned.forecast(gaze(), [1000])


def test_the_modules_loss_is_the_models_and_its_gradient_can_be_taken_twice():
    model = shipped("recommended")
    module, ids = model.module(), torch.from_numpy(model.tokenizer.encode(gaze()).ids)
    loss = module.loss(ids[None])
    assert loss.item() / np.log(2) == pytest.approx(model.score(gaze()).mean(), rel=1e-5)
    first, second = (torch.autograd.grad(loss, module.network.head.bias, retain_graph=True) for _ in range(2))
    assert_array_equal(first[0], second[0])
    with pytest.raises(DataError, match="whole ids below"):
        module(ids[None] + 1000)


def test_a_saved_model_forecasts_alike_and_no_other_file_is_overwritten(model, tmp_path):
    model.save(tmp_path)
    model.save(tmp_path)
    ours, theirs = (own.forecast(gaze(), [1000, 4000]) for own in (model, load_model(tmp_path, "cpu")))
    assert_array_equal(ours.position_deg, theirs.position_deg)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/tokenizer.json").write_text("mine")
    with pytest.raises(StoreError, match="would be lost"):
        model.save(tmp_path / "mine")
    assert (tmp_path / "mine/tokenizer.json").read_text() == "mine"


def test_frames_get_the_gaze_that_was_known_with_its_validity_and_age(model):
    recording, inputs = gaze(), model.module_inputs(gaze())
    clips = FrameGaze(model, [(recording, FRAMES_MS), (recording, FRAMES_MS[30:40])])
    (batch,) = DataLoader(clips, batch_size=2, collate_fn=collate_frames)
    assert batch["frame_mask"].sum(1).tolist() == [len(FRAMES_MS), 10]
    with torch.no_grad():
        states = model.module().last_state(batch["inputs"], batch["mask"])
    last = np.searchsorted(inputs.known_at_ms, FRAMES_MS, side="right") - 1
    each = model.with_tokenizer(model.tokenizer.causal()).embed(recording)
    assert_allclose(states[0], each[last] * (last >= 0)[:, None], **CLOSE)
    assert_allclose(states[1, :10], states[0, 30:40], **CLOSE)
    assert not states[1, 10:].any()
    assert_allclose(batch["age_ms"][0], np.where(last >= 0, FRAMES_MS - inputs.time_ms[last], 0), atol=1e-3)
    blink = (FRAMES_MS > 2020) & (FRAMES_MS < 2700)
    assert not batch["valid"][0, blink].any() and not batch["position_deg"][0, blink].any()
    assert batch["valid"][0].float().mean() > 0.7
    assert batch["position_deg"][0, 0, 0] == pytest.approx(recording.yaw_deg[0])


def test_later_gaze_changes_no_state_frame_or_forecast(model):
    recording, times_ms = gaze(), FRAMES_MS[FRAMES_MS < 4000]
    shaking_deg = np.random.default_rng(0).normal(0, 5, len(recording.time_ms)) * (recording.time_ms > 4000)

    def outputs(own):
        frames = FrameGaze(model, [(own, times_ms)])[0].values()
        ahead = model.forecast(own, times_ms)
        return [model.embed(own, times_ms), ahead.means_deg, ahead.stretch, *frames]

    expected = outputs(recording)
    for other in (recording.until(4000), replace(recording, yaw_deg=recording.yaw_deg + shaking_deg)):
        for found, wanted in zip(outputs(other), expected, strict=True):
            assert_allclose(found, wanted, **CLOSE)


def test_times_on_the_wrong_clock_are_refused(model):
    recording = replace(gaze(), start_ns=10**15)
    for ask in (
        lambda times, clock: model.embed(recording, times, clock),
        lambda times, clock: model.forecast(recording, times, clock=clock).position_deg,
        lambda times, clock: FrameGaze(model, [(recording, times)], clock)[0]["age_ms"],
    ):
        assert_array_equal(ask([1e9 + 1500], "device"), ask([1500], "recording"))
        with pytest.raises(ConfigError, match="clock='device'"):
            ask([1500], None)
        for times, clock in (([1500], "device"), ([1e9], "recording"), ([1500, 60_000], "recording")):
            with pytest.raises(DataError, match="times_ms"):
                ask(times, clock)
    with pytest.raises(DataError, match="outside the recording"):
        model.embed_windows(recording, 1e9, 1e9 + 1000)


def assert_live_is_offline(model, recording, sizes, forecasts=True):
    samples = np.stack([recording.time_ms, recording.yaw_deg, recording.pitch_deg])
    ends = np.cumsum(np.resize(sizes, len(recording.time_ms)))
    live, times_ms, states, ahead = model.live(recording.interval_ms), [], [], []
    chunks = np.split(samples, ends[ends < len(recording.time_ms)], axis=1)
    for number, chunk in enumerate(chunks):
        live.push(*chunk)
        if number % (len(chunks) // 12 + 1) == 0:
            times_ms.append(chunk[0, -1])
            states.append(live.embed())
            ahead += [live.forecast(130)] if forecasts else []
    assert_allclose(states, model.embed(recording, times_ms, "recording"), **CLOSE)
    if forecasts:
        expected = model.forecast(recording, times_ms, 130, "recording")
        for name in ("weights", "means_deg", "scales_deg", "position_deg", "stretch"):
            found = np.concatenate([getattr(own, name) for own in ahead])
            assert_allclose(found, getattr(expected, name), err_msg=name, **CLOSE)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6)
@given(recordings(), st.sampled_from([(1,), (1, 2, 7), (40, 3), (10_000,)]))
def test_live_states_and_forecasts_are_the_offline_ones(name, recording, sizes):
    assert_live_is_offline(shipped(name), recording, sizes)


def test_and_stay_so_once_the_past_is_dropped(model):
    recording = simulated(participants=1, duration_s=70).recordings[0]
    assert_live_is_offline(model, recording, (50, 3))


def test_forecasts_at_every_sample_are_the_offline_ones_and_their_checks_reuse_states(model, monkeypatch):
    recording, live = gaze(), model.live(gaze().interval_ms)
    anew, found = Mock(wraps=live.states_at), []
    monkeypatch.setattr(live, "states_at", anew)
    for sample in np.c_[recording.time_ms, recording.yaw_deg, recording.pitch_deg]:
        live.push(*sample)
        found.append(live.forecast().radius_deg()[0])
    expected = model.forecast(recording, recording.time_ms, clock="recording").radius_deg()
    assert_allclose(found, expected, rtol=0.01)
    assert anew.call_count <= 1  # a blink makes a token known between two samples


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_model_on_any_tokenizer_runs_live(name):
    assert_live_is_offline(on_tokens(name), gaze(4), (1, 9), forecasts=False)


def test_an_ngram_model_gives_tokens_live_and_names_what_it_lacks():
    counted = fit(data_of(sequences([0, 1]), sequences([1]), 2), NgramSettings())
    counted = counted.with_tokenizer(make_tokenizer("event_only"))
    live = counted.live(gaze().interval_ms)
    ids = [*live.push(gaze().time_ms, gaze().yaw_deg, gaze().pitch_deg), *live.finish()]
    assert ids == counted.tokenizer.causal().encode(gaze()).ids.tolist()
    for ask in (live.embed, live.forecast, counted.module, counted.generate, WindowEmbedder(counted).fit):
        with pytest.raises(ConfigError, match="has no"):
            ask(*[[]] * (ask.__name__ == "fit"))


def test_a_first_sample_a_steady_eye_and_lost_and_late_samples_are_ordinary(model):
    live = model.live(interval_ms=20)
    assert not live.embed().any() and np.isnan(live.forecast().position_deg).all()
    live.push(5000, np.nan, np.nan)
    assert np.isnan(live.forecast().radius_deg()).all()
    live.push(5020, 0.5, 0.2)
    assert np.isfinite(live.forecast().radius_deg()).all()
    live.push(5040 + 20 * np.arange(150), np.full(150, 0.5), np.full(150, 0.2))
    steady = live.forecast().position_deg
    assert_allclose(steady, [[0.5, 0.2]], atol=1)
    live.push(7000, 30, 30)
    assert_array_equal(live.forecast().position_deg, steady)
    live.push(8200, np.nan, np.nan)
    assert np.isfinite(live.forecast().position_deg).all()
    live.push(9000, np.nan, np.nan)
    assert np.isnan(live.forecast().position_deg).all() and np.isfinite(live.embed()).all()


def test_live_memory_stays_constant(model):
    live, rng, sizes = model.live(interval_ms=20), np.random.default_rng(0), []
    live.forecast()
    shared = len(pickle.dumps(model))
    for time_ms in np.split(np.arange(0, 160_000, 20), 32):
        live.push(time_ms, *np.repeat(rng.normal(0, 8, (2, 25)), 10, axis=1))
        live.forecast(rng.choice([60, 900]))
        sizes.append(len(pickle.dumps(live)) - shared)
    assert 0 < np.median(sizes[-6:]) < 1.05 * np.median(sizes[12:18])


def test_a_seed_fixes_generated_gaze(model):
    first, again, other = (model.generate(seconds=0.5, seed=seed) for seed in (0, 0, 1))
    assert first.duration_s == pytest.approx(0.5, abs=0.02)
    assert first.origin == again.origin != other.origin
    with pytest.raises(ConfigError, match="seconds must be"):
        model.generate(seconds=1e9)


def test_a_windows_vector_rests_on_that_window_alone(model):
    recording = gaze()
    vectors = model.embed_windows(recording, [0, 3000, 2100], [2000, 6000, 2600])
    assert vectors.shape == (3, model.width) and vectors[:2].any(axis=1).all() and not vectors[2].any()
    own = recording.between(3000, 6000)
    for window in (own, np.c_[own.time_ms, own.yaw_deg, own.pitch_deg]):
        assert_allclose(WindowEmbedder(model).fit_transform([window])[0], vectors[1], **CLOSE)


def test_no_gaze_gives_zeros(model):
    lost = np.c_[np.arange(50) * 20, np.full((50, 2), np.nan)]
    for recording in (make_recording(*lost.T), make_recording([], [], [])):
        assert not model.embed(recording, [0]).any()
        assert np.isnan(model.forecast(recording, [0]).position_deg).all()
        assert not any(part.any() for part in FrameGaze(model, [(recording, [0])])[0].values())
    assert_array_equal(WindowEmbedder(model).fit_transform([lost]), np.zeros((1, model.width)))


def test_arguments_of_the_wrong_shape_are_named():
    model = shipped("recommended")
    with pytest.raises(DataError, match="3 values of start_ms, but 2 of end_ms"):
        model.embed_windows(gaze(), [0, 1, 2], [500, 600])
    with pytest.raises(DataError, match="Each clip is a pair"):
        FrameGaze(model, [gaze()])
    with pytest.raises(DataError, match="takes a list of windows"):
        WindowEmbedder(model).fit_transform(gaze())


def test_a_window_of_one_steady_fixation_has_a_vector(model):
    gaze_deg = np.random.default_rng(0).normal([0.4, -0.2], 0.02, (180, 2))
    window = np.c_[np.arange(180) * 1000 / 60, gaze_deg]
    expected = model.pool([make_recording(*window.T)])
    assert_allclose(WindowEmbedder(model).fit_transform(window[None]), expected, **CLOSE)


def test_the_transformer_tells_activities_apart_in_cross_validation(tmp_path):
    shipped("recommended").save(tmp_path)
    people = [simulated(name, rate_hz=60).recordings[:4] for name in ("sim_reading", "sim_everyday")]
    windows = [own.between(ms, ms + 10_000) for own in people[0] + people[1] for ms in (0, 10_000, 20_000)]
    for source in (shipped("recommended"), tmp_path):
        pipeline = make_pipeline(WindowEmbedder(source), StandardScaler(), LogisticRegression())
        assert cross_val_score(pipeline, windows, np.repeat([0, 1], 12), cv=2).mean() > 0.8
    assert WindowEmbedder(tmp_path).set_output(transform="pandas").fit_transform(windows).shape == (24, 16)
