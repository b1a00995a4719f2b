import pytest

from gazebench.report.paper import paper
from tests.report.sweeps import losses, table

REGRET = "Regret (bits/token)"
ONE_TARGET = " {the paper trains on one target per window (model.targets=last)}"
PAPERS = {"source": "aea", "target": "ritw"}


def beside(page, measure, name="paper"):
    rows = [row for row in table(page, name) if row["Measure"] == measure]
    return {(row["Setting"], row["Transfer"]): (row["Ours"], row["Paper"]) for row in rows}


def test_table_1_stands_beside_ours(report):
    def outcome(p):
        return {"scores": losses(list("PQRST"), ood=3 + (p["tokenizer"] == "vq_delta"))}

    page = report(
        {"tokenizer": ["vq_delta", "ang_delta"], "direction": ["forward", "reverse"]}, outcome, **PAPERS
    )
    assert beside(page, REGRET) == {
        ("vq_delta", "aea → ritw"): ("1.500", "1.620" + ONE_TARGET),
        ("vq_delta", "ritw → aea"): ("1.500", "0.528" + ONE_TARGET),
        ("ang_delta", "aea → ritw"): ("0.500", "0.634" + ONE_TARGET),
        ("ang_delta", "ritw → aea"): ("0.500", "0.503" + ONE_TARGET),
    }
    ours, theirs = beside(page, "Paired regret difference")["ang_delta - vq_delta", "aea → ritw"]
    assert ours == "-1.000 [-1.000, -1.000]"  # in the paper's order, whichever was swept first
    assert theirs.startswith("-0.964 [-1.183, -0.756]") and "nested" in theirs
    assert not beside(page, "Degradation")
    assert beside(page, "Degradation", "paper_apart")["ang_delta", "aea ↔ ritw"][1].startswith("0.05 ± 0.07")
    assert "They do not compare with ours" in page


def test_the_papers_entropies_are_turned_from_nats_into_bits(report):
    page = report(
        {"tokenizer.delta_stride_ms": [40]}, lambda p: {"metrics": {"source/entropy": 3.5}}, **PAPERS
    )
    ((ours, theirs),) = beside(page, "Entropy on source (bits)").values()
    assert (ours, theirs) == ("3.50", "3.51 {the paper gives 2.43 with no unit, which we read as nats}")


@pytest.mark.parametrize(("range_deg", "is_papers"), [(None, True), ([60, 45], True), ([24, 18], False)])
def test_only_cells_of_five_degrees_are_the_papers(report, range_deg, is_papers):
    page = report({"seed": [0]}, lambda p: {"config": {"tokenizer.range_deg": range_deg}}, **PAPERS)
    assert bool(table(page, "paper")) == is_papers


def test_the_papers_protocol_leaves_no_mark(report):
    page = report({"model.targets": ["last"]}, **PAPERS)
    assert beside(page, REGRET) == {("model.targets=last", "aea → ritw"): ("0.500", "0.634")}


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ({"tokenizer.grid": [[32, 24]]}, PAPERS),
        ({"model.context_len": [8]}, PAPERS),
        ({"target.resample_hz": [10]}, PAPERS),
        ({"event_interface": ["frame_span"]}, PAPERS),
        ({"seed": [0]}, PAPERS | {"about": {"simulated": True}}),
        ({"seed": [0]}, {"source": "aea", "target": "nymeria"}),
    ],
)
def test_other_data_and_settings_get_no_value(report, axes, options):
    assert not table(report(axes, **options), "paper")


def test_every_default_tokenizer_is_recognised(report):
    names = [name for name in paper()["tokenizers"] if name != "continuous"]
    page = report(
        {"tokenizer": [*names, "continuous"], "direction": ["forward", "reverse"]},
        lambda p: {"metrics": {"probe/quadrant_ood_f1": 0.3}},
        **PAPERS,
    )
    assert {row["Setting"] for row in table(page, "paper") + table(page, "paper_apart")} >= {
        *names,
        "continuous",
    }


def test_egteas_interfaces_follow_it_in_both_directions(report):
    axes = {"event_interface": ["ivt", "native"], "direction": ["forward", "reverse"]}
    page = report(axes, lambda p: {"config": {"model.context_len": 8}}, source="egtea", target="aea")
    theirs = {key: value for key, (_, value) in beside(page, REGRET).items()}
    assert [value.split(" {")[0] for value in theirs.values()] == [
        "-0.149 ± 0.061",
        "0.578 ± 0.014",
        "0.085 ± 0.017",
        "0.172 ± 0.021",
    ]
    assert ["I-VT" in value for value in theirs.values()] == [True, True, False, False]
    assert all("split.by=recording" in value for value in theirs.values())
