"""The native steps that plugins are built from. Each is threaded and releases the GIL.

Labels count from 0 here, as they index centres. Centres are K x bands.
"""

from sigt_core.kernels.clustering import (
    KMeansSteps,
    Spreads,
    Step,
    between,
    deviation,
    fuzzy_step,
    harmonic_step,
    means,
    memberships,
    nearest,
    optimal_centers,
    spreads,
    squared_error,
    subset_errors,
)
from sigt_core.kernels.covariance import principal_axes
from sigt_core.kernels.filter_bank import FilterBank, Responses
from sigt_core.kernels.merging import merge_regions, region_borders
from sigt_core.kernels.mixtures import Covariance, Mixture, MixtureStep, MixtureSteps
from sigt_core.kernels.neighbours import Neighbours, window_radii
from sigt_core.kernels.object_maps import ObjectMap, objects
from sigt_core.kernels.outlines import boundary, match_boundaries, nearest_distances, surfaces
from sigt_core.kernels.points import Points
from sigt_core.kernels.regions import blend_neighbours, cut_field, smooth_field, voronoi_field
from sigt_core.kernels.search import ClassFormula
from sigt_core.kernels.similarity import structural_similarity
from sigt_core.kernels.smoothing import resize, smooth, smooth_reach
from sigt_core.kernels.spatial import FlicmSteps, PottsSteps
from sigt_core.kernels.starts import random_centers, sketch, spread_out_centers, starting_centers
from sigt_core.kernels.superpixels import region_means, slic
from sigt_core.kernels.swarm import (
    harmonic_sums,
    keep_bests,
    move_swarm,
    nearest_squares,
    random_swarm,
    spread_out_swarm,
    swarm_criteria,
    swarm_fitness,
)

__all__ = [
    "ClassFormula",
    "Covariance",
    "FilterBank",
    "FlicmSteps",
    "KMeansSteps",
    "Mixture",
    "MixtureStep",
    "MixtureSteps",
    "Neighbours",
    "ObjectMap",
    "Points",
    "PottsSteps",
    "Responses",
    "Spreads",
    "Step",
    "between",
    "blend_neighbours",
    "boundary",
    "cut_field",
    "deviation",
    "fuzzy_step",
    "harmonic_step",
    "harmonic_sums",
    "keep_bests",
    "match_boundaries",
    "means",
    "memberships",
    "merge_regions",
    "move_swarm",
    "nearest",
    "nearest_distances",
    "nearest_squares",
    "objects",
    "optimal_centers",
    "principal_axes",
    "random_centers",
    "random_swarm",
    "region_borders",
    "region_means",
    "resize",
    "sketch",
    "slic",
    "smooth",
    "smooth_field",
    "smooth_reach",
    "spread_out_centers",
    "spread_out_swarm",
    "spreads",
    "squared_error",
    "starting_centers",
    "structural_similarity",
    "subset_errors",
    "surfaces",
    "swarm_criteria",
    "swarm_fitness",
    "voronoi_field",
    "window_radii",
]
