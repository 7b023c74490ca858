"""The optimisers that a new one is compared with. Each runs until the budget ends it."""

import sigt_core as sigt
from sigt_optimizers.evolution import CovarianceAdaptation, DifferentialEvolution, Random
from sigt_optimizers.swarms import ConvergentSwarm, Swarm


@sigt.hookimpl
def sigt_optimizers() -> list[type[sigt.Optimizer]]:
    return [Swarm, ConvergentSwarm, DifferentialEvolution, CovarianceAdaptation, Random]
