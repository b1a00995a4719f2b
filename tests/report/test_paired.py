import numpy as np
import pytest

from gazebench.evaluation.intervals import nested_interval
from tests.report.sweeps import PEOPLE, answer, column, losses, sums, table

TWO = {"tokenizer": ["ang_delta", "so3_delta"]}
DIFFERENCE = "Regret (bits/token), A - B"
TOKENS = " {Values per token do not rank settings whose tokens differ.}"
FEW = "under 5 people were tested"


def second_has(ood, people=PEOPLE, **rest):
    def outcome(p):
        if p["tokenizer"] == "ang_delta":
            return {"scores": losses(people)}
        return {"scores": losses(people, ood=ood)} | rest

    return outcome


@pytest.mark.parametrize(
    ("outcome", "difference", "verdict"),
    [
        (second_has(4), "-1.000 [-1.000, -1.000]", "ang_delta has lower regret" + TOKENS),
        (second_has(2.75), "0.250 [0.250, 0.250]", "so3_delta has lower regret" + TOKENS),
        (second_has([2, 4, 2, 4, 2, 4]), "0.000 [-1.259, 1.259]", "inconclusive"),
        (second_has(4, PEOPLE[:4]), "-1.000 {no interval: " + FEW + "}", f"no verdict: {FEW}"),
        (
            second_has(4, flags={"target_collapsed": "Collapsed."}),
            "-1.000 [-1.000, -1.000]",
            "no verdict {Collapsed.}",
        ),
    ],
)
def test_verdicts(report, outcome, difference, verdict):
    (row,) = table(report(TWO, outcome), "paired")
    assert (row[DIFFERENCE], row["Verdict"]) == (difference, verdict)


def test_folds_add_people_but_a_repeated_person_is_one(report):
    def rotating(people):
        return lambda p: second_has(4, [PEOPLE[p["split.fold"] % people]])(p)

    pages = [report(TWO | {"split.fold": range(5)}, rotating(people)) for people in (5, 4)]
    assert [
        (row["Seeds"], row["People"], row["Verdict"]) for page in pages for row in table(page, "paired")
    ] == [
        ("1", "5", "ang_delta has lower regret" + TOKENS),
        ("1", "4", f"no verdict: {FEW}"),
    ]


def test_only_what_both_sides_finished_is_used(report):
    def outcome(p):
        if p["seed"] == 1:
            return {"scores": losses(PEOPLE, ood=9)} if p["tokenizer"] == "ang_delta" else "diverged"
        return second_has(4)(p)

    assert column(report(TWO | {"seed": [0, 1]}, outcome), "paired", DIFFERENCE) == [
        "-1.000 [-1.000, -1.000] {from the 1 of 2 seeds and folds that both finished}"
    ]


def test_only_recordings_that_both_sides_scored_are_used(report):
    def outcome(p):
        first = p["tokenizer"] == "ang_delta"
        return {"scores": losses(PEOPLE, ood=[3] * 5 + [90]) if first else losses(PEOPLE[:5], ood=4)}

    (difference,) = column(report(TWO, outcome), "paired", DIFFERENCE)
    assert difference == "-1.000 [-1.000, -1.000] {from the recordings that both scored}"


def test_the_nested_scheme_draws_recordings_and_is_labelled(report):
    ood = np.random.default_rng(0).uniform(3, 5, (2, 12))

    def rows(bits):
        found = losses([f"{person}-{take}" for person in PEOPLE for take in "ab"], ood=bits)
        return [row._replace(person=row.person[:2]) for row in found if row.metric == "regret/raw"]

    def outcome(p):
        return {"scores": rows(3 if p["tokenizer"] == "ang_delta" else ood[p["seed"]].tolist())}

    shared, nested = (
        report(TWO | {"seed": [0, 1]}, outcome, bootstrap=name) for name in ("shared", "nested")
    )
    expected = nested_interval([rows(3)] * 2, [rows(bits.tolist()) for bits in ood])
    assert column(nested, "paired", DIFFERENCE) == ["{:.3f} [{:.3f}, {:.3f}]".format(*expected)]
    assert column(shared, "paired", DIFFERENCE) != column(nested, "paired", DIFFERENCE)
    assert "nested bootstrap" in nested and "bootstrap" not in shared


def test_every_two_settings_are_compared_the_first_one_first(report):
    page = report({"tokenizer": ["x", "y", "z"]})
    pairs = [[row["A"] + row["B"] for row in table(page, name)] for name in ("paired", "paired_others")]
    assert pairs == [["xy", "xz"], ["yz"]]


def test_a_verdict_between_models_of_one_alphabet_needs_no_note(report):
    page = report(
        {"model.context_len": [8, 16]}, lambda p: {"scores": losses(PEOPLE, ood=p["model.context_len"])}
    )
    assert column(page, "paired", "Verdict") == ["context 8 has lower regret"]
    assert column(page, "leaderboard", "Rank") == ["1", "2"]


@pytest.mark.parametrize(("setting", "compared"), [("tokenizer.zero_deg", 1), ("target.noise_deg", 0)])
def test_variants_are_compared_only_when_they_change_the_tokenizer(report, setting, compared):
    page = report({"variant": ["u", "vv"]}, lambda p: {"config": {setting: len(p["variant"])}})
    assert len(table(page, "paired")) == compared


def test_a_plain_loss_is_compared_only_within_an_alphabet(report):
    def outcome(p):
        return {"scores": sums("ind/bits", p["model.context_len"] + (p["tokenizer"] == "ang_delta"))}

    page = report(
        TWO | {"model.context_len": [8, 16]}, outcome, target=None, about={"answer": "{domain}/bits"}
    )
    assert column(page, "paired", "Verdict") + column(page, "paired_others", "Verdict") == [
        "ang_delta, context 8 has lower loss",
        "so3_delta, context 8 has lower loss",
    ]
    assert answer(page).startswith("No verdict: these settings' tokens differ")
    assert "ahead" not in answer(page) and "Difference from the first" not in page
