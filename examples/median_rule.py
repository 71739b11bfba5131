"""A new aggregation rule: each parameter is the plants' median, so that one wild plant cannot move it far.

Usage: python median_rule.py federation.toml RUN PLANT_DIR...
"""

import sys

from torch import Tensor

import fedfault


class Median(fedfault.Aggregation):
    def combine(self) -> Tensor:
        return self.thetas.quantile(0.5, dim=0)  # `thetas` has one row of parameters for each plant


if __name__ == "__main__":
    federation, run, *plants = sys.argv[1:]
    print(fedfault.simulate(federation, plants, run, rule=Median))
