import json
import re
import shlex
import shutil
import subprocess
import sys
from importlib.resources import files
from zipfile import ZipFile

import numpy as np
import pytest

import gazebench
from gazebench.data.dataset import Corpus, Dataset, Generator
from gazebench.data.recording import make_recording
from gazebench.errors import ConfigError, DataError, MissingDataset
from gazebench.settings import preset
from tests.data import writers
from tests.data.common import FORMATS, assert_same_gaze, dataset, ids, load, load_one
from tests.data.writers import gaze_path, save, write_table, write_tables

NAMES = sorted(
    file.name.removesuffix(".yaml")
    for file in files("gazebench.conf").joinpath("dataset").iterdir()
    if file.is_file() and "gazebench.data.readers" in file.read_text(encoding="utf-8")
)
STUDY = ["p1 día/a", "p1 día/b [2]", "p2/it's", "被験者"]


@pytest.fixture
def study(tmp_path):
    return write_tables(tmp_path / "my study", [gaze_path(n, id=id) for n, id in enumerate(STUDY)])


@pytest.mark.parametrize("name", NAMES)
def test_each_yaml_lists_every_setting_at_its_default(name):
    config = preset("dataset", name)
    reader = Dataset.from_config(config).reader
    assert set(config) == {*Dataset.model_fields, *type(reader).model_fields}
    assert reader == type(reader)()
    assert (config["name"], config["root"]) == (name, f"${{data_root}}/{name}")


def test_a_missing_dataset_says_where_it_looked_and_what_to_do(tmp_path):
    for root in (tmp_path, tmp_path / "absent"):
        with pytest.raises(MissingDataset) as error:
            dataset("aea", root).check("target")
        for part in (str(root), "aria_dataset_downloader", "target.root=", "python -m gazebench"):
            assert part in str(error.value)


def test_download_steps_fetch_the_gaze_alone_and_keep_the_labels():
    assert "-d 4 -l all" in preset("dataset", "aea")["access"]
    commands = preset("dataset", "ritw")["access"].replace("\\\n", "").splitlines()
    patterns = [re.findall(r'--include "(.*?)"', line) for line in commands if "hf download" in line]
    assert patterns == [["*metadata.csv"], ["*_eye_gaze.csv"]]  # older versions keep only the last


def test_the_library_passes_on_a_datasets_notes(tmp_path, caplog):
    writers.write_table(tmp_path / "a.csv", gaze_path())
    save(tmp_path / "b.edf", "")
    assert len(gazebench.read("table", tmp_path)) == 1
    assert "1 .edf" in caplog.text


@pytest.mark.parametrize("name", FORMATS)
def test_a_folder_of_another_format_is_told_its_dataset(tmp_path, name):
    reader, file, write = FORMATS[name]
    write(tmp_path / file, gaze_path())
    for wrong in {"egtea", "tobii", "table"} - {reader, "egtea" if reader == "begaze" else ""}:
        with pytest.raises(DataError, match=f"Use target={reader} with"):
            dataset(wrong, tmp_path).load("target")


def test_ids_are_sorted_and_do_not_depend_on_where_the_folder_is(study, tmp_path, monkeypatch):
    save(study / "README.txt", "About this study")
    (study / "p2/loop").symlink_to(study)
    assert ids(load("table", study)) == STUDY
    monkeypatch.chdir(study.rename(tmp_path / "moved"))
    assert ids(load("table", ".")) == STUDY


def test_files_that_differ_only_in_suffix_get_distinct_ids(tmp_path):
    for seed, name in enumerate(["a.csv", "a.txt", "a.1.csv"]):
        write_table(tmp_path / name, gaze_path(seed))
    assert ids(load("table", tmp_path)) == ["a.1", "a.csv", "a.txt"]


@pytest.mark.parametrize(
    ("exclude", "kept"), [(["p1*"], [2, 3]), (["p2/", "被験者.csv"], [0, 1]), ("p1 día/b [2]", [0, 2, 3])]
)
def test_exclude(study, exclude, kept):
    assert ids(load("table", study, exclude=exclude)) == [STUDY[n] for n in kept]


@pytest.mark.parametrize(
    ("pattern", "cause"), [("p3*", "matches no recording"), ("*", "leaves no recording")]
)
def test_a_useless_exclude_is_refused_before_reading(study, pattern, cause):
    with pytest.raises(ConfigError, match=cause):
        dataset("table", study, exclude=[pattern]).check()


def test_the_advice_for_unreadable_files_can_be_pasted(study):
    for id in STUDY[1:3]:
        save(study / f"{id}.csv", "time_ms,yaw_deg,pitch_deg\n0,1\n1,2,3\n")
    with pytest.raises(DataError, match=r"b \[2\]\.csv: line 2 has 2 cells") as error:
        load("table", study, exclude=["被*"])
    (argument,) = shlex.split(str(error.value).split("add: ")[1])
    assert (
        ids(load("table", study, exclude=json.loads(argument.removeprefix("dataset.exclude=")))) == STUDY[:1]
    )


def test_empty_frozen_and_repeated_recordings_are_left_out(study):
    save(study / "blank.csv", "")
    save(study / "header.csv", "time_ms,yaw_deg,pitch_deg\n")
    time_ms = np.arange(200) * 20
    write_table(study / "lost.csv", make_recording(time_ms, time_ms * np.nan, time_ms * 0))
    write_table(study / "stuck.csv", make_recording(time_ms, time_ms * 0, time_ms * 0))
    write_table(study / "p3/copy.csv", gaze_path(0, participant="someone else"))
    corpus = load("table", study)
    assert ids(corpus) == STUDY
    reasons = {id: reason.split(":")[0] for id, reason in corpus.left_out.items()}
    assert reasons == dict.fromkeys(["blank", "header", "lost"], "empty") | {
        "stuck": "frozen",
        "p3/copy": "duplicate",
    }
    with pytest.raises(DataError, match=r"no usable recording(.|\n)*stuck: frozen"):
        load("table", study / "stuck.csv")


def test_participants_from_ids(study):
    corpus = load("table", study, participant_pattern=r"p(\d)", exclude="被験者")
    assert [recording.participant for recording in corpus.recordings] == ["1", "1", "2"]
    with pytest.raises(ConfigError, match="no participant in '被験者'"):
        load("table", study, participant_pattern=r"p\d")
    with pytest.raises(ConfigError, match="not a regular expression"):
        dataset("table", study, participant_pattern="(")


class TwoPaths(Generator):
    def generate(self):
        return [gaze_path(1, id="b"), gaze_path(0, id="a")]


def test_a_generator_needs_no_folder():
    simulated = Dataset(name="made", reader=TwoPaths(), resample_hz=25)
    simulated.check()
    corpus = simulated.load()
    assert (corpus.simulated, ids(corpus), corpus.recordings[0].interval_ms) == (True, ["a", "b"], 40)


def test_a_reader_from_outside_the_package(tmp_path, monkeypatch):
    source = """
import numpy as np
from gazebench.data.dataset import Reader
from gazebench.data.recording import make_recording

class ArrayReader(Reader):
    def find(self, root):
        return sorted(root.rglob("*.npy"))

    def read(self, path):
        return make_recording(*np.load(path))
"""
    save(tmp_path / "array_reader.py", source)
    monkeypatch.syspath_prepend(tmp_path)
    path = gaze_path()
    np.save(tmp_path / "first.npy", [path.time_ms, path.yaw_deg, path.pitch_deg])
    found = load_one("tobii", tmp_path, reader="array_reader.ArrayReader")
    assert found.id == "first"
    assert_same_gaze(found, path)


def test_readers_import_nothing_heavy():
    modules = sorted({preset("dataset", name)["reader"].rpartition(".")[0] for name in NAMES})
    code = (
        f"import sys, {', '.join(modules)}; print({{'scipy', 'pandas', 'torch', 'hydra'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_archive_reads_as_its_unpacked_folder(study, tmp_path):
    with ZipFile(tmp_path / "study.zip", "w") as archive:
        for path in study.rglob("*.csv"):
            archive.write(path, f"study/{path.relative_to(study)}")
        archive.writestr("__MACOSX/study/._a.csv", "junk")
    expected = load("table", study.rename(tmp_path / "study"))
    assert ids(load("table", tmp_path / "study.zip")) == [f"study/{id}" for id in STUDY]
    both = load("table", tmp_path)
    assert (len(both.recordings), both.left_out, both.notes) == (4, {}, ())
    shutil.rmtree(tmp_path / "study")
    packed = load("table", tmp_path)
    assert ids(packed) == ids(both)
    for found, original in zip(packed.recordings, expected.recordings, strict=True):
        assert_same_gaze(found, original)


def test_no_file_is_passed_over_in_silence_and_no_name_is_noted(tmp_path):
    write_tables(tmp_path, [gaze_path(0, id="ReadMenu_p02"), gaze_path(1, id="license_plate")])
    for name in "README.txt", "Ada Lovelace.edf", "b.edf", "Dr. Ada Lovelace":
        save(tmp_path / name, "something")
    corpus = load("table", tmp_path)
    assert ids(corpus) == ["ReadMenu_p02", "license_plate"]
    assert corpus.notes == ("4 other file(s) in the folder gave no recording (2 .edf, 1 other, 1 .txt).",)
    assert "1 .csv" in load("table", tmp_path, files="Read*.csv").notes[0]


def test_a_folder_of_mixed_rates_says_so(tmp_path):
    write_tables(tmp_path, [gaze_path(0, id="a"), gaze_path(1, interval_ms=10, id="b")])
    assert "from 50 to 100 Hz" in load("table", tmp_path).notes[0]
    assert load("table", tmp_path, resample_hz=50).notes == ()


def test_people_have_one_spelling():
    names = ["P01", "p01 ", "P1", "P01", "1", "01", "1.0", "P10", "NA", "n/a"]
    corpus = Corpus("mine", [gaze_path(participant=name) for name in names])
    assert [recording.participant for recording in corpus.recordings] == [
        *["P01"] * 4,
        *["01"] * 3,
        "P10",
        None,
        None,
    ]


def test_ids_that_differ_only_in_spelling_stay_together():
    corpus = Corpus("mine", [gaze_path(id=id) for id in ("P01", "p1", "p2")])
    assert [recording.group for recording in corpus.recordings] == ["P01", "P01", None]


def test_frames_make_a_corpus_with_distinct_ids():
    frames = [np.c_[path.time_ms, path.yaw_deg, path.pitch_deg] for path in map(gaze_path, range(10))]
    assert ids(Corpus("mine", frames)) == [f"recording-{number:02}" for number in range(1, 11)]
    with pytest.raises(DataError, match="2 recordings have the id 'a'"):
        Corpus("mine", [gaze_path(0, id="a"), gaze_path(1, id="a")])


def test_desktop(tmp_path):
    paths = [gaze_path(seed, interval_ms=1000 / 30) for seed in range(7)]
    writers.write_desktop(tmp_path, paths)
    corpus = load("desktop", tmp_path)
    assert (corpus.activity_window_s, corpus.notes) == (10, ())
    assert corpus.citation.startswith("@inproceedings")
    found = corpus.recordings[2]
    assert (found.id, found.participant) == ("DesktopActivity/P1/P1_READ", "P1")
    assert [found.labels_at(name, 0) for name in ("activity", "reading")] == ["read", "reading"]
    assert_same_gaze(found, paths[2])


def test_errands(tmp_path):
    writers.write_errands(tmp_path, [gaze_path(0), gaze_path(1, samples=201)])
    found = load("errands", tmp_path).recordings[1]
    assert_same_gaze(found, gaze_path(1, samples=201))
    assert found.participant == "Participant01"
    assert found.labels_at("activity", [999, 1000, 2999, 3000]).tolist() == [
        *("on the way", "in the shop", "in the shop", "on the way")
    ]
    save(tmp_path / "data/Participant00/events.csv", "event strings\nFixation\n")
    with pytest.raises(DataError, match=r"events\.csv: it has 1 labels for 120 samples"):
        load("errands", tmp_path)
