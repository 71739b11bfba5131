"""The layers that fedfault's FedAvg trains. FLARE copies this file into its job."""

from itertools import pairwise

from torch import Tensor, nn


class Perceptron(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.widths = widths  # FLARE reads the arguments back from attributes
        layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.Tanh())]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)
