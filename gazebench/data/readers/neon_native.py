"""Neon recordings as they come off the phone, read by Pupil Labs' own package."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gazebench.data.geometry import ray_to_angles
from gazebench.data.readers.files import check_size, find_files, open_bytes
from gazebench.data.readers.neon_lens import Lens
from gazebench.data.readers.pupil_events import Intervals, labels_from
from gazebench.data.recording import Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

GAZE_FILE = r"gaze( ps\d+|_200hz)\.raw"
NEEDED_FILES = r"(gaze|worn|blinks|fixations)[ _.].*(raw|time|dtype)|info\.json|calibration\.bin"


def read_native(folder: Path) -> Recording:
    try:
        from pupil_labs.neon_recording import NeonRecording
    except ImportError:
        raise DataError(
            "it is a native Neon recording, which needs the extra 'neon': pip install "
            "pupil-labs-neon-recording. Or export it from Pupil Cloud or Neon Player."
        ) from None
    # The package cannot look into a zip archive. Without the videos, a copy is small.
    with TemporaryDirectory() as copy:
        for path in find_files(folder, NEEDED_FILES):
            if path.parent == folder:
                check_size(path)
                with open_bytes(path) as source, Path(copy, path.name).open("wb") as target:
                    shutil.copyfileobj(source, target)
        try:
            return _recording(NeonRecording(copy))
        except NeonRecording.SensorError:
            raise DataError("its gaze files are damaged, or their .time files are missing") from None


def _recording(native: Any) -> Recording:
    if not len(native.gaze):
        raise Unusable("empty: the recording has no gaze samples")
    time_ns = np.array(native.gaze.time)
    rays = _lens(native).rays(*np.array(native.gaze.point, float).T)
    valid, fixations = np.ones(len(time_ns), bool), None
    # The app writes these streams only in newer versions, and only if it is set to.
    with suppress(native.SensorError):
        valid &= ~np.isin(time_ns, native.worn.time[native.worn.worn == 0])
    with suppress(native.SensorError):
        valid &= ~Intervals(native.blinks.start_time, native.blinks.stop_time).hold(time_ns)
    with suppress(native.SensorError):
        fixations = Intervals(native.fixations.start_time, native.fixations.stop_time)
    label = labels_from(fixations, time_ns)
    return make_recording(time_ns, *ray_to_angles(*rays), valid, ns_per_tick=1, label=label)


def _lens(native: Any) -> Lens:
    try:
        calibration = native.calibration
        return Lens(
            np.array(calibration.scene_camera_matrix), np.array(calibration.scene_distortion_coefficients)
        )
    except AttributeError, IndexError, ValueError:
        raise DataError(
            "its calibration.bin is missing or damaged. Pupil Invisible needs an export from Pupil Cloud."
        ) from None
