import numpy as np
import pytest

import sigt_core as sigt
from sigt_mealpy import Mealpy

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)


def test_conforms():
    sigt.assert_conforms("mealpy:GWO", "optimizer")


@pytest.mark.parametrize("name", ["GWO", "OriginalABC", "hho"])
def test_the_last_epoch_comes_with_the_budgets_end(name, monkeypatch):
    models, make = [], Mealpy._model
    monkeypatch.setattr(Mealpy, "_model", lambda *given: models.append(make(*given)) or models[-1])
    fit = sigt.segment(IMAGE, 4, optimizer=f"mealpy:{name}", objective="kapur", budget=2010).fit
    assert fit.evaluations == 2010
    assert len(models[-1].history.list_epoch_time) >= 0.8 * models[-1].epoch


def test_an_unknown_name_gets_suggestions():
    with pytest.raises(sigt.SigtError, match="gwo"):
        sigt.segment(IMAGE, 3, optimizer="mealpy:GWOO", objective="otsu")


def test_sorted_members_come_far_nearer_to_the_optimum():
    def gap(name):
        fits = [
            sigt.segment(IMAGE, 16, optimizer=name, objective="kapur", budget=2500, seed=seed).fit
            for seed in range(2)
        ]
        return sum(fit.optimum - fit.objective for fit in fits)

    assert gap("mealpy:DE") < gap("mealpy:DE,repair=false") / 2
