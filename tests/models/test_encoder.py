"""The gaze encoder: what it reads, what it learns, and the weights that come with gazebench."""

import numpy as np
import pytest
import torch
import yaml
from pytest import approx

from gazebench import load_model, read, run
from gazebench.data.recording import make_recording
from gazebench.data.shift import add_noise, resample
from gazebench.errors import ConfigError, DataError
from gazebench.evaluation import baselines
from gazebench.models.encoder import inputs, model
from gazebench.models.encoder.behaviours import simulate
from gazebench.models.encoder.network import HEAD_WIDTH
from gazebench.models.encoder.pairs import Pairs, Recorded, Simulated
from gazebench.models.encoder.settings import PRETRAINED_FOLDER
from gazebench.models.settings import EncoderSettings, PretrainedSettings
from gazebench.settings import preset
from tests.helpers import REPOSITORY, metrics, simulated

SMALL = {"name": "encoder", "width": 16, "layers": 2}


@pytest.fixture(scope="module")
def pretrained():
    return load_model("pretrained", "cpu")


@pytest.fixture(scope="module")
def gaze():
    return simulated("sim_everyday", rate_hz=200).recordings[0]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    trainer = {"max_steps": 40, "batch_size": 16, "weight_decay": 0.1}
    return run(simulated(), model=SMALL, trainer=trainer, cache_dir=tmp_path_factory.mktemp("cache"))


def test_patches_hold_the_steps_of_a_steady_drift_at_any_rate():
    for rate_hz in (10, 30, 200):
        time_ms = np.arange(0, 5000, 1000 / rate_hz)
        samples = inputs.Samples.of(make_recording(time_ms, 0.03 * time_ms / 10, 0 * time_ms))
        patches = inputs.patches([samples], 20, 40)[:, 0]
        assert patches[:, 9:12] * 4 == approx(0.1, abs=1e-4)  # degrees to the right in a third of a patch
        assert not patches[:, -inputs.STEPS :].any()
        present = inputs.present_at(samples, inputs.PATCH_MS * np.arange(20, 40))
        assert present[:, : inputs.PATCH_INPUTS] == approx(patches, abs=1e-4)


def test_lost_gaze_is_marked():
    time_ms = np.arange(0, 1000, 10)
    lost = (time_ms > 400) & (time_ms < 700)
    samples = inputs.Samples.of(make_recording(time_ms, 0 * time_ms, 0 * time_ms, ~lost))
    unseen = inputs.patches([samples], 1, 10)[:, 0, -inputs.STEPS :].sum(axis=1)
    assert unseen.tolist() == [0, 0, 0, 0, 3, 3, 2, 0, 0]


def test_a_state_knows_nothing_of_later_gaze(pretrained, gaze):
    blink = (gaze.time_ms > 5000) & (gaze.time_ms < 5400)
    gaze = make_recording(gaze.time_ms, gaze.yaw_deg, gaze.pitch_deg, gaze.valid & ~blink)
    times_ms = np.array([0, 99, 100, 1234, 5200, 5401, 20_050.0])
    cut = [pretrained.states_at(gaze.until(ms), np.array([ms]))[0][0] for ms in times_ms]
    assert pretrained.states_at(gaze, times_ms)[0] == approx(np.array(cut), abs=1e-4)


def test_reading_in_blocks_changes_nothing(pretrained, gaze, monkeypatch):
    def vectors():
        windows = pretrained.embed_windows(gaze, [0, 0, 1000, 2000], [30_000, 2000, 3000, 2500])
        return np.vstack([pretrained.embed(gaze), windows])

    whole = vectors()
    monkeypatch.setattr(model, "PATCHES_AT_ONCE", 37)
    assert np.allclose(vectors(), whole, atol=1e-4)


def test_a_window_with_no_gaze_is_zeros_and_one_sample_is_enough(pretrained):
    lost = make_recording([0, 30, 60], [np.nan] * 3, [np.nan] * 3)
    empty, single = pretrained.pool([lost, make_recording([0], [1], [2])])
    assert not empty.any()
    assert np.isfinite(single).all() and single.any()
    assert pretrained.embed(lost).shape == pretrained.pool([]).shape == (0, pretrained.width)


def test_the_module_pools_as_the_model_does_even_while_training(pretrained, gaze):
    windows = [gaze.between(0, 3050), gaze.between(4000, 5050)]
    rows = [torch.from_numpy(pretrained.module_inputs(window).values) for window in windows]
    for side in ("left", "right"):
        patches = torch.nn.utils.rnn.pad_sequence(rows, True, np.nan, side)
        pooled = pretrained.module().train().pool(patches[None])[0]
        assert pooled.detach().numpy() == approx(pretrained.pool(windows), abs=1e-4)
    with pytest.raises(DataError, match="shape"):
        pretrained.module()(patches[..., :3])


def test_batches_repeat_and_their_targets_lie_in_the_future(gaze):
    def batch(step):
        return Pairs([Recorded([gaze]), Simulated([0])], [0.5, 0.5], rows=6, seed=0).batch(step)

    assert all(map(torch.equal, batch(3), batch(3), strict=True))
    assert not torch.equal(batch(3)[0], batch(4)[0])
    *_, horizon_ms, moved_deg, _ = batch(3)
    assert (horizon_ms >= 0).all() and (horizon_ms > 0).any() and moved_deg.isfinite().all()
    with pytest.raises(DataError, match="valid gaze"):
        Recorded([make_recording([0, 30], [np.nan] * 2, [np.nan] * 2)])


def test_training_learns_and_keeps_a_forecaster(trained, gaze):
    curve = trained.json("curves.json")["source"]
    assert curve[-1]["validation_bits"] < curve[0]["validation_bits"] - 0.2
    assert np.isfinite(trained.model.forecast(gaze, [3000], clock="recording").position_deg).all()


def test_fine_tuning_starts_from_the_pretrained_weights(pretrained, tmp_path):
    trainer = {"max_steps": 2, "batch_size": 4, "learning_rate": 1e-5}
    tuned = run(simulated(), model={"init": "pretrained"}, trainer=trainer, cache_dir=tmp_path).model
    assert tuned.saved.arrays["embedding.weight"] == approx(
        pretrained.saved.arrays["embedding.weight"], abs=2e-3
    )
    assert tuned.trained_on > pretrained.trained_on
    with pytest.raises(ConfigError, match="keeps the architecture"):
        run(simulated(), model=SMALL | {"init": "pretrained"}, cache_dir=tmp_path)


def test_the_shipped_weights_are_small_and_come_from_the_pretrain_experiment(pretrained):
    assert sum(file.stat().st_size for file in PRETRAINED_FOLDER.iterdir()) < 2e6
    settings = preset("model", "encoder")
    del settings["kind"]
    assert pretrained.learner == EncoderSettings(**settings) == EncoderSettings()
    recipe = yaml.safe_load((REPOSITORY / "conf/experiment/pretrain.yaml").read_bytes())
    assert pretrained.saved.facts["steps"] == recipe["trainer"]["max_steps"]


@pytest.mark.parametrize("change", [lambda own: resample(own, 10), lambda own: add_noise(own, 0.5)])
def test_the_pretrained_encoder_knows_a_behaviour_again_through_another_tracker(pretrained, change):
    made = [simulate(np.random.default_rng([7, number])) for number in range(40)]
    recordings = [make_recording(own.time_ms, own.gaze_deg.real, own.gaze_deg.imag) for own in made]
    windows = [own.between(0, 15_000) for own in recordings]
    windows += [change(own.between(15_000, 30_000)) for own in recordings]

    def found(encoder):
        first, second = np.split(encoder.pool(windows)[:, -HEAD_WIDTH:], 2)
        return np.mean((first @ second.T).argmax(axis=1) == np.arange(len(made)))

    assert found(pretrained) > max(0.7, found(pretrained.untrained(0)) + 0.2)


def test_the_pretrained_model_is_scored_without_training(gazebench, tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "has_minirocket", lambda: False)
    sizes = ["dataset.participants=4", "dataset.duration_s=60", "eval.window_s=4"]
    where = ["dataset=sim_reading", "target=none", "track=false", "hydra.run.dir=out"]
    status, output = gazebench("model=pretrained", "eval=activity", *where, *sizes)
    assert status == 0, output
    assert metrics(tmp_path / "out")["activity/ind_balanced_accuracy"] > 0.8
    assert not (tmp_path / "outputs/cache/models").exists()


def test_people_whom_a_ready_model_learnt_from_are_not_scored(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "has_minirocket", lambda: False)
    monkeypatch.setattr(PretrainedSettings, "ready", lambda self: trained.model)
    recordings = simulated().recordings
    unseen = {own.participant for own in recordings if own.origin not in trained.model.trained_on}
    evaluation = {"name": "activity", "window_s": 4}
    result = run(simulated(), model="pretrained", eval=evaluation, cache_dir=tmp_path)
    assert {row.person for row in result.scores.sums("activity/ind_balanced_accuracy")} == unseen
    assert "source_seen" in result.flags


@pytest.mark.real_data
def test_the_shipped_weights_know_which_recordings_they_learnt_from(pretrained, real_data):
    """A reader that changes its samples changes their origins, and those people would then be scored."""
    names = ("gear", "eyenavgs", "errands")
    assert pretrained.trained_on <= {own.origin for name in names for own in read(name, real_data / name)}
    assert len(pretrained.trained_on) > 300
