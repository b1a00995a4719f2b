import pytest

from tests.report.sweeps import PEOPLE, column, losses, sums, table

BOTH = ["forward", "reverse"]
REGRET = "Regret (bits/token)"


@pytest.mark.parametrize(
    ("population", "expected"),
    [
        (False, ["2.000 ± 1.000", "5.000 ± 1.000", "3.500 ± 1.871"]),
        (True, ["2.000 ± 0.816", "5.000 ± 0.816", "3.500 ± 1.708"]),
    ],
)
def test_each_direction_and_both_pooled(report, population, expected):
    def outcome(p):  # regrets 1, 2, 3 forward and 4, 5, 6 in reverse
        return {"scores": losses(ood=3.5 + p["seed"] + 3 * (p["direction"] == "reverse"))}

    page = report({"direction": BOTH, "seed": [0, 1, 2]}, outcome, population_std=population)
    assert column(page, "regret", "Transfer") == ["a → b", "b → a", "a ↔ b"]
    assert column(page, "regret", REGRET) == expected


def test_folds_are_weighted_by_token_and_are_not_seeds(report):
    folds = [
        {
            "scores": losses(["P1"], 10, ind=1, ood=7, reference=5, markov=4),
            "metrics": {"motif/jaccard_2": 0.2},
        },
        {
            "scores": losses(["P2"], 30, ind=3, ood=3, reference=1, markov=4),
            "metrics": {"motif/jaccard_2": 0.6},
        },
    ]
    page = report({"split.fold": [0, 1]}, lambda p: folds[p["split.fold"]])
    # Pooled bits: 2.5 in domain, 4 out of domain, 2 for the reference, 4.5 for the unigram.
    (loss,), (regret,) = table(page, "transfer"), table(page, "regret")
    assert [loss[name] for name in ("Perplexity on source", "Perplexity on target", "Degradation")] == [
        "5.66",
        "16.00",
        "1.828",
    ]
    assert (regret[REGRET], regret["Unigram norm."]) == ("2.000", "0.800")
    assert regret["Markov norm."] == "1.000"  # undefined in the first fold, but not in the pool
    assert column(page, "motifs", "Bigram Jaccard") == ["0.400"]


def test_a_person_tested_in_two_folds_weighs_once(report):
    folds = [losses(["P1"], ood=2), losses(["P2"], ood=6), losses(["P1"], ood=4)]
    page = report({"split.fold": [0, 1, 2]}, lambda p: {"scores": folds[p["split.fold"]]})
    assert column(page, "transfer", "Loss on target (bits/token)") == ["4.500"]


def test_nulls_have_reasons_and_partial_means_are_marked(report):
    def outcome(p):
        defined = p["direction"] == "forward" and p["seed"] < 2
        return {"metrics": {"ood/degradation": float(p["seed"]) if defined else "one token"}}

    assert column(report({"direction": BOTH, "seed": [0, 1, 2]}, outcome), "transfer", "Degradation") == [
        "0.500 ± 0.707 {from 2 of 3 seeds (otherwise one token)}",
        "NA {one token}",
        "NA {one direction has no value}",
    ]


def test_a_missing_fold_is_marked(report):
    page = report({"split.fold": [0, 1]}, lambda p: None if p["split.fold"] else {})
    assert column(page, "regret", REGRET) == ["0.500 {some folds did not finish}"]


def test_the_continuous_baseline_has_its_own_table(report):
    def outcome(p):
        nulls = dict.fromkeys(["ind/bits", "ood/bits", "regret/raw"], "continuous")
        fold = p["split.fold"]
        mse = sums("ind/mse", 1.0 + 2 * fold, PEOPLE[fold : fold + 1]) + sums("ood/mse", 3.0)
        return {"metrics": nulls, "scores": mse} if p["tokenizer"] == "continuous" else {}

    page = report({"tokenizer": ["continuous", "ang_delta"], "split.fold": [0, 1]}, outcome)
    assert [(row["Setting"], row["MSE"]) for row in table(page, "continuous")] == [
        ("continuous", "2.000"),
        ("continuous", "3.000"),
    ]
    assert column(page, "transfer", "Degradation") == [
        "0.500",
        "1.000",
    ]  # of the pooled MSE, and of perplexity
    assert (
        column(page, "regret", "Setting") == ["ang_delta"] and "No values for continuous: continuous" in page
    )
    assert not table(page, "paired")


def test_several_sources_have_a_row_each(report):
    rows = [row._replace(dataset="a") for row in sums("ind/bits", 1, ["P1"], count=30)]
    rows += [row._replace(dataset="c") for row in sums("ind/bits", 5, ["P1"])]
    page = report({"seed": [0]}, lambda p: {"scores": rows + sums("ood/bits", 3)}, source="a+c")
    assert [list(row.values())[1:4] for row in table(page, "transfer")] == [
        ["a+c → b", "2.000", "3.000"],
        ["a (in a+c → b)", "1.000", ""],
        ["c (in a+c → b)", "5.000", ""],
    ]


def test_a_stream_is_listed_once_and_with_its_own_flags(report):
    def outcome(p):
        entropies = [1.0, 2.0] if p["direction"] == "forward" else [2.0, 1.0]
        flags = {"target_noisy" if p["direction"] == "forward" else "source_noisy": "b is noisy."}
        return {
            "metrics": dict(zip(["source/entropy", "target/entropy"], entropies, strict=True)),
            "flags": flags,
        }

    assert [list(row.values()) for row in table(report({"direction": BOTH}, outcome), "health")] == [
        ["ang_delta", "a", "1.00"],
        ["ang_delta {b is noisy.}", "b", "2.00"],
    ]


def test_a_flag_of_only_some_jobs_says_so(report):
    page = report({"seed": [0, 1]}, lambda p: {"flags": {"negative": "It is negative."}} if p["seed"] else {})
    assert column(page, "regret", "Setting") == ["ang_delta {In some seeds or folds: It is negative.}"]


def test_a_caveat_stands_on_its_row_on_the_page_and_in_the_latex(report, tmp_path):
    flags = {"source_undertrained": "Still improving."}
    outcomes = {"x": {"scores": losses(PEOPLE)}, "y": {"scores": losses(PEOPLE), "flags": flags}}
    page = report({"tokenizer": ["x", "y"]}, lambda p: outcomes[p["tokenizer"]])
    for name in ("regret", "leaderboard"):
        assert column(page, name, "Setting") == ["x", "y {Still improving.}"]
        latex = (tmp_path / f"0/tables/{name}.tex").read_text("utf-8")
        assert r"y\textsuperscript{a} &" in latex and r"\textsuperscript{a}Still improving." in latex
        assert "minus that of a model trained there" in latex  # what regret is


@pytest.mark.parametrize(("people", "seeds"), [(4, [0]), (6, [0, 1])])
def test_captions_promise_only_what_is_there(report, people, seeds):
    axes = {"tokenizer": ["x", "y"], "seed": seeds}
    page = report(axes, lambda p: {"scores": losses(PEOPLE[:people], ood=3 + p["seed"])})
    assert ("95%" in page) == (people == 6)
    assert ("standard deviation" in page) == (len(seeds) > 1)


def test_a_dataset_against_its_copy_keeps_its_directions_apart(report):
    page = report({"direction": BOTH}, target="a")
    assert column(page, "regret", "Transfer") == [
        "a → a (direction=forward)",
        "a → a (direction=reverse)",
        "a ↔ a",
    ]


def test_matched_horizons(report):
    page = report({"tokenizer.delta_stride_ms": [40, 80], "model.context_len": [16, 32]})
    assert [(row["Horizon (ms)"], row["Setting"]) for row in table(page, "matched_horizons")] == [
        ("1280", "stride 40 ms, context 32"),
        ("1280", "stride 80 ms, context 16"),
    ]


def test_flags_are_grouped_with_the_range_of_their_numbers(report):
    def outcome(p):
        return {"flags": {"source_collapsed": f"The set2 stream has collapsed (perplexity 1.0{p['seed']})."}}

    (row,) = table(report({"seed": [1, 2, 3]}, outcome), "flags")
    assert (row["Meaning"], row["Jobs"]) == ("The set2 stream has collapsed (perplexity 1.01 to 1.03).", "3")


def test_dataset_notes_and_the_unit_of_the_split(report):
    row = table(report({"seed": [0]}, lambda p: {"notes": ["People may recur."]}), "datasets")[0]
    assert (row["Notes"], row["Split by"], row["Recordings"]) == ("People may recur.", "participant", "9")
