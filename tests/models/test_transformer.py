from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from gazebench import make_tokenizer
from gazebench.errors import ConfigError, TrainingError
from gazebench.models.neural import new_network
from gazebench.models.settings import TrainerSettings, TransformerSettings
from gazebench.models.windows import window_batches
from gazebench.tokenizers import Sequences
from tests.helpers import sequences
from tests.models.helpers import data_of, fit, random_model


def train(training, validation, vocab_size, seed=0, model=None, **settings):
    return fit(data_of(training, validation, vocab_size), model or TransformerSettings(), seed, **settings)


def second_order_source(rng, count, length):
    """The token two back plus 1 with chance 0.7, else any other of 8. One step back says nothing."""
    steps = rng.choice(8, (count, length), p=[0.3 / 7, 0.7, *[0.3 / 7] * 6])
    steps[:, :2] = rng.integers(8, size=(count, 2))
    tokens = steps.reshape(count, -1, 2).cumsum(axis=1).reshape(count, length) % 8
    true_bits = np.where(steps == 1, -np.log2(0.7), -np.log2(0.3 / 7))
    true_bits[:, :2] = 3
    return sequences(*tokens), true_bits.mean()


def test_the_model_reaches_a_known_entropy_and_does_not_beat_it():
    rng = np.random.default_rng(0)
    (training, _), (validation, _), (test, entropy) = (second_order_source(rng, n, 1000) for n in (60, 8, 15))
    assert entropy == pytest.approx(0.7 * -np.log2(0.7) + 0.3 * -np.log2(0.3 / 7), abs=0.05)
    assert -0.005 < train(training, validation, 8).bits(test).mean() - entropy < 0.05


def test_a_stream_that_alternates_is_learnt_at_either_position_of_a_window():
    def stream(seed):
        return sequences(np.random.default_rng(seed).integers(2, size=40_000) + np.tile([0, 2], 20_000))

    model = train(stream(0), stream(1), 4, max_steps=30)
    assert model.bits(sequences(stream(2).values[:1000])).mean() < 1.2


def test_one_target_per_window_also_learns():
    cycle = sequences(np.arange(3000) % 5)
    model = train(cycle, cycle, 5, model=TransformerSettings(targets="last", layers=1), max_steps=60)
    assert model.bits(sequences(np.arange(100) % 5)).mean() < 0.3


def test_the_gaussian_head_recovers_a_known_process():
    def process(seed):
        values = np.random.default_rng(seed).normal(0, 0.6, (12_000, 2)).astype(np.float32)
        for index in range(1, len(values)):
            values[index] += 0.8 * values[index - 1]
        return Sequences(values, np.array([len(values)]), np.array([0]))

    model, test = train(process(0), process(1), 0, max_steps=100), process(2)
    assert np.mean(model.errors(test) ** 2) == pytest.approx(0.36, abs=0.02)
    assert model.bits(test).mean() == pytest.approx(np.log2(2 * np.pi * np.e * 0.36), abs=0.08)


@pytest.mark.parametrize("attention", ["full", "sliding"])
def test_a_later_token_changes_no_earlier_prediction(attention):
    model, tokens = random_model(attention=attention), np.random.default_rng(0).integers(8, size=60)
    before = model.bits(sequences(tokens))
    tokens[30] = 8
    after = model.bits(sequences(tokens))
    assert_array_equal(after[:30], before[:30])
    assert (after[30:47] != before[30:47]).all()
    assert_array_equal(after[47:], before[47:])  # and 16 tokens are all the context there is
    window = torch.tensor(tokens[None, :16])
    changed = torch.cat([window[:, :10], window[:, 10:].flip(1)], dim=1)
    assert_allclose(
        model.network(window)[:, :10].detach(), model.network(changed)[:, :10].detach(), atol=1e-6
    )


@pytest.mark.parametrize("attention", ["full", "sliding"])
def test_every_token_is_scored_once_from_its_own_sequence(attention):
    model, rng = random_model(attention=attention), np.random.default_rng(0)
    lists = [rng.integers(9, size=length).tolist() for length in (1, 40, 5, 300)]
    expected = []
    for tokens in lists:
        for index, token in enumerate(tokens):
            window = torch.tensor([([9] * 16 + tokens[:index])[-16:]])
            head = model.network.head
            logits = model.network(window)[0, -1] @ head.embedding.weight[:9].T + head.bias
            expected.append(-logits.log_softmax(0)[token].item() / np.log(2))
    assert_allclose(model.bits(sequences(*lists)), expected, atol=1e-4)


@pytest.mark.parametrize(("context_len", "layers"), [(1, 2), (2, 3), (7, 1), (16, 4)])
def test_sliding_states_are_alike_whether_few_or_all_are_asked_for(context_len, layers):
    model = random_model(attention="sliding", context_len=context_len, layers=layers, width=8)
    tokens = sequences(*np.split(np.random.default_rng(0).integers(9, size=9000), [5, 300]))
    index = np.array([8999, 5, -1, 4, 2000, 5])
    states = model.states(tokens, np.arange(9000))
    assert_allclose(model.states(tokens, index), states[index] * (index >= 0)[:, None], atol=1e-5)


def test_a_joined_row_has_the_loss_that_scoring_gives_its_tokens():
    model, rng = random_model(), np.random.default_rng(0)
    lists = [rng.integers(9, size=length) for length in (20, 9)]
    row = torch.from_numpy(np.concatenate([[9] * 16, lists[0], [9] * 16, lists[1]]))
    nats, count = model.network.loss(row[None])
    assert count == 29
    assert nats.item() / np.log(2) == pytest.approx(model.bits(sequences(*lists)).sum(), abs=1e-3)


def test_sizes_of_no_use_are_refused_but_still_open():
    with pytest.raises(ConfigError, match=r"context_len=2048 is over the limit of 512"):
        TransformerSettings(context_len=2048).check(make_tokenizer())
    assert random_model(context_len=2048, width=4, layers=1).bits(sequences([1, 2])).shape == (2,)
    with pytest.raises(ConfigError, match=r"k=65536 is over the limit of 4,096"):
        make_tokenizer("vq_delta", k=65_536)
    assert make_tokenizer("vq_delta", k=5000, centres=[(0, 0)] * 5000).vocab_size == 5000


def test_the_loss_has_the_gradient_of_torchs_own():
    head = random_model().network.head
    states, targets = torch.randn(3, 4, 64, requires_grad=True), torch.tensor([[0, 9, 3, 8]] * 3)
    logits = states.flatten(0, 1) @ head.embedding.weight[:9].T + head.bias
    losses = [
        head.nats(states, targets),
        torch.nn.functional.cross_entropy(logits, targets.flatten(), ignore_index=9, reduction="none"),
    ]
    ours, theirs = (
        torch.autograd.grad(loss.sum(), [states, head.embedding.weight, head.bias]) for loss in losses
    )
    torch.testing.assert_close(ours, theirs)


def test_mean_states_cover_windows_longer_than_the_context():
    model, tokens = random_model(context_len=4), np.random.default_rng(0).integers(9, size=20)
    parts = [model.network(torch.tensor(tokens[None, end - 4 : end]))[0].detach() for end in (12, 16)]
    found = model.mean_states(sequences(tokens), np.array([15]), np.array([6]))
    assert_allclose(found[0], torch.cat(parts)[-6:].mean(0), atol=1e-5)


def targets_drawn(lists, **settings):
    network = new_network(TransformerSettings(targets=settings.pop("targets")).network, 1000, 0)
    data = data_of(sequences(*lists), sequences(*lists), 1000)
    batches = window_batches(data, network, TrainerSettings(**settings), 0)
    return torch.cat(list(islice(batches.draw(0), settings["max_steps"]))).numpy()


def test_training_windows_reach_every_token_and_no_context_joins_two_sequences():
    windows = targets_drawn(
        [np.arange(start, start + 25) for start in range(0, 1000, 100)], targets="all", max_steps=6
    )
    assert len(set(windows[:, 1:].ravel()) - {1000}) == 250
    contexts = np.lib.stride_tricks.sliding_window_view(windows, 17, axis=1).reshape(-1, 17)
    assert windows.shape[1] == 65
    assert max(len(set(context[context < 1000] // 100)) for context in contexts) == 1


def test_recordings_can_be_drawn_uniformly_under_a_cap():
    lists = [np.arange(900), np.arange(900, 950)]
    drawn = targets_drawn(
        lists, targets="last", max_steps=50, sampling="recording", max_windows_per_recording=100
    )
    assert np.mean(drawn[:, -1] >= 900) == pytest.approx(0.5, abs=0.04)
    assert Counter(np.unique(drawn[:, -1]) >= 900) == {False: 100, True: 50}


def test_a_seed_fixes_the_model_and_the_best_checkpoint_is_kept():
    training, validation = (sequences(np.random.default_rng(seed).integers(30, size=300)) for seed in (0, 1))
    small = TransformerSettings(layers=1, width=32)
    first, again, other = (train(training, validation, 30, seed, small, max_steps=62) for seed in (0, 0, 1))
    assert first.saved.facts["curve"] == again.saved.facts["curve"] != other.saved.facts["curve"]
    (kept,) = window_batches(
        data_of(training, validation, 30), first.network, TrainerSettings(), 0
    ).validation
    nats, count = first.network.loss(kept[0])
    losses = [point["validation_bits"] for point in first.saved.facts["curve"]]
    assert (nats / count).item() / np.log(2) == pytest.approx(min(losses), abs=1e-4)
    assert min(losses) < losses[-1] - 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu():
    rng = np.random.default_rng(0)
    (training, _), (validation, _) = (second_order_source(rng, n, 1000) for n in (60, 8))
    cpu, gpu = (train(training, validation, 8, accelerator=name) for name in ("cpu", "cuda"))
    assert gpu.bits(validation).mean() == pytest.approx(cpu.bits(validation).mean(), abs=0.02)
    moved = cpu.learner.load(cpu.saved, cpu.tokenizer, TrainerSettings(accelerator="cuda"))
    assert_allclose(moved.bits(validation), cpu.bits(validation), atol=1e-3)


def test_a_diverging_model_fails():
    tokens = sequences(np.random.default_rng(0).integers(30, size=2000))
    with pytest.raises(TrainingError, match=r"diverged.*trainer.learning_rate"):
        train(tokens, replace(tokens), 30, learning_rate=100, max_steps=20)
