"""What Lightning's loop gives: callbacks, precision, resuming, signals and several devices."""

import gc
import json
import os
import signal
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from numpy.testing import assert_allclose, assert_array_equal

from gazebench import load_model
from gazebench.errors import ConfigError
from gazebench.models import devices, resuming
from gazebench.models.next_token import NextTokenLearner
from gazebench.models.schedule import Schedule
from gazebench.models.settings import NgramSettings, TrainerSettings, TransformerSettings
from gazebench.settings import build
from gazebench.store.bundle import read_bundle
from tests.helpers import finish, sequences, start
from tests.models.helpers import SMALL, cycle_data, data_of, fit, tokenizer_of

DATA = cycle_data()
SEEN = []


class Watch(pl.Callback):
    """Notes each hook in SEEN, and sends this process a signal after step `at`."""

    def __init__(self, at=None, send=None):
        self.at, self.send = at, send

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        gradients = [weight.grad for weight in module.network.parameters()]
        SEEN.append(
            {"step": trainer.global_step, "batch": batch, "norm": torch.nn.utils.get_total_norm(gradients)}
        )
        if trainer.global_step == self.at:
            signal.raise_signal(getattr(signal, self.send))

    def state_dict(self):
        return {"not plain": object()}


class Dropping(NextTokenLearner):
    name: str = "dropping"

    def body(self):
        return torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(self.width, self.width))


def watch(**arguments):
    SEEN.clear()
    return {"_target_": f"{__name__}.Watch"} | arguments


def lightning(name, **arguments):
    return {"_target_": f"pytorch_lightning.callbacks.{name}"} | arguments


def test_lightnings_own_callbacks_work(tmp_path):
    callbacks = [
        lightning("ModelCheckpoint", dirpath=str(tmp_path), every_n_train_steps=10, save_top_k=-1),
        lightning("EarlyStopping", monitor="validation_bits", min_delta=5, patience=1),
        lightning("LearningRateMonitor"),
    ]
    for name in ("first", "second"):
        facts = fit(
            replace(DATA, name=name), callbacks=callbacks, patience=None, learning_rate=0.01
        ).saved.facts
    assert [point["step"] for point in facts["curve"]] == [0, 10, 20]
    rates = [facts["curve"][-1][f"learning_rate/{group}"] for group in ("hidden", "matrices", "vectors")]
    assert rates == pytest.approx([0.0075, 0.025, 0.05])
    names = [f"{name}-step={step}.ckpt" for name in ("first", "second") for step in (10, 20)]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert torch.load(tmp_path / names[1])["global_step"] == 20


def test_only_callbacks_with_effects_of_their_own_must_run_again():
    assert not TrainerSettings(
        callbacks=[lightning("EarlyStopping"), lightning("LearningRateMonitor")]
    ).must_run
    assert TrainerSettings(callbacks=[lightning("ModelCheckpoint")]).must_run


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"callbacks": [{"dirpath": "saved"}]}, "trainer.callbacks.*_target_"),
        ({"callbacks": [lightning("ModelCheckpont")]}, "cannot import.*ModelCheckpont"),
        (
            {"callbacks": [lightning("ModelCheckpoint", folder="saved")]},
            "unexpected keyword argument 'folder'",
        ),
        (
            {"callbacks": [lightning("EarlyStopping", monitor="val_loss")]},
            "val_loss is not one of validation_bits",
        ),
        ({"callbacks": [{"_target_": "builtins.dict"}]}, "not a pytorch_lightning.Callback"),
        ({"precision": "16-mixed", "accelerator": "cpu"}, "needs a GPU"),
        ({"batch_size": 65_536}, "trainer.batch_size.*65535"),
        ({"batch_size": 1, "devices": 2}, "cannot share batches of 1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ConfigError, match=message):
        SMALL.fit(DATA, build(TrainerSettings, settings, "trainer"), 0)


def test_precision_and_clipping_take_effect():
    full = fit(DATA, max_steps=30, callbacks=[watch()])
    assert max(step["norm"] for step in SEEN) > 0.1
    fit(DATA, max_steps=5, gradient_clip_val=0.01, callbacks=[watch()])
    assert max(step["norm"] for step in SEEN) < 0.0101
    mixed = fit(DATA, max_steps=30, precision="bf16-mixed")
    losses = [model.bits(DATA.validation[0]).mean() for model in (full, mixed)]
    assert 0 < abs(losses[0] - losses[1]) < 0.05 < np.log2(5) - losses[1]


@pytest.mark.parametrize(("length", "size"), [(100, 64), (20_000, 64), (20_000, 50), (20_000, 3)])
def test_without_patience_the_budget_is_the_same_for_any_amount_of_data(length, size):
    settings = {"max_steps": 70, "batch_size": size, "patience": None, "min_gain_bits": 9}
    facts = fit(cycle_data(length), callbacks=[watch()], **settings).saved.facts
    targets = [(step["step"], step["batch"][:, 1:].numel()) for step in SEEN]
    assert targets == [(n + 1, size * SMALL.context_len) for n in range(70)]
    assert (facts["steps"], facts["batch_size"]) == (70, size)


@pytest.mark.parametrize(
    ("settings", "undertrained"),
    [({"learning_rate": 0.01}, False), ({"max_steps": 12}, True), ({"learning_rate": 1e-6}, True)],
)
def test_a_model_that_was_still_learning_says_so(settings, undertrained):
    facts = fit(cycle_data(1000), **settings).saved.facts
    assert facts["steps"] < 2000
    assert facts["undertrained"] is undertrained


def test_a_long_training_can_resume_every_500_steps_but_counts_patience_less_often():
    schedule, steps = Schedule(TrainerSettings(max_steps=50_000, patience=1), epoch_steps=100), [0]
    while steps[-1] < 50_000:
        steps.append(steps[-1] + schedule.steps_to_validation(steps[-1]))
    assert np.diff(steps).max() == 500
    curve = [{"step": step, "validation_bits": 5 - 0.1 * np.log1p(step)} for step in steps]
    assert not any(schedule.should_stop(curve[:end]) for end in range(1, len(curve)))


@pytest.mark.parametrize("learner", [SMALL, Dropping(width=8, context_len=4)])
def test_an_interrupted_training_resumes_to_the_same_weights(learner, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "EVERY_S", 0)
    checkpoint, data = tmp_path / "unfinished/key.safetensors", cycle_data(1000)
    stopping = lightning("EarlyStopping", monitor="validation_bits", min_delta=5, patience=4)
    whole = fit(data, learner, callbacks=[stopping]).saved
    with pytest.raises(KeyboardInterrupt):
        fit(data, learner, checkpoint=checkpoint, callbacks=[stopping, watch(at=35, send="SIGINT")])
    assert read_bundle(checkpoint).arrays  # and so no pickle
    resumed = fit(data, learner, checkpoint=checkpoint, callbacks=[stopping, watch()]).saved
    assert [step["step"] for step in SEEN] == list(range(31, 51))
    assert resumed.checksum() == whole.checksum()
    assert not checkpoint.exists()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_training_lets_go_of_its_data_without_the_garbage_collector():
    data = cycle_data()
    tokens = weakref.ref(data.train[0])
    gc.disable()
    try:
        SMALL.fit(data, TrainerSettings(max_steps=3), 0)
        del data
        assert tokens() is None
    finally:
        gc.enable()


def test_a_damaged_checkpoint_only_costs_its_work(tmp_path):
    (tmp_path / "key").write_bytes(b"cut short")
    assert fit(DATA, checkpoint=tmp_path / "key", max_steps=2).saved.facts["steps"] == 2


def test_sigterm_is_left_to_whoever_handled_it_before():
    def leave(*args):
        raise SystemExit(7)

    before = signal.signal(signal.SIGTERM, lambda *args: None)  # as submitit does
    try:
        assert fit(DATA, max_steps=5, callbacks=[watch(at=2, send="SIGTERM")]).saved.facts["steps"] == 5
        signal.signal(signal.SIGTERM, leave)
        with pytest.raises(SystemExit, match="7"):
            fit(DATA, max_steps=5, callbacks=[watch(at=2, send="SIGTERM")])
        assert len(SEEN) == 2
    finally:
        signal.signal(signal.SIGTERM, before)


def test_sources_are_drawn_and_validated_by_their_shares():
    parts = [sequences(np.zeros(4000)), sequences(np.ones(400))]
    data = replace(data_of(None, None, 2), train=parts, validation=parts, shares=[0.25, 0.75])
    curve = fit(data, max_steps=20, batch_size=1024, patience=None, callbacks=[watch()]).saved.facts["curve"]
    windows = torch.cat([step["batch"] for step in SEEN])
    assert (windows == 1).any(1).float().mean() == pytest.approx(0.75, abs=0.04)
    assert curve[0]["validation_bits"] == pytest.approx(-np.log2([10 / 11, 1 / 11]) @ [0.25, 0.75], abs=0.3)
    counted = fit(data, NgramSettings(order=1))
    assert_allclose(2 ** -counted.bits(sequences([0, 1])), [0.25, 0.75], atol=0.002)


def test_fine_tuning_starts_from_the_first_model_and_keeps_its_architecture():
    first = fit(DATA, max_steps=30)
    learner = TransformerSettings(init="first").continuing(first)
    assert learner == SMALL.model_copy(update={"init": "first"})
    before, after = (
        model.saved.facts["curve"] for model in (first, fit(DATA, learner, start=first, max_steps=5))
    )
    assert after[0]["validation_bits"] == pytest.approx(before[-1]["validation_bits"])
    with pytest.raises(ConfigError, match=r"model.init=first .* does not have model.width=32\."):
        TransformerSettings(init="first", width=32, layers=1).continuing(first)
    with pytest.raises(ConfigError, match=r"does not have model\.kind"):
        Dropping(init="first").continuing(first)
    with pytest.raises(ConfigError, match="not those of this job"):
        fit(replace(DATA, tokenizer=tokenizer_of(6)), learner, start=first)


@pytest.fixture
def useless_gpu(monkeypatch, tmp_path):
    """A machine whose GPU torch cannot use."""
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(devices, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for name in ("CUDA_VISIBLE_DEVICES", *devices.SLURM_GPUS):
        monkeypatch.delenv(name, raising=False)


def test_the_cpu_never_stands_in_for_a_gpu_without_a_word(useless_gpu, monkeypatch):
    for accelerator in ("cuda", "gpu"):
        with pytest.raises(ConfigError, match=f"trainer.accelerator={accelerator} asks for a GPU"):
            fit(DATA, accelerator=accelerator)
    with pytest.warns(UserWarning, match="This machine has a GPU"):
        facts = fit(DATA, max_steps=1).saved.facts
    assert facts["device"] == "cpu" and "the CPU is used" in facts["unused_gpu"]
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    with pytest.raises(ConfigError, match="This Slurm job holds a GPU"):
        fit(DATA)
    assert "unused_gpu" not in fit(DATA, max_steps=1, accelerator="cpu").saved.facts


def test_a_models_key_has_the_device_that_auto_stands_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    auto, cuda, cpu = (
        SMALL.trainer_key(TrainerSettings(accelerator=name)) for name in ("auto", "cuda", "cpu")
    )
    assert auto == cuda != cpu


@pytest.mark.parametrize("strategy", ["ddp_fork", "ddp_notebook"])
def test_a_gpu_is_not_forked(strategy, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GPU")
    with pytest.raises(ConfigError, match=f"trainer.strategy={strategy} forks"):
        fit(DATA, devices=2, strategy=strategy)


@pytest.mark.parametrize("accelerator", ["cpu", "auto"])
def test_the_callers_random_numbers_stay_as_they_were_on_every_device(accelerator, monkeypatch):
    def states():
        return [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]

    before, gpu_seeds = states(), []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", gpu_seeds.append)  # which shows without a GPU too
    fit(DATA, Dropping(width=8, context_len=4), max_steps=3, accelerator=accelerator)
    assert all(map(torch.equal, before, states(), strict=True)) and not gpu_seeds


class NoteRank(pl.Callback):
    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        Path(f"rank{trainer.global_rank}.json").write_text(json.dumps([os.getpid(), len(batch)]))


@pytest.mark.slow
def test_two_processes_train_one_model_from_the_command_line(gazebench, tmp_path):
    job = ["dataset.participants=6", "dataset.duration_s=40", "target=none", "model=tiny", "track=false"]
    job += ["trainer.max_steps=30", "trainer.batch_size=16", "trainer.accelerator=cpu"]
    shared = [
        "trainer.devices=2",
        "trainer.strategy=ddp",
        f"+trainer.callbacks=[{{_target_:{__name__}.NoteRank}}]",
    ]
    path = {"PYTHONPATH": str(Path(__file__).parents[2])}
    finish(start(tmp_path, *job, *shared, "hydra.run.dir=two", env=path))
    assert gazebench(*job, "hydra.run.dir=one")[0] == 0
    (first, rows), (second, _) = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in (0, 1))
    assert first != second and rows == 2  # of four windows each
    alone, together = (load_model(tmp_path / name).saved.facts["curve"] for name in ("one", "two"))
    assert_array_equal(*([point["step"] for point in curve] for curve in (alone, together)))
    assert_allclose(
        *([point["validation_bits"] for point in curve] for curve in (alone, together)), atol=0.01
    )
    assert together[-1]["validation_bits"] < together[0]["validation_bits"] - 0.1


class DieOnce(pl.Callback):
    """Notes each step, and kills the process after the 35th if it is the first to get there."""

    def __init__(self):
        resuming.EVERY_S = 0

    def on_train_batch_end(self, trainer, *args):
        with Path("steps.txt").open("a") as steps:
            print(trainer.global_step, file=steps)
        if trainer.global_step == 35 and not Path("died").exists():
            Path("died").touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.slow
def test_a_killed_command_resumes_its_training(gazebench, tmp_path):
    job = ["dataset.participants=6", "dataset.duration_s=40", "target=none", "model=tiny", "track=false"]
    job += ["trainer.max_steps=50", "trainer.patience=null"]
    dying = [f"+trainer.callbacks=[{{_target_:{__name__}.DieOnce}}]", "hydra.run.dir=resumed"]
    for status in (-signal.SIGKILL, 0):
        finish(start(tmp_path, *job, *dying, env={"PYTHONPATH": str(Path(__file__).parents[2])}), status)
    assert (tmp_path / "steps.txt").read_text().split() == list(map(str, [*range(1, 36), *range(31, 51)]))
    assert gazebench(*job, "hydra.run.dir=whole")[0] == 0
    resumed, whole = (load_model(tmp_path / name).saved.arrays for name in ("resumed", "whole"))
    np.testing.assert_equal(resumed, whole)
