import numpy as np
import pytest
from scipy.special import expit

from forewarn.models.linear import lasso_logistic


@pytest.mark.parametrize("noise", [1, 0], ids=["overlapping", "separable"])
def test_the_lasso_meets_the_conditions_of_an_optimum(noise):
    rng, penalty = np.random.default_rng(0), 20
    inputs, weight = rng.normal(size=(2_000, 8)), rng.uniform(0.5, 2, 2_000)
    failed = 2 * inputs[:, 0] - inputs[:, 1] + noise * rng.logistic(size=2_000) > 3
    slopes, intercept = lasso_logistic(inputs, failed, weight, penalty)
    residual = weight * (failed - expit(inputs @ slopes + intercept))
    pull, used = residual @ inputs, slopes != 0
    assert used[:2].all()
    assert not used.all()
    assert residual.sum() == pytest.approx(0, abs=0.05)
    assert pull[used] == pytest.approx(penalty * np.sign(slopes[used]), rel=0.02)
    assert (np.abs(pull[~used]) <= penalty).all()
