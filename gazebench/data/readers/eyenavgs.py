"""EyeNavGS: people walking through virtual scenes with a Quest Pro, at two sites."""

import re
from pathlib import Path

import numpy as np

from gazebench.data.eyes import combine_eyes
from gazebench.data.geometry import ray_to_angles, seen_from_head, unit_rays
from gazebench.data.reader import Reader
from gazebench.data.readers.content import find_by_content
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

GAZE, HEAD = ([f"{name}{axis}" for axis in "XYZW"] for name in ("GazeQ", "Quaternion"))
LAYOUTS = [[time, "ViewIndex", *GAZE, *HEAD] for time in ("timestep", "Timestamp")]
UNSET = np.array([[0], [0], [0], [1]])  # the gaze quaternion until the tracker delivers one


class EyeNavGSReader(Reader):
    def find(self, root: Path) -> list[Path]:
        return find_by_content(root, r"user\d+_\w+\.csv(\.gz)?", b"GazeQX", *LAYOUTS)

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, *LAYOUTS) for path in self.find(root)[:3])

    def read(self, path: Path) -> Recording:
        sheet = Sheet(path, *LAYOUTS)
        time, *numbers = sheet.layout
        rows = sheet.samples(time, numbers)
        if not rows[time].is_sorted():
            rows = rows.sort(time, maintain_order=True)
        gaze, head = (np.stack([rows[name].to_numpy() for name in names]) for names in (GAZE, HEAD))
        # Both are in the world frame, so taking the head out of a stuck gaze would invent eye movement.
        if len(rows) > 2 and (gaze == gaze[:, :1]).all():
            raise Unusable("frozen: the gaze quaternion never changes")
        x, y, z, w = unit_rays(gaze)
        in_world = -np.stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])  # along -z
        rays = seen_from_head(in_world, unit_rays(head))
        rays[:, (gaze == UNSET).all(axis=0)] = np.nan

        eye = rows["ViewIndex"].to_numpy()
        first = np.flatnonzero((eye[:-1] == 0) & (eye[1:] == 1))
        if 2 * len(first) < 0.9 * len(eye) - 2:
            raise DataError("its rows do not alternate between ViewIndex 0 and 1")
        right, up, back = combine_eyes(rays[:, first], rays[:, first + 1])
        person = re.search(r"user\d+", path.name, re.IGNORECASE)
        return make_recording(
            rows[time].to_numpy()[first],
            *ray_to_angles(right, up, -back),
            participant=person[0] if person else None,
        )
