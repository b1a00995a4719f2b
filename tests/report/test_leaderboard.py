from tests.report.sweeps import column, losses, table

GAINS = {"x": {"a": 0.9, "b": 0.0, "c": 0.0}, "y": {"a": 0.1, "b": 0.5, "c": 0.6}}
PEOPLE = ["P1", "P2", "P3", "P4", "P5"]
NO_INTERVAL = " {under 5 test groups, so no interval}"


def outcome(p, people=PEOPLE):
    gains = GAINS[p["tokenizer"]]
    measures = {"ind_gain": gains[p.get("dataset", "a")], "ood_gain": gains[p.get("target", "b")]}
    measures |= {f"{domain}_raw_gain": 0.8 for domain in ("ind", "ood")}
    return {"losses": losses(people, ind_age_gain=0.03, ood_age_gain=0.06, **measures)}


def test_the_source_counts_once_however_many_targets(report):
    page = report({"tokenizer": ["x", "y"], "target": ["a", "b", "c"]}, outcome)
    first, second, raw = table(page, "leaderboard")
    assert first == {
        "Rank": "1",
        "Setting": "y",
        "Mean gain": "0.400",
        "a (source)": "0.100 [0.100, 0.100]",
        "b": "0.500 [0.500, 0.500]",
        "c": "0.600 [0.600, 0.600]",
        "Raw samples": "0.800",
        "Share of raw": "50%",
    }
    assert (second["Setting"], second["Mean gain"], raw["c"]) == ("x", "0.300", "0.800")
    assert column(page, "leaderboard_costs", "Gain from age alone") == ["0.050", "0.050"]


def test_few_people_get_no_interval(report):
    page = report({"tokenizer": ["y"]}, lambda p: outcome(p, PEOPLE[:4]))
    assert column(page, "leaderboard", "b")[0] == "0.500" + NO_INTERVAL


def test_a_setting_that_lacks_a_dataset_is_not_ranked(report):
    page = report(
        {"tokenizer": ["x", "y"], "target": ["b", "c"]},
        lambda p: "out of memory" if (p["tokenizer"], p["target"]) == ("x", "c") else outcome(p),
    )
    row = table(page, "leaderboard")[1]
    assert (row["Rank"], row["Setting"], row["Mean gain"]) == ("", "x", "missing {no job finished}")
    assert row["a (source)"] == "0.900 [0.900, 0.900]"


def test_each_source_has_a_ranking_after_the_one_over_all(report):
    page = report({"tokenizer": ["y"], "dataset": ["a", "c"]}, outcome)
    names = ("leaderboard", "leaderboard_2", "leaderboard_3")
    assert [column(page, name, "Mean gain")[0] for name in names] == ["0.425", "0.300", "0.550"]


def test_horizons_are_ranked_apart(report):
    page = report({"tokenizer": ["x", "y"], "eval.horizon_ms": [100, 400]}, outcome)
    assert column(page, "leaderboard_2", "Setting") == ["x", "y", "raw samples"]
    assert "trained on a, eval.horizon_ms=400" in page
