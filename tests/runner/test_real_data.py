import json
from pathlib import Path

import pytest
from pytest import approx

from tests.helpers import TOKENIZERS, metrics, sweep_metrics

pytestmark = pytest.mark.real_data


def test_egtea_to_nymeria(gazebench, real_data):
    arguments = ["tokenizer=ang_delta", "dataset=egtea", "target=nymeria", f"data_root={real_data}"]
    assert gazebench(*arguments, "hydra.run.dir=run")[0] == 0
    found = metrics("run")
    assert found["ind/bits"] < found["source/entropy"] - 0.5
    assert found["ood/bits"] < found["regret/unigram_bits"]
    assert found["source/events_per_s"] == approx(4.5, rel=0.2)


def test_the_reading_probe_beats_chance_on_gear(gazebench, real_data):
    gazebench("dataset=gear", "eval=probes", f"data_root={real_data}", "hydra.run.dir=run", "track=false")
    assert metrics("run")["probe/reading_ind_balanced_accuracy"] > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("name", TOKENIZERS)
def test_every_representation_runs_in_full_both_ways(name, gazebench, real_data, tmp_path_factory):
    arguments = [
        "-m",
        "dataset=egtea",
        "target=nymeria",
        "direction=forward,reverse",
        "eval=full",
        "track=false",
    ]
    budget = ["model=tiny", "trainer.max_steps=20", "dataset.exclude=['OP*']"]
    cache = f"cache_dir={tmp_path_factory.getbasetemp() / 'real_cache'}"
    status, output = gazebench(*arguments, *budget, cache, f"tokenizer={name}", f"data_root={real_data}")
    assert status == 0, output
    assert all(one["forecast/ood_gain"] is not None for one in sweep_metrics(".").values())
    for path in Path("multirun_sweeps").rglob("result.json"):
        nulls = {key for key, value in metrics(path.parent).items() if value is None}
        assert nulls == set(json.loads(path.read_bytes())["nulls"])
