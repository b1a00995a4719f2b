"""The encoder's layers, and the two things that it learns: what comes next, and what belongs together."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.models.devices import seeded
from gazebench.models.encoder.inputs import PATCH_INPUTS, PRESENT_INPUTS
from gazebench.models.forecaster import Head

HEAD_WIDTH, SUMMARY_HIDDEN = 128, 256
TEMPERATURE = 0.2
FORECAST_WEIGHT = 0.5


class Network(nn.Module):
    """Dilated causal convolutions over patches. Time is the first axis, so that a shift copies nothing."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(PATCH_INPUTS, width)
        self.layers = nn.ModuleList(Layer(width, 2**level) for level in range(layers))
        self.context_len = 2**layers  # patches that a state rests on
        self.width = (layers + 1) * width + HEAD_WIDTH
        # A unit that is all but silent in training must not drown the others when new gaze wakes it.
        self.standardise = nn.BatchNorm1d((layers + 1) * width, eps=0.01, momentum=0.02, affine=False)
        self.summary = nn.Sequential(
            nn.Linear((layers + 1) * width, SUMMARY_HIDDEN), nn.ReLU(), nn.Linear(SUMMARY_HIDDEN, HEAD_WIDTH)
        )
        self.present = nn.Sequential(nn.Linear(width + PRESENT_INPUTS, HEAD_WIDTH), nn.ReLU())
        self.ahead = Head(HEAD_WIDTH + 3)

    def hidden_matrices(self) -> list[Tensor]:
        return [weight for weight in self.layers.parameters() if weight.ndim == 2]

    def forward(self, patches: Tensor, real: Tensor | None = None) -> tuple[list[Tensor], Tensor]:
        """From shape (time, ..., PATCH_INPUTS): what each layer finds, and their running sum at the top.

        Patches that are not `real` count as the time before a recording does.
        """
        top = self.embedding(patches).relu_()
        found = [top]
        for layer in self.layers:
            found.append(layer(top if real is None else top * real[..., None]))
            top = (top + found[-1]).mul_(0.8)
        return found, top

    def state(self, found: Tensor, top: Tensor, present: Tensor) -> Tensor:
        """From the latest patch's outputs, and the gaze since."""
        return torch.cat([found, self.present(torch.cat([top, present], -1))], -1)

    def window_vector(self, mean_found: Tensor) -> Tensor:
        """From the mean over a window of what the layers found. The root lets rare things count."""
        roots = (mean_found + 0.01).sqrt()
        standardised = self.standardise(roots.flatten(0, -2)).view_as(roots)
        return torch.cat([roots, F.normalize(self.summary(standardised), dim=-1)], -1)

    def loss(self, batch: tuple[Tensor, ...]) -> tuple[Tensor, int]:
        patches, present, patch, horizon_ms, moved_deg, simulated = (part.flatten(0, 1) for part in batch)
        found, top = self(patches.transpose(0, 1).contiguous())
        rows = torch.arange(len(patches), device=top.device)

        # Each simulated stretch has to pick its partner out of the batch. Recorded ones take no part: what
        # two of them share is mostly the wearer and the calibration.
        vectors = self.window_vector(torch.cat([part.mean(0) for part in found], -1))
        summaries = vectors[simulated, -HEAD_WIDTH:]
        likeness = (summaries @ summaries.T).float().fill_diagonal_(-math.inf)
        partners = rows[: len(summaries)] ^ 1
        contrast = F.cross_entropy(likeness / TEMPERATURE, partners, reduction="sum") / max(len(partners), 1)

        now = self.present(torch.cat([top[patch, rows[:, None]], present], -1))
        row, query, horizon = (horizon_ms > 0).nonzero(as_tuple=True)
        ahead_ms = horizon_ms[row, query, horizon]
        asked = torch.stack([(ahead_ms / 200).log(), 4 * (-ahead_ms / 50).exp(), simulated[row]], -1)
        nats, count = self.ahead.loss(
            (torch.cat([now[row, query], asked], -1), moved_deg[row, query, horizon])
        )
        return (contrast + FORECAST_WEIGHT * nats / max(count, 1)) * len(rows), len(rows)


def new_network(width: int, layers: int, seed: int) -> Network:
    with seeded(seed):
        return Network(width, layers)


class Layer(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.now, self.earlier = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        mixed = self.now(inputs)
        mixed[self.dilation :] += self.earlier(inputs[: -self.dilation])
        return mixed.relu_()
