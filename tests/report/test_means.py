import pytest

from tests.report.sweeps import column, losses, table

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
        return {"losses": losses(ood=3.5 + p["seed"] + 3 * (p["direction"] == "reverse"))}

    page = report({"direction": BOTH, "seed": [0, 1, 2]}, outcome, population_std=population)
    assert column(page, "regret", "Transfer") == ["a → b", "b → a", "a ↔ b"]
    assert column(page, "regret", REGRET) == expected


def test_folds_are_weighted_by_token_and_are_not_seeds(report):
    folds = [
        {
            "losses": losses(["P1"], 10, ind=1, ood=7, reference=5, markov=4),
            "metrics": {"motif/jaccard_2": 0.2},
        },
        {
            "losses": losses(["P2"], 30, ind=3, ood=3, reference=1, markov=4),
            "metrics": {"motif/jaccard_2": 0.6},
        },
    ]
    page = report({"split.fold": [0, 1]}, lambda p: folds[p["split.fold"]])
    # Pooled bits: 2.5 in domain, 4 out of domain, 2 for the reference, 4.5 for the unigram.
    (loss,), (regret,) = table(page, "transfer"), table(page, "regret")
    assert [loss[name] for name in ("IND perplexity", "OOD perplexity", "Degradation")] == [
        "5.66",
        "16.00",
        "1.828",
    ]
    assert (regret[REGRET], regret["Regret, unigram norm."]) == ("2.000", "0.800")
    assert regret["Regret, Markov norm."] == "1.000"  # undefined in the first fold, but not in the pool
    assert column(page, "motifs", "Bigram Jaccard") == ["0.400"]


def test_a_person_tested_in_two_folds_weighs_once(report):
    folds = [losses(["P1"], ood=2), losses(["P2"], ood=6), losses(["P1"], ood=4)]
    page = report({"split.fold": [0, 1, 2]}, lambda p: {"losses": folds[p["split.fold"]]})
    assert column(page, "transfer", "OOD (bits/token)") == ["4.500"]


def test_nulls_have_reasons_and_partial_means_are_marked(report):
    def outcome(p):
        defined = p["direction"] == "forward" and p["seed"] < 2
        return {"metrics": {"ood/degradation": float(p["seed"]) if defined else "one token"}}

    assert column(report({"direction": BOTH, "seed": [0, 1, 2]}, outcome), "transfer", "Degradation") == [
        "0.500 ± 0.707 {from 2 of 3 values (otherwise one token)}",
        "NA {one token}",
        "NA {one direction has no value}",
    ]


def test_a_missing_fold_is_marked(report):
    page = report({"split.fold": [0, 1]}, lambda p: None if p["split.fold"] else {})
    assert column(page, "regret", REGRET) == ["0.500 {some folds did not finish}"]


def test_the_continuous_baseline_has_its_own_table(report):
    def outcome(p):
        nulls = dict.fromkeys(["ind/bits", "ood/bits", "ind/ppl", "ood/ppl", "regret/raw"], "continuous")
        mse = {
            "ind/mse": 1.0 + 2 * p["split.fold"],
            "ood/mse": 3.0,
            "ood/degradation": 2.0 - 2 * p["split.fold"],
        }
        return {"metrics": nulls | mse} if p["tokenizer"] == "continuous" else {}

    page = report({"tokenizer": ["continuous", "ang_delta"], "split.fold": [0, 1]}, outcome)
    assert column(page, "transfer", "Setting") == ["ang_delta"]
    assert [(row["Setting"], row["Degradation"]) for row in table(page, "continuous")] == [
        ("continuous", "0.500")
    ]
    assert not table(page, "paired")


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
    assert (row["Dataset"], row["Split by"], row["Recordings"]) == (
        "a {People may recur.}",
        "participant",
        "9",
    )
