"""How well a frozen representation tells who is wearing the glasses."""

from collections import Counter

import numpy as np

from gazebench.data.recording import ACTIVITY, Span
from gazebench.evaluation.base import Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.recognition import FOLDS, Recognition, Task, declare, make_folds, taking_part
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.undefined import Undefined
from gazebench.evaluation.windows import cut_windows

MAX_PEOPLE = 500
ACCURACY = declare(
    "identity/{domain}_{who}balanced_accuracy",
    "Identity",
    "How often a linear probe names the wearer from a window of a recording that it has not seen. High means "
    "that the vectors give people away. Recordings of one sitting raise it, and of different tasks lower it.",
    "cost",
    better="lower",
)
F1 = declare(
    "identity/{domain}_{who}macro_f1", "Macro-F1", "The mean over people of F1.", "detail", better="lower"
)
PEOPLE = Metric(
    "identity/{domain}_people", "People", "Those that the probe chooses from.", kind="detail", digits=0
)
WINDOWS = Metric(
    "identity/{domain}_windows", "Windows", "Those that the probe used.", kind="detail", digits=0
)


class Identity(Recognition):
    metrics = (*ACCURACY.values(), *F1.values(), PEOPLE, WINDOWS)
    accuracy, f1 = ACCURACY, F1
    method = "Identity used a ridge probe on pooled states, with people as classes and folds by recording."

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams:
            task = _task(context, stream, self.window_ms(stream))
            if isinstance(task, Undefined):
                yield from stream.undefined(self.metrics, task)
            else:
                yield from self.score(context, stream, task)
                yield stream.score(PEOPLE, len(task.classes))
                yield stream.score(WINDOWS, len(task.windows))


def _task(context: Context, stream: Stream, length_ms: float) -> Task | Undefined:
    if stream.split.unit != "participant":
        return Undefined(f"{stream.name} is not split by named people")
    usable, tested = taking_part(context, stream)
    windows = cut_windows(
        stream.all_recordings,
        length_ms,
        lambda index: [Span(0, np.inf, stream.people[index])] if usable[index] else [],
    )
    # With one recording, a person could only be told by that recording's own calibration and scene.
    people, recordings = np.unique(stream.people[np.unique(windows.recording)], return_counts=True)
    windows = windows.only(np.isin(windows.label, people[recordings > 1][:MAX_PEOPLE]))
    if np.sum(recordings > 1) < 2:
        return Undefined(f"fewer than two people of {stream.name} have two recordings with a whole window")
    fold = _folds_of_recordings(stream, np.unique(windows.recording))[windows.recording]
    held = [fold == number for number in range(FOLDS)]
    if not (folds := make_folds(held, windows.label, tested[windows.recording])):
        return Undefined(f"the model learnt from everyone in {stream.name} who has two recordings")
    return Task(windows, windows.recording.astype(str), folds)


def _folds_of_recordings(stream: Stream, used: np.ndarray) -> np.ndarray:
    """Everyone's recordings go round the folds in the same order, so a fold holds out the same task for all.

    Otherwise the probe would know a tested task from other people only, and name them: far below chance.
    """

    def task(index: int) -> tuple[list[str], str]:
        recording = stream.all_recordings[index]
        return sorted({span.label for span in recording.spans.get(ACTIVITY, ())}), recording.id

    folds, dealt = np.zeros(len(stream.all_recordings), int), Counter[str]()
    for index in sorted(used, key=task):
        folds[index] = dealt[stream.people[index]] % FOLDS
        dealt[stream.people[index]] += 1
    return folds
