import copy
import pickle

import numpy as np
import pytest
from scipy.optimize import differential_evolution

import sigt_core as sigt

IMAGE = np.arange(10, 210, dtype=np.uint8).repeat(np.arange(200) % 7 + 1)[None]


def test_the_budget_ends_in_the_middle_of_a_population():
    free, problem = sigt.problem(IMAGE, 2, "otsu"), sigt.problem(IMAGE, 2, "otsu", budget=3)
    with pytest.raises(sigt.BudgetSpentError):
        problem([[20], [40], [30], [110]])
    assert (problem.evaluations, problem.best) == (3, free([40]))
    assert problem.history.tolist() == [[1, free([20])], [2, free([40])]]
    with pytest.raises(sigt.BudgetSpentError):
        copy.deepcopy(problem)([110])
    assert (problem.evaluations, problem.best) == (3, free([40]))
    with pytest.raises(TypeError, match="counts its evaluations"):
        pickle.dumps(problem)


@pytest.mark.parametrize(
    ("given", "repaired"),
    [
        ([150, 50.9], [50, 150]),
        ([50, 50], [50, 51]),
        ([np.nan, 90], [10, 90]),
        ([-np.inf, np.inf], [10, 208]),
        ([999, 999], [207, 208]),
    ],
)
@pytest.mark.parametrize("objective", ["otsu", "kapur", "mce"])
def test_thresholds_are_repaired_by_one_rule(objective, given, repaired):
    problem, candidate = sigt.problem(IMAGE, 3, objective), np.float64(given)
    assert problem(candidate) == sigt.problem(IMAGE, 3, objective)(repaired)
    assert problem.solution.tolist() == repaired
    assert np.array_equal(candidate, given, equal_nan=True)


def test_centres_are_clipped():
    problem = sigt.problem(IMAGE, 3, "sse")
    assert problem([np.nan, 999, 70.5]) == problem([10, 209, 70.5])
    assert problem.solution.tolist() == [10, 209, 70.5]


@pytest.mark.parametrize("x", [[1, 2, 3], [[1], [2]], np.zeros((2, 2, 2)), "ab", None])
def test_a_candidate_of_the_wrong_shape_is_refused_and_not_counted(x):
    problem = sigt.problem(IMAGE, 3, "otsu")
    with pytest.raises((ValueError, TypeError)):
        problem(x)
    assert problem.evaluations == 0


@pytest.mark.parametrize(("objective", "k"), [("kapur", 6), ("sse", 5)])
@pytest.mark.parametrize("shape", [(5,), (9, 5), (9, 5, 1)])
def test_repair_sorts_a_copy_for_free_and_changes_no_loss(objective, k, shape, rng):
    problem, given = sigt.problem(IMAGE, k, objective), rng.uniform(-50, 300, shape)
    given.flat[2] = np.nan
    before, repaired = given.copy(), problem.repair(given)
    assert np.array_equal(given, before, equal_nan=True)
    assert (repaired.shape, problem.evaluations) == (shape, 0)
    expected = np.sort(np.nan_to_num(given).clip(10, 209).reshape(-1, 5))
    assert np.array_equal(repaired.reshape(-1, 5), expected)
    assert problem(repaired) == pytest.approx(problem(given))


def test_repair_keeps_the_bands_of_a_centre_together():
    problem = sigt.problem(np.array([[[0, 10], [9, 99]]]), 2, "sse")
    assert problem.repair([20, 50, 1, 0]).tolist() == [9, 50, 1, 10]
    with pytest.raises(sigt.DataError, match="give 4 numbers"):
        problem.repair(np.zeros((2, 2)))


def test_another_library_can_use_it():
    problem = sigt.problem(IMAGE, 3, "kapur")
    found = differential_evolution(
        problem, np.transpose([problem.lower, problem.upper]), rng=0, tol=0
    )
    assert (found.nfev, found.fun) == (problem.evaluations, problem.best)
    assert problem.best == problem.optimum < 0


def liar(problem, seed):
    problem(problem.lower)
    return np.array([70.0, 140.0]), -1e9


def stubborn(problem, seed):
    for step in range(1000):
        try:  # noqa: SIM105
            problem(problem.lower + step % 50)
        except Exception:
            pass
    raise AssertionError("it was never stopped")


def test_nothing_that_an_optimiser_returns_counts():
    found = sigt.segment(IMAGE, 3, optimizer=liar, objective="otsu")
    assert found.thresholds.tolist() == [10, 11]
    assert found.objective == -sigt.problem(IMAGE, 3, "otsu")([10, 11])


def test_an_optimiser_that_catches_errors_still_stops():
    assert (
        sigt.segment(IMAGE, 3, optimizer=stubborn, objective="otsu", budget=77).fit.evaluations
        == 77
    )


def test_a_third_partys_objective_on_centres():
    class Manhattan(sigt.Objective):
        def of_centers(self, points, centers):
            gaps = np.abs(points.values[:, None, None] - centers).sum(axis=3)
            return points.weights @ gaps.min(axis=2)

    problem = sigt.problem(IMAGE, 2, Manhattan)
    assert problem([50, 150]) == np.minimum(abs(IMAGE - 50.0), abs(IMAGE - 150.0)).sum()
    assert problem.optimum is None


@pytest.mark.parametrize("k", [3, 12, 13, 40])
def test_a_candidates_loss_depends_on_no_order_and_no_neighbour(k, rng):
    problem, rows = sigt.problem(IMAGE, k, "kapur"), rng.uniform(0, 220, (21, k - 1))
    assert problem(rows).tolist() == [problem(np.sort(row)) for row in rows]


def test_a_class_without_a_finite_value_is_never_the_optimum():
    class NoSingles(sigt.Objective):
        def terms(self, levels, shares):
            return [np.ones_like(levels)]

        def of_class(self, count):
            return np.log(count - 1)

    assert sigt.problem(IMAGE, 3, NoSingles).optimum == pytest.approx(np.log(195))
