"""The two networks of Artur Khanin's "Time Series and How to Detect Anomalies in Them"."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """Called with sequences, a number of steps and a memory for each sequence.

    Gives an estimate of the value that follows each of a sequence's last `steps` values, and the memory after them.
    """

    span: int  # values in a training example
    outputs: int  # estimates in a training example
    memory_size: int
    estimates_at_once = 2048  # keeps the layers' outputs in the processor's cache

    def from_blank_memory(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        estimates, memory = self(sequences, self.outputs, torch.zeros(len(sequences), self.memory_size))
        return estimates, memory


class Cnn(Network):
    def __init__(self, window: int, channels: Sequence[int], kernel: int) -> None:
        super().__init__()
        self.span, self.outputs, self.memory_size = window, 1, 0
        self.blocks = nn.Sequential(*(_ResidualBlock(*widths, kernel) for widths in pairwise([1, *channels])))
        self.head = nn.Linear(2 * channels[-1], 1)

    def forward(self, sequences: Tensor, steps: int, memory: Tensor) -> tuple[Tensor, Tensor]:
        windows = sequences.unfold(1, self.span, 1)[:, -steps:]
        features = self.blocks(windows.reshape(-1, 1, self.span))
        pooled = torch.cat([features.mean(dim=2), features.amax(dim=2)], dim=1)
        return self.head(pooled).view(-1, steps), memory


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
            nn.BatchNorm1d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv1d(outputs, outputs, kernel, padding=kernel // 2, bias=False),
            nn.BatchNorm1d(outputs),
        )
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv1d(inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(self.layers(features), self.shortcut(features))


class Lstm(Network):
    """Reconstructs each value with that value masked, from the state that the earlier ones left: it cannot copy."""

    estimates_at_once = 16384

    def __init__(self, sequence: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.span, self.outputs, self.memory_size = sequence, sequence, 2 * layers * hidden
        self.lstm = nn.LSTM(1, hidden, layers, batch_first=True)
        self.head = nn.Linear(hidden, 1)

    def forward(self, sequences: Tensor, steps: int, memory: Tensor) -> tuple[Tensor, Tensor]:
        carried = memory.view(len(memory), -1, self.lstm.hidden_size).transpose(0, 1).contiguous().chunk(2)
        features, carried = self.lstm(sequences[:, -steps:, None], carried)
        return self.head(features)[:, :, 0], torch.cat(carried).transpose(0, 1).flatten(1)
