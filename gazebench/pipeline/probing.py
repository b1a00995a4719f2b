"""The probes of one job."""

from typing import TYPE_CHECKING

import numpy as np

from gazebench.data.recording import READING
from gazebench.data.splits import TRAIN
from gazebench.evaluation.probes import MOTION_PROBES, SCORES, fit_probe, probe_windows, score_probe
from gazebench.evaluation.undefined import Undefined
from gazebench.models.ngram import NgramModel
from gazebench.pipeline.findings import Findings
from gazebench.pipeline.scoring import NO_TARGET_TRAINING
from gazebench.pipeline.streams import Stream

if TYPE_CHECKING:
    from gazebench.models.neural import NeuralModel
    from gazebench.pipeline.scoring import Model

NO_STATES = Undefined("an n-gram model has no states")


def score_probes(findings: Findings, model: "Model", streams: list[Stream], seed: int) -> None:
    """Metrics are `probe/<label>_<ind|ood>_<score>`; the control's have `untrained_` before the score."""
    if isinstance(model, NgramModel):
        for stream in streams:
            for name in (*MOTION_PROBES, "reading"):
                findings.add(f"probe/{name}_{stream.domain}_", dict.fromkeys(SCORES, NO_STATES))
        return
    for control, frozen in (("", model), ("untrained_", model.untrained(seed))):
        source_train = _states(frozen, streams[0], TRAIN)
        probes = {name: fit_probe(source_train[0], source_train[1][name]) for name in MOTION_PROBES}
        for stream in streams:
            # Reading is told from not reading within a dataset, so each gets a probe of its own.
            if all(READING not in recording.spans for recording in stream.corpus.recordings):
                probes["reading"] = Undefined(f"{stream.corpus.name} has no reading labels")
            elif not stream.trainable:
                probes["reading"] = NO_TARGET_TRAINING
            else:
                states, labels = source_train if stream is streams[0] else _states(frozen, stream, TRAIN)
                probes["reading"] = fit_probe(states, labels["reading"])
            states, labels = _states(frozen, stream, stream.scored)
            for name, probe in probes.items():
                scores = score_probe(probe, states, labels[name])
                kept = {key: value for key, value in scores.items() if not (control and "chance" in key)}
                findings.add(f"probe/{name}_{stream.domain}_{control}", kept)


def _states(model: "NeuralModel", stream: Stream, side: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    windows = probe_windows(stream.tokens(side))
    return model.mean_states(stream.sequences(side), windows.last, windows.length), windows.labels
