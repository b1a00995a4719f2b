from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazebench.data.dataset import Corpus
from gazebench.data.recording import make_recording
from gazebench.data.splits import SIDES, SplitSettings, require_all_sides, split_corpora
from gazebench.errors import DataError


def corpus(people, each=2, field="participant"):
    recordings = [
        make_recording([0, 1], [0, 1], [0, 1], id=f"{person}-{n}", **({field: str(person)} if field else {}))
        for person in people
        for n in range(each)
    ]
    return Corpus("study", recordings, {})


def sides(split):
    assert len(set(zip(split.group, split.side, strict=True))) == len(set(split.group))
    return dict(zip(split.group, split.side, strict=True))


def alone(data, **settings):
    return split_corpora(data, None, SplitSettings(**settings))[0]


@pytest.mark.parametrize(("people", "held"), [(3, 1), (9, 1), (10, 2), (20, 3), (30, 5), (86, 13)])
def test_fifteen_percent_of_people_are_held_out_twice(people, held):
    counts = Counter(sides(alone(corpus(range(people)))).values())
    assert counts == {"train": people - 2 * held, "validation": held, "test": held}


def test_the_split_depends_on_ids_and_its_own_seed_alone():
    expected = sides(alone(corpus(range(20))))
    assert sides(alone(corpus(reversed(range(20)), each=5))) == expected
    assert sides(split_corpora(corpus(range(20)), corpus("abcde"), SplitSettings())[0]) == expected
    assert sides(alone(corpus(range(20)), seed=1)) != expected


def test_folds_test_each_person_once():
    folds = [sides(alone(corpus(range(10)), fold=fold)) for fold in range(5)]
    assert sorted(int(one) for fold in folds for one, side in fold.items() if side == "test") == list(
        range(10)
    )


@given(st.sets(st.integers(0, 25), min_size=3), st.sets(st.integers(0, 25), min_size=3), st.integers(0, 6))
def test_shared_people_are_on_one_side_whichever_dataset_is_the_source(first, second, fold):
    settings = SplitSettings(fold=fold)
    source, target = map(sides, split_corpora(corpus(first), corpus(second), settings))
    assert all(source[person] == target[person] for person in source.keys() & target.keys())
    assert set(source.values()) == set(target.values()) == set(SIDES)
    assert [sides(one) for one in split_corpora(corpus(second), corpus(first), settings)] == [target, source]


def test_nobody_in_a_wholly_scored_target_is_trained_on():
    source, target = split_corpora(
        corpus(range(10)), corpus([1, 2, 3, "x"]), SplitSettings(), whole_target=True
    )
    assert set(target.side) == {"test"}
    assert {sides(source)[person] for person in "123"} == {"test"}


def test_the_unit_falls_back_and_can_be_chosen():
    assert alone(corpus(range(5), field="group")).unit == "group"
    assert alone(corpus(range(5), field=None)).unit == "recording"
    assert len(set(alone(corpus(range(5)), by="recording").group)) == 10


def test_too_few_people_is_explained():
    with pytest.raises(DataError, match=r"study has 2 participant.*target.split=all.*split.by=recording"):
        require_all_sides(alone(corpus(range(2))), "study", "target")
