"""From pixels of Neon's wide-angle scene camera to rays."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebench.data.readers.files import is_file, read_sidecar
from gazebench.errors import DataError

ITERATIONS = 20


class Lens(NamedTuple):
    """A camera matrix, and the eight distortion coefficients of OpenCV's rational model."""

    matrix: np.ndarray
    distortion: np.ndarray

    def rays(self, x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
        """Shape (3, n). The model says where a ray lands, so it is inverted by iteration."""
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion
        x = seen_x = (x_px - self.matrix[0, 2]) / self.matrix[0, 0]
        y = seen_y = (y_px - self.matrix[1, 2]) / self.matrix[1, 1]
        with np.errstate(all="ignore"):
            for _ in range(ITERATIONS):
                r2 = x * x + y * y
                gain = (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) / (1 + r2 * (k1 + r2 * (k2 + r2 * k3)))
                x, y = (
                    (seen_x - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) * gain,
                    (seen_y - 2 * p2 * x * y - p1 * (r2 + 2 * y * y)) * gain,
                )
        return np.stack([x, -y, np.ones(len(x))])


TYPICAL_NEON = Lens(
    np.array([[890.0, 0, 800], [0, 890, 600], [0, 0, 1]]), np.array([-0.13, 0.11, 0, 0, 0, 0.17, 0.05, 0.03])
)


def find_lens(folders: list[Path]) -> Lens | None:
    """From the first scene_camera.json in `folders`."""
    path = next(filter(is_file, (folder / "scene_camera.json" for folder in folders)), None)
    if path is None:
        return None
    camera = read_sidecar(path)
    try:
        distortion = np.array(camera.get("distortion_coefficients") or camera["dist_coefs"], float)
        return Lens(np.array(camera["camera_matrix"], float).reshape(3, 3), distortion.reshape(8))
    except KeyError, TypeError, ValueError:
        raise DataError(f"{path.name} needs a camera_matrix and eight distortion_coefficients") from None
