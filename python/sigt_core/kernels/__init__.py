"""The native steps that plugins are built from. Each is threaded and releases the GIL.

Labels count from 0 here, as they index centres. Centres are K x bands.
"""

from sigt_core.kernels.clustering import (
    KMeansSteps,
    Spreads,
    Step,
    deviation,
    fuzzy_step,
    means,
    memberships,
    nearest,
    optimal_centers,
    random_centers,
    spread_out_centers,
    spreads,
    starting_centers,
)
from sigt_core.kernels.points import Points
from sigt_core.kernels.regions import blend_neighbours, cut_field, smooth_field, voronoi_field
from sigt_core.kernels.swarm import move_swarm, random_swarm, swarm_fitness

__all__ = [
    "KMeansSteps",
    "Points",
    "Spreads",
    "Step",
    "blend_neighbours",
    "cut_field",
    "deviation",
    "fuzzy_step",
    "means",
    "memberships",
    "move_swarm",
    "nearest",
    "optimal_centers",
    "random_centers",
    "random_swarm",
    "smooth_field",
    "spread_out_centers",
    "spreads",
    "starting_centers",
    "swarm_fitness",
    "voronoi_field",
]
