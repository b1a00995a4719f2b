"""A lab's own evaluation: does the model find saccades harder to predict than fixations?"""

import numpy as np

from gazebench.data.recording import SACCADE
from gazebench.evaluation import Evaluation, Metric, Undefined
from gazebench.models.learner import TokenScorer

SACCADE_BITS = Metric(
    "saccades/{domain}_bits",  # {domain} is ind on the source and ood on the target
    "Loss on saccades",
    "The model's loss on the tokens of saccades that last long enough.",
    unit="bits/token",
    better="lower",
    kind="answer",  # so that a sweep ranks its settings by it
    per_token=True,
)


class Saccades(Evaluation):
    metrics = (SACCADE_BITS,)
    shortest_ms: float = 0

    def run(self, context):
        for stream in context.streams:
            model = context.model(stream)
            chosen = np.concatenate([self.is_saccade(tokens) for tokens in stream.tokens(stream.scored)])
            if not isinstance(model, TokenScorer) or stream.tokenizer.continuous:
                yield stream.score(SACCADE_BITS, Undefined("the model predicts no tokens"))
            elif not chosen.any():
                yield stream.score(SACCADE_BITS, Undefined("there are no such saccades"))
            else:
                test = stream.sequences(stream.scored)
                yield from stream.sums(SACCADE_BITS, test.token_recording()[chosen], model.bits(test)[chosen])

    def is_saccade(self, tokens):
        events = tokens.events
        long_enough = events.end_ms - events.start_ms >= self.shortest_ms
        return ((events.kind == SACCADE) & long_enough)[tokens.event_index]
