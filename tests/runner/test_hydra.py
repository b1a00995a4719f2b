"""Hydra's own sweepers and callbacks."""

from pathlib import Path

import pytest
import yaml

from gazebench.results.sweeps import read_sweep
from tests.helpers import QUICK, REPOSITORY, SMALL, metrics, mlflow_runs

SEARCH = ["-m", "hydra/sweeper=optuna", "hydra.sweep.dir=out"]
DISCOUNT = "model.discount=interval(0.1,0.9)"
CALLBACK = """
from hydra.experimental.callback import Callback

class Diary(Callback):
    def write(self, *words):
        with open("diary.txt", "a") as diary:
            print(*words, file=diary)

    def on_run_start(self, config, **_): self.write("run_start")
    def on_run_end(self, config, **_): self.write("run_end")
    def on_multirun_start(self, config, **_): self.write("multirun_start")
    def on_multirun_end(self, config, **_): self.write("multirun_end")
    def on_job_start(self, config, **_): self.write("job_start", config.min_events)
    def on_job_end(self, config, job_return, **_): self.write("job_end", job_return.status.name)
"""
EVALUATION = """
from gazebench.evaluation import Evaluation, Metric

class Toy(Evaluation):
    metrics = [Metric("toy/discount", "Discount", "As set.", better="higher", kind="answer", role="source")]

    def run(self, context):
        assert context.learner.discount != 0.5
        yield context.source.score(self.metrics[0], context.learner.discount)
"""


def test_nothing_imports_hydras_internals():
    assert not [path for path in (REPOSITORY / "gazebench").rglob("*.py") if "hydra._" in path.read_text()]


def test_callbacks_hear_of_runs_sweeps_and_each_jobs_config_and_end(gazebench):
    Path("diary.py").write_text(CALLBACK)
    command = ["--config-dir", ".", *QUICK, "+hydra.callbacks.diary._target_=diary.Diary"]
    assert gazebench(*command)[0] == 0
    assert gazebench(*command, "-m", "min_events=21,9999")[0] == 1
    assert Path("diary.txt").read_text().splitlines() == [
        *("run_start", "job_start 20", "job_end COMPLETED", "run_end"),
        *("multirun_start", "job_start 21", "job_end COMPLETED", "job_start 9999", "job_end FAILED"),
        "multirun_end",
    ]


@pytest.mark.slow
def test_a_search_ranks_by_validation_loss_lands_in_mlflow_and_resumes(gazebench):
    command = [*SEARCH, *SMALL, "model=ngram", DISCOUNT]
    status, output = gazebench(*command, "hydra.sweeper.n_trials=3")
    assert status == 0, output
    folder = Path("out")
    sweep = read_sweep(folder)
    assert {job.result(folder).about["scored"] for job in sweep.jobs} == {"validation"}
    losses = {job.params["model.discount"]: metrics(folder / job.folder)["ind/bits"] for job in sweep.jobs}
    best = min(losses, key=losses.get)
    found = yaml.safe_load(Path("out/optimization_results.yaml").read_bytes())
    assert len(losses) == 3 and (found["best_params"], found["best_value"]) == (
        {"model.discount": float(best)},
        losses[best],
    )
    assert (
        sweep.best(folder).params == {"model.discount": best}
        and best[:4] in Path("out/report.html").read_text()
    )
    runs = mlflow_runs("outputs/mlflow.db")[1]
    assert {run.data.params["model.discount"] for run in runs if run.data.params} == set(losses)

    output = gazebench(*command, "hydra.sweeper.n_trials=4", "track=false")[1]
    assert output.count("done:") == 1 and read_sweep(folder).jobs[:3] == sweep.jobs


def test_a_search_follows_a_metrics_direction_and_outlives_a_failed_trial(gazebench):
    Path("toy.py").write_text(EVALUATION)
    toy = ["--config-dir", ".", "+eval.measures.toy=toy.Toy", "hydra.sweeper.n_trials=4"]
    status, output = gazebench(*SEARCH, *QUICK, *toy, "model.discount=0.2,0.5,0.8")
    assert status == 1 and "discount=0.5" in output.partition("Failed:")[2], output
    assert read_sweep(Path("out")).best(Path("out")).params == {"model.discount": "0.8"}
    assert yaml.safe_load(Path("out/optimization_results.yaml").read_bytes())["best_value"] == 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{DISCOUNT} eval.split=test", "must not see test data"),
        (f"{DISCOUNT} objective=ind/bit", "Did you mean ind/bits"),
        (f"{DISCOUNT} seed=0,1", "luckiest"),
        ("tokenizer=ang_delta,event_only objective=ind/bits", "not per token"),
        ("seed=1", "needs a range"),
        ("model.discount=interval(0.5,7)", "model.discount"),
    ],
)
def test_a_search_that_would_mislead_is_refused_before_any_trial(arguments, message, gazebench):
    status, output = gazebench(*SEARCH, *QUICK, *arguments.split())
    assert status == 1 and message in output, output
    assert not list(Path().iterdir())
