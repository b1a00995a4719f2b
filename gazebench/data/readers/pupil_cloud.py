"""Pupil Labs Neon and Invisible: the exports of Pupil Cloud and Neon Player, and native Neon recordings."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from gazebench.data.geometry import pixels_to_angles, ray_to_angles
from gazebench.data.readers.camera import CameraReader
from gazebench.data.readers.content import find_by_content
from gazebench.data.readers.files import find_files, is_file, read_sidecar
from gazebench.data.readers.neon_lens import TYPICAL_NEON, find_lens
from gazebench.data.readers.neon_native import GAZE_FILE, read_native
from gazebench.data.readers.pupil_events import Intervals, labels_from
from gazebench.data.readers.sheet import Sheet, sidecar_errors
from gazebench.data.recording import FIXATION, SACCADE, Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

TIME, TIME_S = "timestamp [ns]", "timestamp [s]"
ANGLES, PIXELS = ["azimuth [deg]", "elevation [deg]"], ["gaze x [px]", "gaze y [px]"]
WORN, FIXATION_ID, BLINK_ID, RECORDING_ID = "worn", "fixation id", "blink id", "recording id"
LAYOUTS = [[TIME, *ANGLES], [TIME, *PIXELS], [TIME_S, *PIXELS]]  # older Neon Player exports have only pixels
ENRICHMENTS = [[TIME, "gaze detected on surface"], [TIME, "gaze detected in reference image"]]
MARKER = rb"azimuth \[deg\]|gaze x \[px\]|gaze detected"


class PupilCloudReader(CameraReader):
    def find(self, root: Path) -> list[Path]:
        # Pupil Core also writes a gaze_positions.csv, so that name alone says nothing.
        paths = find_by_content(root, r"gaze\.csv(\.gz)?", MARKER, *LAYOUTS, *ENRICHMENTS)
        exported = {path.parent for path in paths if path.name.startswith("gaze.")}
        paths = [path for path in paths if not (path.parent in exported and "on_surface" in path.name)]
        stems = set(map(self.stem, paths))
        native = {path.parent: path for path in find_files(root, GAZE_FILE) if path.suffix == ".raw"}
        return sorted([*paths, *(path for folder, path in native.items() if folder not in stems)])

    def recognises(self, root: Path) -> bool:
        return any(path.suffix == ".raw" or Sheet.fits(path, *LAYOUTS) for path in self.find(root))

    def stem(self, path: Path) -> Path:
        """The folder, unless the file was renamed: then the sidecars beside it may be another recording's."""
        if not re.fullmatch(rf"gaze(_positions)?\..*|{GAZE_FILE}", path.name):
            return super().stem(path)
        folder = path.parents[2] if path.parent.parent.name == "exports" else path.parent
        return folder.parent if folder.name == "neon_player" else folder

    def read(self, path: Path) -> Recording:
        stem = self.stem(path)
        folders = [path.parent, stem] if stem in path.parents else []  # where its sidecars may be
        recording = read_native(stem) if path.suffix == ".raw" else self._read_export(path, folders)
        wearers = (read_sidecar(folder / "info.json").get("wearer_id") for folder in folders)
        wearer = next(filter(None, wearers), None)
        return replace(
            recording,
            interval_ms=_mean_interval_ms(recording),
            participant=str(wearer) if wearer else None,
            group=stem.name if path.parent.parent.name == "exports" else None,  # exports may overlap
        )

    def _read_export(self, path: Path, folders: list[Path]) -> Recording:
        sheet = Sheet(path, *LAYOUTS, *ENRICHMENTS)
        if sheet.layout in ENRICHMENTS:
            raise Unusable(
                "this is an enrichment export: its gaze is in surface coordinates, with no angles. Use the "
                "Timeseries Data export."
            )
        time, *gaze = sheet.layout
        flags = sheet.optional(WORN, FIXATION_ID, BLINK_ID)
        rows = sheet.samples(time, [*gaze, *flags], sheet.optional(RECORDING_ID))
        if RECORDING_ID in rows and (count := rows[RECORDING_ID].n_unique()) > 1:
            raise DataError(f"it holds {count} recordings. Export each into its own folder.")
        time_ns = rows[TIME].to_numpy() if time == TIME else rows[TIME_S].to_numpy() * 1e9
        beside = folders[0] if folders and time == TIME else None
        first, second = (rows[name].to_numpy() for name in gaze)
        remarks: tuple[str, ...] = ()
        if gaze == ANGLES:
            yaw, pitch = first, second
        elif self.size_px and self.fov_deg:
            yaw, pitch = pixels_to_angles(first, second, self.size_px, self.fov_deg)
        elif lens := find_lens(folders):
            yaw, pitch = ray_to_angles(*lens.rays(first, second))
        else:
            yaw, pitch = ray_to_angles(*TYPICAL_NEON.rays(first, second))
            remarks = ("have only pixels and no scene_camera.json, so a typical Neon camera is assumed",)
        recording = make_recording(
            time_ns,
            yaw,
            pitch,
            _valid(rows, time_ns, beside),
            ns_per_tick=1,
            label=_labels(rows, time_ns, beside),
            frame=_frames(beside / "world_timestamps.csv", time_ns) if beside else None,
        )
        return replace(recording, remarks=remarks)


def _mean_interval_ms(recording: Recording) -> float:
    """Invisible steps by 4 or 8 ms at 200 Hz, so the median is not its rate."""
    steps_ms = np.diff(recording.time_ms)
    usual_ms = steps_ms[steps_ms <= 3.5 * recording.interval_ms]
    return float(usual_ms.mean()) if len(usual_ms) else recording.interval_ms


def _valid(rows: pl.DataFrame, time_ns: np.ndarray, folder: Path | None) -> np.ndarray:
    """Blinks keep their angles."""
    worn = rows[WORN].to_numpy() == 1 if WORN in rows else np.ones(len(rows), bool)
    if BLINK_ID in rows:
        return worn & np.isnan(rows[BLINK_ID].to_numpy())
    blinks = _events(folder, "blinks.csv")
    return worn & ~blinks.hold(time_ns) if blinks else worn


def _labels(rows: pl.DataFrame, time_ns: np.ndarray, folder: Path | None) -> np.ndarray | None:
    if FIXATION_ID not in rows:
        return labels_from(_events(folder, "fixations.csv"), time_ns)
    fixating = np.isfinite(rows[FIXATION_ID].to_numpy())
    return np.where(fixating, FIXATION, SACCADE) if fixating.any() else None


def _events(folder: Path | None, name: str) -> Intervals | None:
    start, end = columns = "start timestamp [ns]", "end timestamp [ns]"
    if not (folder and is_file(folder / name) and Sheet.fits(folder / name, columns)):
        return None
    with sidecar_errors(folder / name):
        try:
            rows = Sheet(folder / name, columns).read(start, [end]).drop_nulls()
        except Unusable:
            return None
    return Intervals(rows[start].to_numpy(), rows[end].to_numpy() + 1000)  # a float rounds the end a little


def _frames(path: Path, time_ns: np.ndarray) -> np.ndarray | None:
    """The video frame on show at each time. Before and after the video, the count goes on at its rate."""
    if not (is_file(path) and Sheet.fits(path, [TIME])):  # older Neon Players count from another zero
        return None
    with sidecar_errors(path):
        shown_ns = Sheet(path, [TIME]).read(TIME, [])[TIME].to_numpy()
        if (
            len(shown_ns) < 2
            or (np.diff(shown_ns) < 0).any()
            or not (step_ns := np.median(np.diff(shown_ns)))
        ):
            raise DataError("it needs two or more times in increasing order")
    outside_ns = time_ns - np.clip(time_ns, shown_ns[0], shown_ns[-1])
    return np.maximum(np.searchsorted(shown_ns, time_ns, side="right") - 1, 0) + outside_ns // step_ns
