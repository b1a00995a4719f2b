"""Pupil Labs Neon and Invisible, as exported by Pupil Cloud or Neon Player."""

from pathlib import Path

import numpy as np

from gazebench.data.dataset import Reader
from gazebench.data.readers.files import find_files, read_sidecar
from gazebench.data.readers.sheet import Sheet, sidecar_errors
from gazebench.data.recording import FIXATION, SACCADE, Recording, make_recording
from gazebench.errors import DataError

TIME, YAW, PITCH = "timestamp [ns]", "azimuth [deg]", "elevation [deg]"
WORN, FIXATION_ID, BLINK_ID, RECORDING_ID = "worn", "fixation id", "blink id", "recording id"
ENRICHMENTS = ["gaze detected on surface", "gaze detected in reference image"]
LAYOUTS = [[TIME, YAW, PITCH], *([TIME, name] for name in ENRICHMENTS)]


class PupilCloudReader(Reader):
    def find(self, root: Path) -> list[Path]:
        # Pupil Core also writes a gaze_positions.csv, so other names must have this header.
        paths = find_files(root, r".*\.csv(\.gz)?" if root.is_file() else r".*gaze.*\.csv(\.gz)?")
        return [path for path in paths if path.name.startswith("gaze.") or Sheet.fits(path, *LAYOUTS)]

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, [TIME, YAW, PITCH]) for path in self.find(root))

    def stem(self, path: Path) -> Path:
        """The folder, unless the file was renamed: then the sidecars beside it may be another recording's."""
        return path.parent if path.name.startswith(("gaze.", "gaze_positions.")) else super().stem(path)

    def read(self, path: Path) -> Recording:
        sheet = Sheet(path, *LAYOUTS)
        if YAW not in sheet.layout:
            raise DataError(
                "this is an enrichment export: its gaze is in surface coordinates, with no angles. Use the "
                "Timeseries Data export."
            )
        flags = sheet.optional(WORN, FIXATION_ID, BLINK_ID)
        rows = sheet.samples(TIME, [YAW, PITCH, *flags], sheet.optional(RECORDING_ID))
        if RECORDING_ID in rows and (count := rows[RECORDING_ID].n_unique()) > 1:
            raise DataError(f"it holds {count} recordings. Export each into its own folder.")
        time_ns = rows[TIME].to_numpy()
        valid = rows[WORN].to_numpy() == 1 if WORN in rows else np.ones(len(rows), bool)
        if BLINK_ID in rows:
            valid &= np.isnan(rows[BLINK_ID].to_numpy())  # blinks keep their angles
        label = None
        if FIXATION_ID in rows and (fixating := np.isfinite(rows[FIXATION_ID].to_numpy())).any():
            label = np.where(fixating, FIXATION, SACCADE)  # the vendor's saccades are what lies between
        wearer = read_sidecar(self.stem(path) / "info.json").get("wearer_id")
        return make_recording(
            time_ns,
            rows[YAW].to_numpy(),
            rows[PITCH].to_numpy(),
            valid,
            ns_per_tick=1,
            label=label,
            frame=_frames(self.stem(path) / "world_timestamps.csv", time_ns),
            participant=str(wearer) if wearer else None,
        )


def _frames(path: Path, time_ns: np.ndarray) -> np.ndarray | None:
    """The video frame on show at each time. Before and after the video, the count goes on at its rate."""
    if not path.is_file():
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
