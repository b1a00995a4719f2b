"""A lab's own quantizer and reader, for `python -m gazebench --config-dir` on this folder."""

from pathlib import Path

import numpy as np

from gazebench.data.dataset import Reader
from gazebench.data.recording import Recording, make_recording
from gazebench.tokenizers import Quantizer


class Compass(Quantizer):
    """Which of `points` directions the eye moves in."""

    points: int = 8

    @property
    def size(self) -> int:
        return self.points

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        turns = np.arctan2(values_deg[:, 1], values_deg[:, 0]) / (2 * np.pi)
        return np.rint(turns * self.points).astype(int) % self.points

    def centres_deg(self) -> np.ndarray:
        heading = np.arange(self.points) / self.points * 2 * np.pi
        return 5 * np.stack([np.cos(heading), np.sin(heading)], axis=1)


class NpyReader(Reader):
    """Files named `<person>_<take>.npy`, with columns of milliseconds, yaw and pitch."""

    def find(self, root: Path) -> list[Path]:
        return sorted(root.glob("*.npy"))

    def read(self, path: Path) -> Recording:
        time_ms, yaw_deg, pitch_deg = np.load(path).T
        return make_recording(time_ms, yaw_deg, pitch_deg, participant=path.stem.rpartition("_")[0])
