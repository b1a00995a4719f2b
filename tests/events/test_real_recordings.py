import numpy as np
import polars as pl
import pytest
from pytest import approx

from benchmarks import lund
from benchmarks.events import NEON, load
from gazebench.data.recording import FIXATION
from gazebench.events import IVT, Native

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("egtea", {IVT(): 104_556, Native(): 81_871}),
        ("nymeria", {IVT(): 8_658}),
        # These two were counted by this code alone.
        ("gear", {IVT(): 19_747}),
        ("eyenavgs", {IVT(): 82_424}),
    ],
)
def test_event_counts_match_independent_implementations(real_data, name, counts):
    recordings = load(name, root=real_data / name)
    for interface, count in counts.items():
        found = sum(len(interface.detect(recording)) for recording in recordings)
        # Another CPU's rounding may move a speed across the threshold.
        assert found == approx(count, rel=0.001 if interface == IVT() else 0)


@pytest.fixture(scope="module")
def lund_halves(real_data):
    return lund.read_halves(real_data / "lund2013")


def test_lund_scoring_reproduces_the_published_kappa_of_the_authors_ivt(lund_halves):
    kappas = [
        lund.kappa(trials, lambda trial: trial.saccade["IVT"]) for trials in lund_halves["all"].values()
    ]
    assert kappas == approx([0.75, 0.63, 0.76], abs=0.005)


@pytest.mark.parametrize("half", ["tuning", "held out", "all"])
def test_default_ivt_reaches_the_best_published_kappa_on_lund(lund_halves, half):
    for name, published in {"image": 0.81, "dot": 0.75, "video": 0.81}.items():
        assert lund.kappa(lund_halves[half][name], lund.detector(IVT())) > published, name


def test_fixation_count_on_neon_is_near_the_vendors(real_data):
    (recording,) = load("pupil_cloud", root=real_data / NEON)
    vendor = len(pl.read_csv(real_data / NEON / "fixations.csv"))
    assert np.sum(IVT().detect(recording).kind == FIXATION) == approx(vendor, rel=0.25)
