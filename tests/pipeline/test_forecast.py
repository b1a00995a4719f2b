"""Forecast gain cannot be fooled."""

import numpy as np
import pytest

from gazebench import make_tokenizer
from gazebench.evaluation import mixture
from gazebench.evaluation.selection import EvalSettings
from gazebench.events import Tick
from gazebench.models.settings import TrainerSettings, TransformerSettings
from gazebench.pipeline.job import Job
from gazebench.pipeline.run import run_job
from gazebench.store.cache import Cache
from gazebench.tokenizers import Channel, Measured, Tokenizer
from gazebench.tokenizers.features import Stride
from gazebench.tokenizers.quantizers import LogPolar
from tests.helpers import TOKENIZERS, corpus_of


def walk(seed):
    """Independent steps, with rare large ones so that there are saccades to find."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 0.1, (2400, 2)) * np.where(rng.random((2400, 1)) < 0.12, 14, 1)
    return steps.cumsum(axis=0).clip(-89, 89)


def circles(seed):
    angle = np.arange(2400) * 0.25 + seed
    return 8 * np.stack([np.cos(angle), np.sin(angle)], 1) + np.random.default_rng(seed).normal(
        0, 0.1, (2400, 2)
    )


WALKS, CIRCLES = (corpus_of([path(seed) for seed in range(10)]) for path in (walk, circles))


@pytest.fixture(scope="module")
def forecast(tmp_path_factory):
    cache = Cache(tmp_path_factory.mktemp("cache"))
    model, trainer = TransformerSettings(layers=1, width=32), TrainerSettings(max_steps=30)
    evaluation = EvalSettings.named("forecast", keep_forecaster=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mixture, "MAX_STEPS", 200)
        yield lambda corpus, tokenizer: run_job(
            Job(corpus, tokenizer, model=model, trainer=trainer, eval=evaluation), cache
        )


@pytest.mark.parametrize("name", TOKENIZERS)
def test_no_tokenizer_gains_on_independent_steps(name, forecast):
    metrics = forecast(WALKS, make_tokenizer(name)).metrics
    for measure in ("gain", "age_gain", "raw_gain", "tick_gain", "direct_gain", "untrained_gain"):
        assert abs(metrics[f"forecast/ind_{measure}"]) < 0.06


class Peeking(Stride):
    def measure(self, events):
        return Measured(super().measure(events).values_deg, events.known_at_ms)


def test_a_tokenizer_that_looks_ahead_gains_there_and_is_flagged(forecast):
    channel = Channel(feature=Peeking(delta_stride_ms=200), quantizer=LogPolar())
    result = forecast(WALKS, Tokenizer("peeking", (channel,), Tick()))
    assert result.metrics["forecast/ind_gain"] > 1
    assert "source_looks_ahead" in result.flags


def test_constant_tokens_gain_nothing_where_motion_tokens_gain_much(forecast):
    constant = forecast(CIRCLES, make_tokenizer("event_only", event_interface="tick")).metrics
    motion = forecast(CIRCLES, make_tokenizer("log_polar", event_interface="tick")).metrics
    assert abs(constant["forecast/ind_gain"]) < 0.1
    assert (
        1.5 < motion["forecast/ind_gain_low"] < motion["forecast/ind_gain"] < motion["forecast/ind_gain_high"]
    )
    assert motion["forecast/ind_gain"] < motion["forecast/ind_raw_gain"]
    assert motion["forecast/ind_queries"] == constant["forecast/ind_queries"]
