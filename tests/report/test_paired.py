import numpy as np
import pytest

from gazebench.evaluation.bootstrap import Losses, paired_interval
from tests.report.sweeps import column, losses, table

PEOPLE = ["P1", "P2", "P3", "P4", "P5", "P6"]
TWO = {"tokenizer": ["ang_delta", "so3_delta"]}
DIFFERENCE = "Regret of A - B (bits/token)"


def second_has(ood, people=PEOPLE, **rest):
    def outcome(p):
        if p["tokenizer"] == "ang_delta":
            return {"losses": losses(people)}
        return {"losses": losses(people, ood=ood)} | rest

    return outcome


@pytest.mark.parametrize(
    ("outcome", "difference", "verdict"),
    [
        (second_has(4), "-1.000 [-1.000, -1.000]", "ang_delta has lower regret"),
        (second_has(2.75), "0.250 [0.250, 0.250]", "so3_delta has lower regret"),
        (second_has([2, 4, 2, 4, 2, 4]), "0.000 [-1.000, 1.000]", "inconclusive"),
        (second_has(4, PEOPLE[:4]), "-1.000", "no verdict: under 5 test groups"),
        (
            second_has(4, flags={"target_collapsed": "Collapsed."}),
            "-1.000 [-1.000, -1.000]",
            "no verdict: a stream has collapsed",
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
        (row["Seeds"], row["Test groups"], row["Verdict"]) for page in pages for row in table(page, "paired")
    ] == [
        ("1", "5", "ang_delta has lower regret"),
        ("1", "4", "no verdict: under 5 test groups"),
    ]


def test_only_what_both_sides_finished_is_used(report):
    def outcome(p):
        if p["seed"] == 1:
            return {"losses": losses(PEOPLE, ood=9)} if p["tokenizer"] == "ang_delta" else "diverged"
        return second_has(4)(p)

    assert column(report(TWO | {"seed": [0, 1]}, outcome), "paired", DIFFERENCE) == [
        "-1.000 [-1.000, -1.000] {from the 1 of 2 seeds and folds that both finished}"
    ]


def test_only_recordings_that_both_sides_scored_are_used(report):
    def outcome(p):
        first = p["tokenizer"] == "ang_delta"
        return {"losses": losses(PEOPLE, ood=[3] * 5 + [90]) if first else losses(PEOPLE[:5], ood=4)}

    (difference,) = column(report(TWO, outcome), "paired", DIFFERENCE)
    assert difference == "-1.000 [-1.000, -1.000] {from the recordings that both have tokens for}"


def test_the_nested_scheme_draws_recordings_and_is_labelled(report):
    ood = np.random.default_rng(0).uniform(3, 5, (2, 12))

    def outcome(p):
        bits = 3 if p["tokenizer"] == "ang_delta" else ood[p["seed"]].tolist()
        rows = losses([f"{person}-{take}" for person in PEOPLE for take in "ab"], ood=bits)
        return {"losses": [row | {"group": row["group"][:2]} for row in rows]}

    def expected(total, count, nested):
        return "{:.3f} [{:.3f}, {:.3f}]".format(*paired_interval(Losses(total, count), nested=nested))

    shared, nested = (
        report(TWO | {"seed": [0, 1]}, outcome, bootstrap=name) for name in ("shared", "nested")
    )
    by_person = (3 - ood).reshape(2, 6, 2).sum(axis=2)
    assert column(shared, "paired", DIFFERENCE) == [expected(by_person, np.full((2, 6), 2), False)]
    assert column(nested, "paired", DIFFERENCE) == [expected(3 - ood, np.ones((2, 12)), True)]
    assert "nested bootstrap" in nested and "nested" not in shared


def test_every_two_tokenizers_are_compared_with_all_else_equal(report):
    page = report({"tokenizer": ["x", "y", "z"], "model.context_len": [8, 16]})
    pairs = [(row["A"], row["B"]) for name in ("paired", "paired_others") for row in table(page, name)]
    assert sorted(pairs) == sorted(
        (f"{a}, context {n}", f"{b}, context {n}") for a, b in ("xy", "xz", "yz") for n in (8, 16)
    )


@pytest.mark.parametrize(("setting", "compared"), [("tokenizer.zero_deg", 1), ("target.noise_deg", 0)])
def test_variants_are_compared_only_when_they_change_the_tokenizer(report, setting, compared):
    page = report({"variant": ["u", "vv"]}, lambda p: {"config": {setting: len(p["variant"])}})
    assert len(table(page, "paired")) == compared
