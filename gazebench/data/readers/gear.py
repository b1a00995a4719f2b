"""GEAR: people reading, inspecting and searching with a HoloLens 2."""

from pathlib import Path

import numpy as np

from gazebench.data.geometry import ray_to_angles, unit_rays
from gazebench.data.reader import Reader
from gazebench.data.readers.cells import Words
from gazebench.data.readers.files import find_files
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import Recording, make_recording

TIME = "eyeDataRelativeTimestamp"  # eyeDataTimestamp steps backwards
DIRECTION = ["gazeDirection_x", "gazeDirection_y", "gazeDirection_z"]  # already relative to the head
HAS_VALUE = "gazeHasValue"


class GearReader(Reader):
    def find(self, root: Path) -> list[Path]:
        paths = find_files(root, r"\d+_(Reading|Inspection|Search)\.csv(\.gz)?")
        # The repository also holds an earlier study under the same file names.
        return [path for path in paths if path.parent.name == "RawGazeData"] or paths

    def stem(self, path: Path) -> Path:
        stem = super().stem(path)
        if stem.parts[-4:-1] == ("GEAR2", "GazeData", "RawGazeData"):
            return stem.parents[3] / stem.name
        return stem

    def read(self, path: Path) -> Recording:
        rows = Sheet(path, [TIME, *DIRECTION, HAS_VALUE]).samples(TIME, DIRECTION, [HAS_VALUE])
        person, activity = path.name.split(".")[0].split("_")
        return make_recording(
            rows[TIME].to_numpy(),
            *ray_to_angles(*unit_rays(np.stack([rows[name].to_numpy() for name in DIRECTION]))),
            Words(rows[HAS_VALUE]).among(["true"]),
            reading=activity.lower() == "reading",
            activity=activity.capitalize(),
            participant=person,
        )
