"""Eye tracking in BIDS: a table without a header for each eye, which JSON files describe."""

import re
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from gazebench.data.eyes import combine_eyes
from gazebench.data.geometry import angles_to_ray, on_frame, pixels_to_rays, ray_to_angles
from gazebench.data.readers.camera import CameraReader
from gazebench.data.readers.files import find_files, read_sidecar
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import Recording, make_recording
from gazebench.errors import DataError

TABLE = r"sub-.*_physio\.tsv(\.gz)?"
TIME, X, Y = "timestamp", "x_coordinate", "y_coordinate"
EYE = r"_recording-[^_]+"
MAX_ENTITIES = 8


class BidsReader(CameraReader):
    def find(self, root: Path) -> list[Path]:
        """The first eye's file of each run."""
        runs: dict[Path, Path] = {}
        for path in filter(_may_hold_gaze, find_files(root, TABLE)):
            runs.setdefault(self.stem(path), path)
        return list(runs.values())

    def stem(self, path: Path) -> Path:
        return path.with_name(re.sub(EYE, "", path.name).partition("_physio")[0])

    def sidecars(self, path: Path) -> list[Path]:
        return find_files(path.parent, re.escape(self.stem(path).name) + "_.*")

    def read(self, path: Path) -> Recording:
        run = [other for other in find_files(path.parent, TABLE) if self.stem(other) == self.stem(path)]
        eyes = {eye: _metadata(eye, "physio") for eye in filter(_may_hold_gaze, run or [path])}
        both = [eye for eye, about in eyes.items() if about.get("RecordedEye") in ("cyclopean", "both")]
        (time_ms, rays), *other = (self._eye(eye, eyes[eye]) for eye in both[:1] or list(eyes)[:2])
        for other_ms, other_rays in other:
            if not np.array_equal(time_ms, other_ms):
                raise DataError("the files of its two eyes have different times. Keep one of them.")
            rays = combine_eyes(rays, other_rays)
        entities = dict(entity.partition("-")[::2] for entity in path.name.split("_"))
        return make_recording(
            time_ms, *ray_to_angles(*rays), participant=entities.get("sub"), activity=entities.get("task")
        )

    def _eye(self, path: Path, about: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Times in ms, and rays."""
        columns, rate_hz = about.get("Columns"), about.get("SamplingFrequency")
        if not (isinstance(columns, list) and X in columns and Y in columns):
            raise DataError(f"it needs a _physio.json whose Columns include {X} and {Y}")
        if not (isinstance(rate_hz, int | float) and rate_hz > 0):
            raise DataError("its _physio.json gives no SamplingFrequency")
        if about.get("SampleCoordinateSystem") == "gaze-in-world":
            raise DataError("its gaze is in the world's frame, and the head's movement cannot be taken out")
        sheet = Sheet(path, names=list(map(str, columns)))
        rows = sheet.samples(TIME, [X, Y]) if TIME in columns else sheet.read(None, [X, Y])
        ticks = rows[TIME].to_numpy() if TIME in columns else np.arange(len(rows))
        x, y = rows[X].to_numpy(), rows[Y].to_numpy()
        unit = _section(about, X).get("Units", about.get("SampleCoordinateUnits", "pixel"))
        if re.fullmatch(r"deg(rees?)?|°", str(unit)):
            rays = angles_to_ray(x, y).T
        elif re.fullmatch(r"px|pixels?", str(unit)):
            rays = self._from_pixels(x, y, _section(_metadata(path, "events"), "StimulusPresentation"))
        else:
            raise DataError(f"{X} is in {unit!r}, and only pixels and degrees are read")
        return _times_ms(ticks, 1000 / rate_hz), rays

    def _from_pixels(self, x_px: np.ndarray, y_px: np.ndarray, screen: dict[str, Any]) -> np.ndarray:
        size_px, fov_deg = (
            (self.size_px, self.fov_deg) if self.size_px and self.fov_deg else _geometry(screen)
        )
        origin = str(screen.get("ScreenOrigin", "top left"))
        if "left" not in origin:
            x_px = size_px[0] - x_px if "right" in origin else size_px[0] / 2 + x_px
        if "top" not in origin and "upper" not in origin:
            y_px = size_px[1] - y_px if "bottom" in origin else size_px[1] / 2 - y_px
        return pixels_to_rays(np.where(on_frame(x_px, y_px, size_px), x_px, np.nan), y_px, size_px, fov_deg)


def _may_hold_gaze(path: Path) -> bool:
    """False for other signals, such as the pulse. A file that nothing describes is read for its message."""
    try:
        about = _metadata(path, "physio")
    except DataError:
        return True
    return about.get("PhysioType") == "eyetrack" or X in str(about.get("Columns", X))


def _metadata(path: Path, suffix: str) -> dict[str, Any]:
    """What `path` inherits from JSON files named by some of its entities. The nearest has the last word."""
    entities = path.name.split("_")[:-1][:MAX_ENTITIES]
    names = [
        "_".join([*some, f"{suffix}.json"])
        for count in range(len(entities) + 1)
        for some in combinations(entities, count)
    ]
    folders = list(path.parents[:4])  # up from the data type and the session to the subject and the dataset
    subject = next((place for place, folder in enumerate(folders) if folder.name.startswith("sub-")), -1)
    about: dict[str, Any] = {}
    for folder in reversed(folders[: subject + 2]):
        for name in names:
            about |= read_sidecar(folder / name)
    return about


def _section(about: dict[str, Any], name: str) -> dict[str, Any]:
    return about[name] if isinstance(about.get(name), dict) else {}


def _geometry(screen: dict[str, Any]) -> tuple[tuple[float, float], float]:
    """The screen's size in pixels, and its width in degrees."""
    try:
        width_px, height_px = map(float, screen["ScreenResolution"])
        distance_m = float(np.linalg.norm(np.array(screen["ScreenDistance"], float)))
        fov_deg = 2 * np.degrees(np.arctan2(float(screen["ScreenSize"][0]) / 2, distance_m))
    except KeyError, IndexError, TypeError, ValueError:
        raise DataError(
            "its gaze is in pixels, and no _events.json gives StimulusPresentation's ScreenResolution, "
            "ScreenSize and ScreenDistance. Set size_px and fov_deg."
        ) from None
    if not (5 < fov_deg < 150 and width_px > 0):
        raise DataError(
            f"ScreenSize and ScreenDistance make the screen {fov_deg:.3g} degrees wide. Give both in metres, "
            "or set size_px and fov_deg."
        )
    return (width_px, height_px), fov_deg


def _times_ms(ticks: np.ndarray, interval_ms: float) -> np.ndarray:
    """A timestamp may be in any unit, or count samples. The stated rate tells which, and pauses are kept."""
    step = np.median(np.diff(ticks)) if len(ticks) > 1 else 0
    if step <= 0:
        return np.arange(len(ticks)) * interval_ms
    ms_per_tick = interval_ms / step
    unit_ms = 1000.0 ** np.round(np.log10(ms_per_tick) / 3)
    return (ticks - ticks[0]) * (unit_ms if 0.8 < ms_per_tick / unit_ms < 1.25 else ms_per_tick)
