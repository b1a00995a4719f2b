import re

import pytest

from gazebench.evaluation.metric import Metric
from gazebench.report import write_report
from gazebench.report.terminal import print_report
from gazebench.results.sweeps import Objective
from tests.report.sweeps import PEOPLE, answer, column, losses, make_sweep, sums, table

GAINS = {"x": {"a": 0.9, "b": 0.0, "c": 0.0}, "y": {"a": 0.1, "b": 0.5, "c": 0.6}}
GAIN, ACCURACY = "Forecast gain (bits/query)", "activity/ood_{}balanced_accuracy"
FORECAST, ACTIVITY = {"answer": "forecast/{domain}_gain"}, {"answer": "activity/{domain}_balanced_accuracy"}
XY = {"tokenizer": ["x", "y"]}


def gains(p):
    own = GAINS[p["tokenizer"]]
    measures = {"ind_gain": own[p.get("dataset", "a")], "ood_gain": own[p.get("target", "b")]}
    measures |= {f"{domain}_raw_gain": 0.8 for domain in ("ind", "ood")}
    measures |= {f"{domain}_age_gain": own["a"] / 10 for domain in ("ind", "ood")}
    return {
        "scores": losses(PEOPLE, **measures),
        "metrics": {"forecast/ind_age_ms": 40, "forecast/ood_age_ms": 70},
    }


def accuracies(x, y, statistics, people=PEOPLE, **rest):
    def outcome(p):
        values = {"": {"x": x, "y": y}[p["tokenizer"]], "statistics_": statistics, "chance_": 0.25}
        scores = [row for who, value in values.items() for row in sums(ACCURACY.format(who), value, people)]
        identity = {"identity/ind_balanced_accuracy": 0.3, "identity/ind_statistics_balanced_accuracy": 0.5}
        return {"scores": scores, "metrics": identity} | rest

    return outcome


def test_the_source_counts_once_however_many_targets(report):
    page = report(XY | {"target": ["a", "b", "c"]}, gains, about=FORECAST)
    assert [list(row.values()) for row in table(page, "leaderboard")] == [
        ["Raw samples (baseline)", "1", "0.800 [0.800, 0.800]", "", "", ""],
        ["y", "2", "0.400 [0.400, 0.400]", "-0.400 [-0.400, -0.400]", "0.010", "60"],
        ["x", "3", "0.300 [0.300, 0.300]", "-0.500 [-0.500, -0.500]", "0.090", "60"],
    ]
    assert "Age alone" in table(page, "leaderboard")[0]  # it differs by setting, so it has no row
    assert table(page, "leaderboard_details")[1] == {
        "Setting": "y",
        "a (source)": "0.100 [0.100, 0.100]",
        "b": "0.500 [0.500, 0.500]",
        "c": "0.600 [0.600, 0.600]",
    }


@pytest.mark.parametrize(("on_the_hard_half", "first"), [(0.5, "y"), (0.3, "x")])
def test_a_setting_that_was_scored_on_fewer_people_is_ranked_on_those(report, on_the_hard_half, first):
    """x has 0.9 on the easy half of the people and 0.4 on the hard half, and y is scored only on that."""
    easy, hard = [f"E{n}" for n in range(6)], [f"H{n}" for n in range(6)]
    scores = {
        "x": sums(ACCURACY.format(""), 0.9, easy) + sums(ACCURACY.format(""), 0.4, hard),
        "y": sums(ACCURACY.format(""), on_the_hard_half, hard),
    }
    page = report(XY, lambda p: {"scores": scores[p["tokenizer"]]}, about=ACTIVITY)
    assert column(page, "leaderboard", "Setting")[0].startswith(first)
    assert f"Recommendation: {first}." in answer(page)
    assert ("y leads on the people it was scored on" in answer(page)) == (first == "y")


def test_a_setting_that_lacks_a_dataset_is_not_ranked(report):
    def outcome(p):
        return "out of memory" if (p["tokenizer"], p["target"]) == ("x", "c") else gains(p)

    page = report(XY | {"target": ["b", "c"]}, outcome, about=FORECAST)
    row = table(page, "leaderboard")[-1]
    assert (row["Rank"], row["Setting"], row[GAIN]) == ("", "x", "missing {no job finished}")
    assert column(page, "leaderboard_details", "a (source)")[-1] == "0.900 [0.900, 0.900]"
    assert "1 of the 4 jobs have no result" in answer(page)


def test_each_source_has_a_ranking_after_the_one_over_all(report):
    page = report({"tokenizer": ["y"], "dataset": ["a", "c"]}, gains, about=FORECAST)
    means = [column(page, name, GAIN)[-2] for name in ("leaderboard", "leaderboard_2", "leaderboard_3")]
    # Dataset b is in the first twice, so its people would count double.
    assert means == [
        "0.425 {no interval: its datasets hold the same people}",
        "0.300 [0.300, 0.300]",
        "0.550 [0.550, 0.550]",
    ]


def test_horizons_are_ranked_apart(report):
    page = report(XY | {"eval.horizon_ms": [100, 400]}, gains, about=FORECAST)
    assert column(page, "leaderboard_2", "Setting") == ["Raw samples (baseline)", "x", "y"]
    assert "with a as the source, eval.horizon_ms=400" in page


NOISY = [0.9, 0.5, 0.9, 0.5, 0.9, 0.56]


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        (accuracies(0.8, 0.6, 0.7), ["x has the highest", "0.200 ahead of y, a clear", "Recommendation: x."]),
        (
            accuracies(0.5, 0.6, 0.7),
            ["0.100 behind the baseline Statistics", "Recommendation: the baseline Statistics."],
        ),
        (
            accuracies(NOISY, 0.7, 0.3),
            ["within the noise", "Recommendation: x or y. The data cannot tell them apart."],
        ),
        (
            accuracies([0.9, 0.9, 0.9, 0.5], 0.6, 0.3, PEOPLE[:4]),
            [
                "does better for 3 of the 4 people",
                "Cautious recommendation: x.",
                "It may be no better than y",
            ],
        ),
        (accuracies([0.6] + [1] * (len(PEOPLE) - 1), 0.3, 0.3), ["to 1.000).", "Recommendation: x."]),
        (accuracies(0.8, 0.6, 0.7, flags={"target_collapsed": "Flat."}), ["No verdict: Flat."]),
    ],
)
def test_the_page_opens_with_the_answer(report, outcome, said):
    text = answer(report(XY, outcome, about=ACTIVITY))
    assert [words for words in said if words not in text] == []
    assert ("Recommendation" in text) == any("Recommendation" in words for words in said)


def test_the_terminal_ranks_baselines_among_the_settings(tmp_path, undrawn, capsys):
    make_sweep(tmp_path, XY, accuracies(0.5, 0.6, 0.7), about=ACTIVITY)
    printed = []
    for _ in range(2):
        print_report(write_report(tmp_path, reuse=True))
        printed.append(" ".join(capsys.readouterr().out.split()))
    places = [
        printed[0].index(row) for row in ("Statistics (baseline) 1", "y 2", "x 3", "Chance (baseline) 4")
    ]
    assert places == sorted(places) and "Recommendation: the baseline Statistics." in printed[0]
    assert printed[1] == printed[0]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert column(page, "leaderboard", "Identity") == ["0.500", "0.300", "0.300", ""]


def test_regret_does_not_rank_alphabets(report):
    def outcome(p):
        scores = losses(PEOPLE, ood=3 + (p["tokenizer"] == "vq_delta")) + sums("regret/size_matched", 0.2)
        return {"scores": scores}

    page = report(
        {"tokenizer": ["vq_delta", "ang_delta"]},
        outcome,
        plan={"command": "python -m gazebench -m eval=order"},
    )
    assert "ang_delta has the lowest regret" in answer(page)
    assert "Size-matched regret is 0.200 bits/token for ang_delta" in answer(page)
    assert "does not say which is the better" in answer(page) and "ecommendation" not in answer(page)
    assert answer(page).endswith("python -m gazebench -m eval=forecast")
    assert "Rank" not in table(page, "leaderboard")[0]


@pytest.mark.parametrize(
    ("folds", "everyone", "is_said"), [(None, 16, True), (None, 10, False), (5, 16, False)]
)
def test_folds_that_leave_people_untested_say_so(report, folds, everyone, is_said):
    def outcome(p):
        return {"scores": losses([f"A{p['split.fold']}", f"B{p['split.fold']}"]), "people": everyone}

    plan = {"command": "python -m gazebench -m split.fold=0,1,2,3,4"}
    page = report({"split.fold": range(5)}, outcome, about={"folds": folds}, plan=plan)
    assert ("only 10 of the 16 participants of b" in answer(page)) == is_said
    assert ("10 of the 16" in column(page, "regret", "Setting")[0]) == is_said
    assert answer(page).endswith("python -m gazebench -m split.fold=all") == is_said


def test_more_folds_are_not_advised_for_people_whom_the_model_learnt_from(report):
    seen = {"scores": losses(["A", "B"]), "people": 16, "flags": {"target_seen": "14 are not scored."}}
    text = answer(report({"seed": [0, 1]}, lambda _: seen))
    assert "14 are not scored." in text and "split.fold=all" not in text


def test_a_search_names_its_best_settings(report):
    rates = [0.00412345678912, 0.00123456789123, 0.009]
    plan = {
        "objective": Objective("ind/bits", "lower"),
        "command": "python -m gazebench -m hydra/sweeper=optuna dataset=a trainer.learning_rate=0,1",
    }

    def outcome(p):
        return {"scores": losses(PEOPLE, ind=1000 * p["trainer.learning_rate"])}

    page = report({"trainer.learning_rate": rates}, outcome, about={"scored": "validation"}, plan=plan)
    assert (
        "best of 3 trials has trainer.learning_rate=0.00123457. The best ind/bits on validation data is 1.235"
        in answer(page)
    )
    assert answer(page).endswith("python -m gazebench dataset=a trainer.learning_rate=0.00123456789123")


def test_a_plugins_evaluation_is_shown_from_its_declarations(report):
    error = Metric("mine/error", "Error", "How far off it is.", "My <test>: ../x", "mm", "lower", "answer")
    guess = error._replace(name="mine/guess", title="Guess", meaning="No model.", kind="baseline")

    def outcome(p):
        scores = sums(error.name, {"x": 5, "y": 2}[p["tokenizer"]]) + sums(guess.name, 9)
        return {"declared": {error.name: error, guess.name: guess}, "scores": scores}

    page = report(XY, outcome, about={"answer": error.name})
    assert column(page, "my_test", "Error (mm)") == ["5.000", "2.000"] and "How far off it is." in page
    assert column(page, "leaderboard", "Setting") == ["y", "x", "Guess (baseline)"]
    assert column(page, "paired", "Verdict") == ["y has lower error"]
    assert "Recommendation: y." in answer(page)


def with_pretrained(people):
    """`people` are those whom the pretrained model may be scored on. Without any it has a reason."""

    def outcome(p):
        reads_tokens, counts = p["model"] != "pretrained", {"x": 0.41, "y": 0.42}.get(p["tokenizer"])
        values = {"": 0.5 if reads_tokens else 0.8, "statistics_": 0.7 if reads_tokens else 0.71}
        values |= {"counts_": counts} if reads_tokens else {}
        tested = PEOPLE if reads_tokens else people
        scores = [row for who, value in values.items() for row in sums(ACCURACY.format(who), value, tested)]
        return {
            "scores": scores,
            "metrics": {} if tested else {ACCURACY.format(""): "it learnt from everyone"},
        }

    return outcome


def test_a_model_that_reads_no_tokens_is_ranked_on_the_people_that_it_shares(report):
    page = report(XY | {"model": ["transformer", "pretrained"]}, with_pretrained(PEOPLE[:5]), about=ACTIVITY)
    assert [(row["Setting"], row["Token counts"]) for row in table(page, "leaderboard")] == [
        ("pretrained", ""),
        ("Statistics (baseline)", ""),
        ("x", "0.410"),
        ("y", "0.420"),
    ]
    assert column(page, "leaderboard", "Balanced accuracy")[1].startswith("0.700")  # on everyone
    assert "recordings that both scored" in column(page, "leaderboard", "Difference from the first")[1]


def test_the_answer_names_a_setting_without_a_rank_and_one_settings_baseline_is_no_row(report):
    page = report(
        {"tokenizer": ["x"], "model": ["transformer", "pretrained"]}, with_pretrained([]), about=ACTIVITY
    )
    assert "No rank for pretrained: it learnt from everyone." in answer(page)
    assert column(page, "leaderboard", "Token counts") == ["0.410", ""]


def test_the_mean_weighs_classes_then_datasets_then_seeds_and_pairs_people(report):
    person = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]  # people differ far more than the settings do

    def outcome(p):
        shift = {"x": 0.01, "y": 0}[p["tokenizer"]] + {"b": 0, "c": 0.2}[p["target"]] + 0.02 * p["seed"]
        common = sums(ACCURACY.format(""), [own + shift for own in person], count=100, label="common")
        return {"scores": common + sums(ACCURACY.format(""), 0.15 + shift, count=1, label="rare")}

    first, second = table(
        report(XY | {"target": ["b", "c"], "seed": [0, 1]}, outcome, about=ACTIVITY), "leaderboard"
    )
    mean, low, high = map(float, re.findall(r"[\d.]+", first["Balanced accuracy"]))
    assert mean == 0.32 and low < 0.26 and high > 0.38
    assert second["Difference from the first"] == "-0.010 [-0.010, -0.010]"
