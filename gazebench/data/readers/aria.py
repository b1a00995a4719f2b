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
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

TIME, PITCH = "tracking_timestamp_us", "pitch_rads_cpf"
LAYOUTS = [TIME, PITCH, "yaw_rads_cpf"], [TIME, PITCH, "left_yaw_rads_cpf", "right_yaw_rads_cpf"]
# Copies of one recording, the preferred first.
GENERAL = ["general_eye_gaze", "generalized_eye_gaze", "generalized_gaze", "eyegaze"]
PERSONALIZED = ["personalized_eye_gaze", "calibrated_eye_gaze"]
BOILERPLATE = {"eye_gaze", "mps", "recording_head"}
PERSON = re.compile(r"\d{8}_s\d+_(.+)_act\d+_\w+|(P\d{4})_[0-9a-f]+")  # Nymeria, HOT3D
AEA_SCENE = re.compile(r"(loc\d+_script\d+)_seq\d+_rec\d+")


class AriaReader(Reader):
    calibration: Literal["general", "personalized"] = "general"

    def find(self, root: Path) -> list[Path]:
        paths = find_files(root, r".*\.csv(\.gz)?")
        order = GENERAL + PERSONALIZED if self.calibration == "general" else PERSONALIZED + GENERAL
        copies = sorted(
            (path for path in paths if _name(path) in order), key=lambda path: order.index(_name(path))
        )
        best = {self.stem(path): path for path in reversed(copies)}
        # Renamed files are known by their header. Opening all of a full download's tables would be slow.
        others = [
            path for path in paths if _name(path) not in order and ("gaze" in _name(path) or not copies)
        ]
        best |= {path: path for path in others if Sheet.fits(path, *LAYOUTS)}
        # Nymeria's observer is a second person, of whom nothing is known.
        return sorted(
            path for stem, path in best.items() if stem.name != "recording_observer" or stem == root
        )

    def stem(self, path: Path) -> Path:
        if _name(path) not in (*GENERAL, *PERSONALIZED):
            return super().stem(path)
        return next(folder for folder in path.parents if folder.name.lower() not in BOILERPLATE)

    def read(self, path: Path) -> Recording:
        if self.calibration == "personalized" and _name(path) in GENERAL:
            raise Unusable("it has no personalized gaze file; calibration=general reads it")
        sheet = Sheet(path, *LAYOUTS)
        rows = sheet.samples(TIME, sheet.layout[1:])
        radians = np.stack([rows[name].to_numpy() for name in sheet.layout[1:]])
        if (np.abs(radians) > np.pi / 2).any():
            raise DataError(f"an angle reaches {np.nanmax(np.abs(radians)):.4g}, which cannot be radians")
        # Aria's angles are those of the ray's shadows on two planes, and its x points left.
        up, *left = np.tan(radians)
        angles = ray_to_angles(-np.mean(left, axis=0), up, np.ones(len(up)))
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


def _name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").removesuffix(".csv")
