"""Gaze at the frames of video clips, for a torch `DataLoader`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording
from gazebench.errors import ConfigError, DataError
from gazebench.models.embedder import Embedder, ModuleInputs
from gazebench.models.learner import Model
from gazebench.models.live import latest_input
from gazebench.tokenizers import Clock, recording_times


class FrameGaze(Dataset[dict[str, Tensor]]):
    """One item for each clip, a recording with its frames' times. No frame sees gaze from after it.

    An item has, for each frame:
    `inputs` and `mask` for `model.module()`: the latest tokens that are known, padded on the left;
    `age_ms`, the time since the event of the last of them, or 0 if there is none;
    `valid`, whether the tracker has the eye; and `position_deg`, its latest yaw and pitch, or 0 if not.
    """

    def __init__(
        self, model: Model, clips: Iterable[tuple[Any, ArrayLike]], clock: Clock | None = None
    ) -> None:
        if not isinstance(model, Embedder):
            raise ConfigError("FrameGaze takes a model that has states, such as load_model('pretrained').")
        self.context_len = model.context_len
        self.clips: list[tuple[Recording, ModuleInputs, np.ndarray]] = []
        read: dict[int, tuple[Recording, ModuleInputs]] = {}  # clips often share a recording
        for clip in list(clips):  # the list keeps each source, and so its id, alive
            if not (isinstance(clip, tuple | list) and len(clip) == 2):
                raise DataError("Each clip is a pair: a recording, and the times of its frames in ms.")
            source, frame_times_ms = clip
            if id(source) not in read:
                recording = as_recording(source)
                read[id(source)] = recording, model.module_inputs(recording)
            recording, inputs = read[id(source)]
            self.clips.append(
                (recording, inputs, np.ravel(recording_times(recording, frame_times_ms, clock)))
            )

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        recording, inputs, times_ms = self.clips[index]
        last, age_ms = latest_input(inputs.time_ms, inputs.known_at_ms, times_ms)
        rows = last[:, None] + np.arange(1 - self.context_len, 1)
        sequence = np.full(rows.shape, -1)
        sequence[rows >= 0] = inputs.sequence[rows[rows >= 0]]
        mask = (rows >= 0) & (sequence == sequence[:, -1:])
        dtype = np.float32 if inputs.values.dtype.kind == "f" else np.int64
        windows = np.zeros(rows.shape + inputs.values.shape[1:], dtype)
        windows[mask] = inputs.values[rows[mask]]
        sample = np.searchsorted(recording.time_ms, times_ms, side="right") - 1
        valid, position_deg = sample >= 0, np.zeros((len(times_ms), 2))
        sample = sample[valid]
        position_deg[valid] = np.stack([recording.yaw_deg[sample], recording.pitch_deg[sample]], axis=1)
        valid[valid.copy()] = recording.valid[sample] & (
            times_ms[valid] - recording.time_ms[sample] <= recording.gap_ms
        )
        return {
            "inputs": torch.from_numpy(windows),
            "mask": torch.from_numpy(mask),
            "age_ms": torch.tensor(np.nan_to_num(age_ms), dtype=torch.float32),
            "valid": torch.from_numpy(valid),
            "position_deg": torch.tensor(np.where(valid[:, None], position_deg, 0), dtype=torch.float32),
        }


def collate_frames(items: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    """A batch, with shorter clips padded by zeros at the end. `frame_mask` is True at real frames."""
    marked = [item | {"frame_mask": torch.ones_like(item["valid"])} for item in items]
    return {name: pad_sequence([item[name] for item in marked], batch_first=True) for name in marked[0]}
