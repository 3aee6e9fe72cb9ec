"""Masuda and Saito's baseline: an LSTM that reads a patch off a log-spectrogram. paper.py trains and scores it.

It needs the `estimator` dependency group.
"""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from evo.sound.losses import LSD_FLOOR, LSD_SIZE
from evo.sound.spectrogram import Frames
from evo.synths.synth import Audio, Note, Patches, Space, Synth

HIDDEN, LAYERS, DROPOUT = 256, 2, 0.1  # the paper's; it does not give those below
BANDS = 256  # of equal width, up to 11,025 Hz
BATCH, LEARNING_RATE = 64, 0.002
VALIDATION = 0.05  # further patches, as a share of those that are trained on
RENDERED_AT_ONCE = 1024


class Network(nn.Module):
    def __init__(self, genes: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(BANDS, HIDDEN, LAYERS, batch_first=True, dropout=DROPOUT)
        self.linear = nn.Linear(HIDDEN, genes)

    def forward(self, levels: Tensor) -> Tensor:
        """From [sound, frame, band] to [sound, gene]. It reads the mean of all frames, since the last are silent."""
        states, _ = self.lstm(levels.float() / 64 - 0.5)
        return 0.5 + self.linear(states.mean(dim=1)).float()


class Listener:
    """`train` it, and then let it `guess`."""

    def __init__(self, synth: Synth, space: Space, note: Note, rate: int, samples: int) -> None:
        self._synth, self._space, self._note, self._rate, self._samples = synth, space, note, rate, samples
        self._frames = Frames.spread(samples, rate, 2 * LSD_SIZE, overlap=2)

    def _levels(self, audio: Audio) -> Tensor:
        """[frame, band]: the loss's spectrogram, in half decibels over its floor, so that each fits a byte."""
        power = self._frames.analyse(audio[: self._samples]).power[:, : LSD_SIZE // 2]
        bands = power.reshape(len(power), BANDS, LSD_SIZE // 2 // BANDS) @ np.ones(LSD_SIZE // 2 // BANDS, np.float32)
        scale = (LSD_SIZE / len(self._frames.window)) ** 2 / LSD_FLOOR
        levels = np.zeros((len(self._frames.starts), BANDS), np.uint8)
        levels[: len(bands)] = np.minimum(20 * np.log10(1 + bands * scale), 255)
        return torch.from_numpy(levels)

    def _examples(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The spectrograms and genes of uniformly random patches."""
        genes = rng.random((count, self._space.size), np.float32)
        levels = torch.empty((count, len(self._frames.starts), BANDS), dtype=torch.uint8)
        for start in range(0, count, RENDERED_AT_ONCE):
            patches = self._space.decode(genes[start : start + RENDERED_AT_ONCE])
            for index, audio in enumerate(self._synth.sketch(patches, self._note, self._rate, self._samples), start):
                levels[index] = self._levels(audio / np.float32(self._synth.full_scale))
        return levels, torch.from_numpy(genes)

    def _genes(self, levels: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.cat([self._network.eval()(batch) for batch in levels.split(BATCH)])

    def train(self, patches: int, epochs: int, *, seed: int, jobs: int, bfloat16: bool) -> float:
        """Keeps the epoch with the least squared error in unseen patches' genes, and returns that. Chance is 1/12."""
        torch.set_num_threads(jobs)
        torch.manual_seed(seed)
        rng = np.random.default_rng([seed, 2])
        levels, genes = self._examples(patches, rng)
        unseen_levels, unseen_genes = self._examples(math.ceil(VALIDATION * patches), rng)
        self._network = network = Network(self._space.size)
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * math.ceil(patches / BATCH))
        least, best = math.inf, network.state_dict()
        for epoch in range(1, epochs + 1):
            network.train()
            for batch in torch.randperm(patches).split(BATCH):
                with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                    guesses = network(levels[batch])
                optimiser.zero_grad()
                nn.functional.mse_loss(guesses, genes[batch]).backward()
                optimiser.step()
                schedule.step()
            loss = float(nn.functional.mse_loss(self._genes(unseen_levels), unseen_genes))
            print(f"Epoch {epoch}: validation loss {loss:.4f}", flush=True)
            if loss < least:
                least, best = loss, copy.deepcopy(network.state_dict())
        network.load_state_dict(best)
        return least

    def guess(self, audio: Audio) -> Patches:
        return self._space.decode(self._genes(self._levels(audio)[None]).clip(0, 1).numpy())
