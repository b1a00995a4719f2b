"""Every shipped kind of model that has states. A line in `MODELS` puts one through `test_use.py`."""

from functools import cache

import numpy as np

from gazebench import load_model, make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.models.next_token import NextTokenLearner
from tests.helpers import simulated
from tests.models.helpers import random_model


class Recurrent(NextTokenLearner):
    name: str = "recurrent"

    def body(self):
        from torch import nn

        return nn.GRU(self.width, self.width, batch_first=True)

    def run_body(self, body, embedded):
        return body(embedded)[0]


def on_tokens(name, learner=None, attention="full", **options):
    tokenizer = make_tokenizer(name, **options).fit(simulated().recordings[:2])
    return random_model(tokenizer, learner, width=16, heads=2, context_len=6, attention=attention)


MODELS = {
    "ang_delta": lambda: on_tokens("ang_delta"),
    "recommended": lambda: on_tokens("recommended"),
    "sliding": lambda: on_tokens("recommended", attention="sliding"),
    "continuous": lambda: on_tokens("continuous", attention="sliding"),
    "many sequences": lambda: on_tokens("log_polar", event_interface="frame_span"),
    "own body": lambda: on_tokens("recommended_compact", Recurrent(width=8, context_len=4)),
    "pretrained": lambda: load_model("pretrained", "cpu"),
}


@cache
def shipped(name):
    """With a forecaster, which has learnt just enough for each of its inputs to matter."""
    train, validation = ([recording.until(8000)] for recording in simulated().recordings[:2])
    return MODELS[name]().with_forecaster(train, validation, max_steps=12)


@cache
def gaze(seconds=6, person=2):
    """With a blink, on a clock that starts at 0."""
    own = simulated().recordings[person].until(1000 * seconds)
    blink = (own.time_ms > 2000) & (own.time_ms < 2700)
    return make_recording(own.time_ms, np.where(blink, np.nan, own.yaw_deg), own.pitch_deg)
