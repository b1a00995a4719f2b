"""A damaged file gives a DataError or samples that are right, never another error or other samples."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazebench.data.readers.files import MAX_FILE_BYTES
from gazebench.errors import DataError
from tests.data.common import FORMATS, assert_same_gaze, dataset, load
from tests.data.writers import PERSONAL_NAME, gaze_path, save, write_table

# A digit that turns into another digit cannot be noticed, so junk is anything else.
JUNK = st.lists(st.sampled_from([*b'xQ?"{}[]:#;,\t\x00\xff\xc3']), min_size=1, max_size=4).map(bytes)
PLACE = st.integers(0, 10**6).map(lambda n: n * 7919)  # spread out, as Hypothesis favours small numbers
SAME_CODE = ("aria_session", "aria_gen2", "eyenavgs_rutgers")  # as another entry of FORMATS


class Victim:
    def __init__(self, folder, name):
        reader, file, write = FORMATS[name]
        self.path = write(folder / file, gaze_path(samples=40, participant="p1"))
        self.dataset = dataset(reader, folder)
        (self.truth,) = self.dataset.load().recordings
        raw = self.path.read_bytes()
        self.content = gzip.decompress(raw) if self.path.suffix == ".gz" else raw

    def read(self, content):
        save(self.path, content)
        try:
            return self.dataset.load().recordings[0]
        except DataError as error:
            assert PERSONAL_NAME not in str(error)
            return None

    def assert_right_or_refused(self, content):
        if (found := self.read(content)) is None:
            return
        time_ms = found.time_ms[found.valid] + (found.start_ns - self.truth.start_ns) / 1e6
        rows = np.abs(self.truth.time_ms - time_ms[:, None]).argmin(axis=1)
        np.testing.assert_allclose(time_ms, self.truth.time_ms[rows], atol=1e-3)
        np.testing.assert_allclose(found.yaw_deg[found.valid], self.truth.yaw_deg[rows], atol=1e-3)
        np.testing.assert_allclose(found.pitch_deg[found.valid], self.truth.pitch_deg[rows], atol=1e-3)


@pytest.fixture(scope="module", params=[name for name in FORMATS if name not in SAME_CODE])
def victim(request, tmp_path_factory):
    return Victim(tmp_path_factory.mktemp("damage"), request.param)


@given(place=PLACE)
def test_truncated(victim, place):
    victim.assert_right_or_refused(victim.content[: place % len(victim.content)])


def test_a_cut_anywhere_in_the_last_value_costs_at_most_that_row(victim):
    for cut in range(1, 14):
        victim.assert_right_or_refused(victim.content[:-cut])
        assert len(victim.read(victim.content[:-cut]).valid) >= 39


@given(seed=st.integers(0, 2**32))
def test_reordered(victim, seed):
    lines = victim.content.splitlines(keepends=True)
    first = next(n for n, line in enumerate(lines) if line[:1].isdigit() or line.startswith((b"{", b"r1")))
    order = first + np.random.default_rng(seed).permutation(len(lines) - first)
    assert_same_gaze(victim.read(b"".join(lines[:first] + [lines[n] for n in order])), victim.truth)


@given(place=PLACE, junk=JUNK, overwrite=st.booleans())
def test_garbled(victim, place, junk, overwrite):
    # A garbled name of an optional column is just another column's name, so the first line is spared.
    start = victim.content.index(b"\n")
    at = start + place % (len(victim.content) - start)
    victim.assert_right_or_refused(victim.content[:at] + junk + victim.content[at + overwrite :])


@given(
    place=PLACE,
    lost=st.integers(0, 300),
    junk=st.binary(max_size=8) | st.sampled_from([b"e300", b"\n", b"\r", b"9" * 25]),
)
def test_any_bytes_raise_nothing_else(victim, place, lost, junk):
    at = place % len(victim.content)
    if found := victim.read(victim.content[:at] + junk + victim.content[at + lost :]):
        assert np.isfinite(found.yaw_deg[found.valid]).all() and (np.diff(found.time_ms) > 0).all()


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data[:200] + b"x" + data[201:], lambda data: data[1:]]
)
def test_damaged_gzip(tmp_path, damage):
    path = write_table(tmp_path / "a.csv.gz", gaze_path())
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DataError, match="gzip data is damaged"):
        load("table", path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA caps all allocations only on Linux")
def test_files_past_the_limit_are_refused_within_a_memory_cap(tmp_path):
    header = b"time_ms,yaw_deg,pitch_deg\n"
    with (tmp_path / "plain.csv").open("wb") as sparse:
        sparse.write(header)
        sparse.truncate(MAX_FILE_BYTES + 1)
    member = gzip.compress(b"0,1,2\n" * 2**20)
    (tmp_path / "packed.csv.gz").write_bytes(
        gzip.compress(header) + member * (MAX_FILE_BYTES // (6 * 2**20) + 1)
    )
    code = f"""
import resource
from gazebench.data.dataset import Dataset
from gazebench.data.readers.table import TableReader
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
Dataset(name="big", reader=TableReader(), root={str(tmp_path)!r}).load()
"""
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert errors.count("more than the limit of 2 GiB") == 2
