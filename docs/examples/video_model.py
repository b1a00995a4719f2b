"""Gaze in a PyTorch video model: is the wearer reading at each frame? Random pixels stand in for video."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import gazebench

model = gazebench.load_model("pretrained")
recordings = gazebench.read("sim_reading", participants=2)
frames_ms = np.arange(16) * 1000 / 8  # two seconds at 8 frames a second
clips = [(recording, start_ms + frames_ms) for recording in recordings for start_ms in (5000, 25_000)]
gaze = gazebench.FrameGaze(model, clips, clock="recording")
examples = [
    gaze[index]
    | {
        "pixels": torch.rand(len(times_ms), 3, 32, 32),
        "reading": torch.tensor(recording.labels_at("reading", times_ms) == "reading"),
    }
    for index, (recording, times_ms) in enumerate(clips)
]


class VideoAndGaze(nn.Module):
    def __init__(self):
        super().__init__()
        self.video = nn.Sequential(nn.Flatten(2), nn.Linear(3 * 32 * 32, 8))
        self.gaze = model.module()
        self.out = nn.Linear(8 + self.gaze.width + 2, 1)

    def forward(self, batch):
        states = self.gaze.last_state(batch["inputs"], batch["mask"])  # (clips, frames, width)
        freshness = torch.stack([batch["valid"], batch["age_ms"] / 1000], dim=-1)
        return self.out(torch.cat([self.video(batch["pixels"]), states, freshness], dim=-1))[..., 0]


network, losses = VideoAndGaze(), []
optimizer = torch.optim.AdamW(network.parameters(), lr=1e-4)
for _epoch in range(3):
    for batch in DataLoader(examples, batch_size=8, collate_fn=gazebench.collate_frames):
        real = batch["frame_mask"]
        loss = nn.functional.binary_cross_entropy_with_logits(
            network(batch)[real], batch["reading"][real].float()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
print(f"The loss went from {losses[0]:.3f} to {losses[-1]:.3f}.")
network.gaze.save("outputs/tuned")  # gazebench.load_model and model.init= open it
