"""A PyTorch value network as an evaluator. train.py trains it."""

from pathlib import Path

import numpy as np
import torch
from features import FEATURES, features

from drop7 import Positions
from policies import Evaluator

WEIGHTS = "weights.pt"
MIDDLE, UNIT = 150_000, 30_000  # an output counts units of points above a typical value

torch.set_num_threads(1)  # a run plays on every core already


class Network(Evaluator):
    """Predicts the points still to come. It starts untrained."""

    death_value = 0.0

    def __init__(self) -> None:
        torch.manual_seed(0)
        linear, relu = torch.nn.Linear, torch.nn.ReLU
        layers = linear(FEATURES, 64), relu(), linear(64, 32), relu(), linear(32, 1)
        self.net = torch.nn.Sequential(*layers, torch.nn.Flatten(0))
        self.optimiser = None

    def values(self, boards: Positions) -> np.ndarray:
        with torch.inference_mode():
            inputs = torch.from_numpy(features(boards)).to(self.net[0].weight.dtype)
            # Rounded, since a matrix product's last bits depend on the batch, and they break ties.
            return (MIDDLE + UNIT * self.net(inputs)).round().numpy()

    def learn(self, boards: Positions, targets: np.ndarray, rate: float) -> None:
        """Take one step towards the `targets`."""
        self.optimiser = self.optimiser or torch.optim.Adam(self.net.parameters(), fused=True)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.zero_grad()
        outputs = self.net(torch.from_numpy(features(boards)))
        wanted = torch.from_numpy((targets - MIDDLE) / UNIT).float()
        torch.nn.functional.mse_loss(outputs, wanted).backward()
        self.optimiser.step()

    def save(self, folder: Path) -> None:
        torch.save(self.net.state_dict(), folder / WEIGHTS)


class Trained(Network):
    """The network whose weights lie beside this file."""

    def __init__(self) -> None:
        super().__init__()
        self.net.load_state_dict(torch.load(Path(__file__).with_name(WEIGHTS)))
        self.net.double()  # so that those last bits are far below a point
