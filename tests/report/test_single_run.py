import numpy as np
import pytest

from gazebench.report import draw_run
from gazebench.report.drawing import styled
from gazebench.report.occupancy import draw, maps
from gazebench.report.terminal import print_result
from gazebench.results.folder import read_result, to_json, write_result
from gazebench.tokenizers import Tokenizer
from tests.report.sweeps import make_sweep, sums, tokenizer_conf


def run_folder(folder, name, counts=None, edit=lambda saved: saved, **files):
    tokenizer = Tokenizer.from_config(tokenizer_conf(name))
    values = np.random.default_rng(0).normal(0, 5, (500, 2))
    if name == "quantile":
        channel = tokenizer.channels[0]
        fitted = channel.model_copy(update={"quantizer": channel.quantizer.fit(values, 0)})
        tokenizer = Tokenizer(name, (fitted,), tokenizer.interface, True)
    stream = {"token_counts": counts or [1] * tokenizer.vocab_size, "amplitude_counts": [0, 0]}
    samples = {"time_ms": [0, 100, 900], "yaw_deg": [0, 1, 2], "pitch_deg": [0, 1, 2], "segment": [0, 0, 1]}
    events = {key: [] for key in ("kind", "start_ms", "end_ms", "time_ms", "yaw_deg", "pitch_deg")}
    trace = {"recording": "$x_", "samples": samples, "events": events}
    contents = {
        "tokenizer": edit(tokenizer.to_json()),
        "distributions": {"amplitude_edges_deg": [0.1, 1, 10], "source": stream, "target": stream},
        "trace": {"source": trace, "target": trace},
    }
    files = {f"{key}.json": to_json(value) for key, value in (contents | files).items()}
    return make_sweep(folder, {"tokenizer": [name]}, lambda p: {"files": files}) / "jobs/0"


def panels_of(folder):
    return list(maps(read_result(folder), "source", "title"))


def test_a_run_gets_its_pictures_and_loses_stale_ones(tmp_path):
    curve = [{"step": 0, "validation_bits": 9.0}, {"step": 5, "validation_bits": 5.0, "train_bits": 6.0}]
    folder = run_folder(tmp_path / "first", "ang_delta", curves={"source": curve})
    draw_run(folder)
    assert {path.stem for path in folder.glob("figures/*.png")} == {
        "trace",
        "amplitudes",
        "occupancy",
        "training",
    }
    (folder / "figures/mine.png").write_bytes(b"mine")
    write_result(folder, read_result(run_folder(tmp_path / "second", "continuous")))
    draw_run(folder)
    assert {path.stem for path in folder.glob("figures/*.png")} == {"trace", "amplitudes", "mine"}


def test_a_token_is_drawn_where_it_decodes_to(tmp_path):
    counts = [0] * 866
    counts[24 * 2 + 20] = counts[433 + 24 * 2 + 20] = 5  # 40 to 45 degrees right and 30 to 35 down
    counts[432] = 90  # the zero token
    with styled():
        axes = draw(panels_of(run_folder(tmp_path, "ang_delta", counts))).axes[0]
    image = axes.images[0]
    rows, columns = np.nonzero(np.isclose(image.get_array(), np.log10(0.1)))
    left, right, bottom, top = image.get_extent()
    height, width = image.get_array().shape
    assert image.origin == "lower"
    assert left + (columns.mean() + 0.5) / width * (right - left) == pytest.approx(42.5)
    assert bottom + (rows.mean() + 0.5) / height * (top - bottom) == pytest.approx(-32.5)
    assert "zero 90.0%" in axes.get_title()


@pytest.mark.parametrize(
    ("name", "images"),
    [
        ("ang_state_and_motion", [1, 1]),
        ("so3_delta", [1]),
        ("log_polar", [1]),
        ("quantile", [1]),
        ("event_only", [0]),
    ],
)
def test_each_channel_has_a_map_unless_it_has_one_bin(tmp_path, name, images):
    found = panels_of(run_folder(tmp_path, name))
    with styled():
        assert [len(axes.images) for axes in draw(found).axes[: len(found)]] == images


def test_an_unknown_quantizer_is_shown_by_token_id(tmp_path):
    def edit(saved):
        saved["channels"][0]["quantizer"]["class"] = "my_lab.Hexagons"
        return saved

    with styled():
        (axes,) = draw(panels_of(run_folder(tmp_path, "ang_delta", [1, 3], edit))).axes
    assert axes.patches[0].get_data().values.tolist() == [25, 75]


def test_the_terminal_gives_a_reason_once_and_no_empty_column(tmp_path, capsys):
    names = [f"identity/{{}}_{who}balanced_accuracy" for who in ("", "statistics_", "chance_")]
    outcome = {
        "scores": [row for name in names for row in sums(name.format("ood"), 0.5)],
        "metrics": {name.format("ind"): "nobody is named" for name in names},
    }
    make_sweep(tmp_path, {"seed": [0]}, lambda p: outcome, about={"answer": None, "eval": "identity"})
    print_result(read_result(tmp_path / "jobs/0"))
    text = " ".join(capsys.readouterr().out.split())
    assert text.count("nobody is named") == 1 and "Identity b (target)" in text and "Statistics 0.500" in text
    assert "worst first" not in text  # a model ran, though nothing ranks it
