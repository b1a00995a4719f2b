"""Project Aria's eye gaze output, in any of its four headers and in any folder."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from gazebench.data.geometry import ray_to_angles
from gazebench.data.reader import Reader
from gazebench.data.readers.content import find_by_content, folder_name
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

TIME, PITCH = "tracking_timestamp_us", "pitch_rads_cpf"
LAYOUTS = [TIME, PITCH, "yaw_rads_cpf"], [TIME, PITCH, "left_yaw_rads_cpf", "right_yaw_rads_cpf"]
# Copies of one recording, the preferred first.
GENERAL = ["general_eye_gaze", "generalized_eye_gaze", "generalized_gaze", "eyegaze"]
PERSONALIZED = ["personalized_eye_gaze", "calibrated_eye_gaze"]
COPY = re.compile("|".join(GENERAL + PERSONALIZED), re.IGNORECASE)
OWN_NAME = rf"({COPY.pattern})\.csv(\.gz)?"
BOILERPLATE = {"eye_gaze", "mps", "recording_head"}
# These are searched for, since a direct download's name has more before and after the sequence's.
PERSON = re.compile(r"\d{8}_s\d+_(.+)_act\d+_|(?<![^_])(P\d{4})_[0-9a-f]{8}")  # Nymeria, HOT3D
AEA_SCENE = re.compile(r"(loc\d+_script\d+)_seq\d+_rec\d+")


class AriaReader(Reader):
    calibration: Literal["general", "personalized"] = "general"
    fall_back: bool = False  # to general gaze, where a recording has no personalized gaze

    def find(self, root: Path) -> list[Path]:
        order = GENERAL + PERSONALIZED if self.calibration == "general" else PERSONALIZED + GENERAL
        rank = {copy: place for place, copy in enumerate([*order, ""])}
        best: dict[Path, Path] = {}
        paths = find_by_content(root, OWN_NAME, rb"pitch.rads.cpf", *LAYOUTS)
        for path in sorted(paths, key=lambda path: rank[_copy(path)]):
            stem = self.stem(path)
            renamed = path.with_name(COPY.sub("*", path.name))
            # Nymeria's observer is a second person, of whom nothing is known.
            if "recording_observer" not in stem.name or stem == root:
                best.setdefault(stem if _has_own_name(path) else renamed, path)
        return sorted(best.values())

    def stem(self, path: Path) -> Path:
        if not _has_own_name(path):
            return super().stem(path)
        return next(folder for folder in path.parents if folder_name(folder).lower() not in BOILERPLATE)

    def read(self, path: Path) -> Recording:
        falls_back = self.calibration == "personalized" and _copy(path) in GENERAL
        if falls_back and not self.fall_back:
            raise Unusable("it has no personalized gaze file; fall_back=true reads the general one")
        sheet = Sheet(path, *LAYOUTS)
        rows = sheet.samples(TIME, sheet.layout[1:])
        radians = np.stack([rows[name].to_numpy() for name in sheet.layout[1:]])
        if (np.abs(radians) > np.pi / 2).any():
            raise DataError(f"an angle reaches {np.nanmax(np.abs(radians)):.4g}, which cannot be radians")
        # Aria's angles are those of the ray's shadows on two planes, and its x points left.
        up, *left = np.tan(radians)
        angles = ray_to_angles(-np.mean(left, axis=0), up, np.ones(len(up)))
        recording = make_recording(rows[TIME].to_numpy(), *angles, ns_per_tick=1000)
        if falls_back:
            recording = recording.with_remark("have no personalized gaze, so their general gaze is used")
        return self.annotate(recording, self.stem(path))

    def annotate(self, recording: Recording, folder: Path) -> Recording:
        """Add what the dataset's layout says about the recording in `folder`."""
        person, scene = PERSON.search(folder.name), AEA_SCENE.search(folder.name)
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


def _has_own_name(path: Path) -> bool:
    return bool(re.fullmatch(OWN_NAME, path.name, re.IGNORECASE))


def _copy(path: Path) -> str:
    """Which copy of its recording the file's name says it is, if any."""
    copy = COPY.search(path.name)
    return copy[0].lower() if copy else ""
