"""Project Aria's eye gaze output, in any of its four headers and in any folder."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from gazebench.data.dataset import Reader
from gazebench.data.geometry import ray_to_angles
from gazebench.data.readers.files import find_files
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import Recording, make_recording
from gazebench.errors import DataError

TIME, PITCH = "tracking_timestamp_us", "pitch_rads_cpf"
LAYOUTS = [TIME, PITCH, "yaw_rads_cpf"], [TIME, PITCH, "left_yaw_rads_cpf", "right_yaw_rads_cpf"]
# Copies of one recording, the preferred first.
FILES = {
    "general": ["general_eye_gaze", "generalized_eye_gaze", "generalized_gaze", "eyegaze"],
    "personalized": ["personalized_eye_gaze", "calibrated_eye_gaze"],
}
BOILERPLATE = {"eye_gaze", "mps", "recording_head"}
PERSON = re.compile(r"\d{8}_s\d+_(.+)_act\d+_\w+|(P\d{4})_[0-9a-f]+")  # Nymeria, HOT3D
AEA_SCENE = re.compile(r"(loc\d+_script\d+)_seq\d+_rec\d+")


class AriaReader(Reader):
    calibration: Literal["general", "personalized"] = "general"

    def find(self, root: Path) -> list[Path]:
        if root.is_file():
            return find_files(root, r".*(eye_?gaze|generalized_gaze).*\.csv(\.gz)?")
        names = FILES[self.calibration]
        paths = find_files(root, rf"({'|'.join(names)})\.csv(\.gz)?")
        paths.sort(key=lambda path: names.index(path.name.lower().split(".")[0]), reverse=True)
        best = {self.stem(path): path for path in paths}
        # Nymeria's observer is a second person, of whom nothing is known.
        return sorted(path for stem, path in best.items() if stem.name != "recording_observer")

    def stem(self, path: Path) -> Path:
        return next(folder for folder in path.parents if folder.name.lower() not in BOILERPLATE)

    def read(self, path: Path) -> Recording:
        sheet = Sheet(path, *LAYOUTS)
        rows = sheet.samples(TIME, sheet.layout[1:])
        radians = np.stack([rows[name].to_numpy() for name in sheet.layout[1:]])
        if (np.abs(radians) > np.pi / 2).any():
            raise DataError(f"an angle reaches {np.nanmax(np.abs(radians)):.4g}, which cannot be radians")
        # Aria's angles are those of the ray's shadows on two planes, and its x points left.
        up, *left = np.tan(radians)
        angles = ray_to_angles(-sum(left) / len(left), up, np.ones(len(up)))
        return self.annotate(
            make_recording(rows[TIME].to_numpy(), *angles, ns_per_tick=1000), self.stem(path)
        )

    def annotate(self, recording: Recording, folder: Path) -> Recording:
        """Add what the dataset's layout says about the recording in `folder`."""
        person, scene = PERSON.fullmatch(folder.name), AEA_SCENE.fullmatch(folder.name)
        return replace(
            recording,
            participant=(person[1] or person[2]) if person else None,
            group=scene[1] if scene else None,
        )

    def notes(self, recordings: list[Recording]) -> list[str]:
        if any(recording.group and not recording.participant for recording in recordings):
            return [
                "AEA does not say who wore the glasses. Splits keep each location and script together, but "
                "a person may recur across splits."
            ]
        return []
