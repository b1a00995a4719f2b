from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazebench.data.corpus import Corpus
from gazebench.data.recording import make_recording
from gazebench.data.splits import SIDES, SplitSettings, require_all_sides, split_corpora
from gazebench.errors import DataError


def corpus(people, each=2, field="participant", study="study"):
    """Each recording has gaze of its own, unless two studies have one name."""
    gaze = make_recording([0, 1], [0, 1], [0, 1])
    recordings = [
        replace(
            gaze, id=f"{person}-{n}", origin=f"{study}{person}-{n}", **({field: str(person)} if field else {})
        )
        for person in people
        for n in range(each)
    ]
    return Corpus(study, recordings, {})


def on(side, split):
    return [person for person, own in sides(split).items() if own == side]


def sides(split):
    assert len(set(zip(split.group, split.side, strict=True))) == len(set(split.group))
    return dict(zip(split.group, split.side, strict=True))


def alone(data, **settings):
    return split_corpora([data], SplitSettings(**settings))[0]


@pytest.mark.parametrize(("people", "held"), [(3, 1), (9, 1), (10, 2), (20, 3), (30, 5), (86, 13)])
def test_fifteen_percent_of_people_are_held_out_twice(people, held):
    counts = Counter(sides(alone(corpus(range(people)))).values())
    assert counts == {"train": people - 2 * held, "validation": held, "test": held}


def test_the_split_depends_on_ids_and_its_own_seed_alone():
    expected = sides(alone(corpus(range(20))))
    assert sides(alone(corpus(reversed(range(20)), each=5))) == expected
    assert sides(split_corpora([corpus(range(20)), corpus("abcde")], SplitSettings())[0]) == expected
    assert sides(alone(corpus(range(20)), seed=1)) != expected


def test_folds_test_each_person_once():
    folds = [sides(alone(corpus(range(10)), fold=fold)) for fold in range(5)]
    assert sorted(int(one) for fold in folds for one, side in fold.items() if side == "test") == list(
        range(10)
    )


@given(st.integers(3, 40), st.integers(3, 8))
def test_all_folds_test_everyone_once_and_keep_every_side(people, folds):
    splits = [alone(corpus(range(people)), fold=fold, folds=folds) for fold in range(folds)]
    tested = [int(person) for split in splits[:people] for person in on("test", split)]
    assert sorted(tested) == list(range(people))
    assert all(set(split.side) == set(SIDES) for split in splits)


PEOPLE = st.sets(st.integers(0, 25), min_size=3)


@given(PEOPLE, PEOPLE, st.integers(0, 6), st.booleans())
def test_equal_ids_in_unrelated_studies_change_nothing(first, second, fold, whole_target):
    corpora = [corpus(first), corpus(second, study="other")]
    source, target = split_corpora(corpora, SplitSettings(fold=fold), whole_target=whole_target)
    assert source == alone(corpora[0], fold=fold)
    assert whole_target or target == alone(corpora[1], fold=fold)


@given(PEOPLE, PEOPLE, st.integers(0, 4), st.sampled_from([None, 5]))
def test_the_same_people_are_on_one_side_whichever_dataset_is_the_source(first, second, fold, folds):
    settings = SplitSettings(fold=fold, folds=folds, same_people=True)
    corpora = [corpus(first), corpus([f"{person:02}" for person in second], study="other")]
    source, target = map(sides, split_corpora(corpora, settings))
    assert all(source[str(person)] == target[f"{person:02}"] for person in first & second)
    assert set(source.values()) == set(target.values()) == set(SIDES)
    assert list(map(sides, split_corpora(corpora[::-1], settings))) == [target, source]


@given(PEOPLE, PEOPLE)
def test_all_folds_test_everyone_when_only_some_people_are_the_same(first, second):
    corpora = [corpus(first), corpus(second, study="other")]
    folds = [split_corpora(corpora, SplitSettings(fold=n, folds=5, same_people=True)) for n in range(5)]
    for people, splits in zip([first, second], zip(*folds, strict=True), strict=True):
        assert {int(person) for split in splits for person in on("test", split)} == people


@given(PEOPLE, PEOPLE, st.integers(0, 6), st.booleans(), st.sampled_from(["participant", "recording"]))
def test_a_recording_in_both_is_never_trained_on_and_tested(first, second, fold, whole_target, by):
    source, copies = corpus(first), corpus(second)
    renamed = [replace(one, id=f"x{one.id}", participant=f"x{one.participant}") for one in copies.recordings]
    target = Corpus("renamed", renamed)
    splits = split_corpora([source, target], SplitSettings(fold=fold, by=by), whole_target=whole_target)
    learnt = {source.recordings[n].origin for side in SIDES[:2] for n in splits[0].indices(side)}
    assert not learnt & {target.recordings[n].origin for n in splits[1].indices("test")}
    assert splits[0] == alone(source, fold=fold, by=by)


def test_the_same_people_in_a_wholly_scored_target_are_not_trained_on():
    corpora = [corpus(range(10)), corpus([1, 2, 3, "x"], study="other")]
    source, target = split_corpora(corpora, SplitSettings(same_people=True), whole_target=True)
    assert set(target.side) == {"test"}
    assert {sides(source)[person] for person in "123"} == {"test"}


def test_the_unit_falls_back_and_can_be_chosen():
    assert alone(corpus(range(5), field="group")).unit == "group"
    assert alone(corpus(range(5), field=None)).unit == "recording"
    assert len(set(alone(corpus(range(5)), by="recording").group)) == 10


def test_too_few_people_is_explained():
    with pytest.raises(DataError, match=r"study has 2 participant.*target.split=all.*split.by=recording"):
        require_all_sides(alone(corpus(range(2))), "study", "target")
