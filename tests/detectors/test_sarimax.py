import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX

from detectors.models.sarimax.estimate import estimate
from detectors.models.sarimax.fourier import Fourier
from detectors.models.sarimax.model import Sarimax
from detectors.models.sarimax.orders import Order, constrain, polynomials
from detectors.settings import DAY, HOUR, WEEK
from tests.detectors.fitted import block_of, fitted, fresh_state, rmse

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels")


def arma(steps, ar=(), ma=(), seed=0):
    return lfilter([1, *ma], [1, *-np.array(ar)], np.random.default_rng(seed).normal(size=steps))


def daily(steps):
    return 20 * np.sin(2 * np.pi * np.arange(steps) / 288)


@pytest.mark.parametrize(
    "order",
    [
        Order(0, 1, 0),
        Order(2, 0, 1),
        Order(2, 1, 2),
        Order(3, 1, 0),
        Order(1, 1, 1, 2, 1, 1, 12),
        Order(0, 0, 1, 1, 0, 2, 4),
    ],
    ids=str,
)
def test_forecasts_match_statsmodels_through_gaps_and_skipped_steps(order):
    random = np.random.default_rng(1)
    model = Sarimax(300, [order, Order(4, 1, 4)], daily=2, weekly=1, exact=False)
    values = 100 + daily(1500) + np.array([arma(1500, [0.8], seed=seed) for seed in range(3)])
    values[random.random(values.shape) < 0.05] = np.nan
    values[:, 1000:1003] = values[1, 1200:1230] = np.nan
    parameters = [constrain(random.uniform(-0.6, 0.6, sum(order.terms)), order) for _ in values]
    state = fresh_state(model, 3)
    rows = state["model"]
    rows["intercept"], rows["weights"] = 100, random.normal(size=(3, 6))
    for row, own in zip(rows, parameters, strict=True):
        row["ar"], row["ma"] = polynomials(own, order, len(row["ar"]))

    ours = np.full_like(values, np.nan)
    for start, end in [(0, 1000), *((step, step + 1) for step in range(1003, 1100)), (1100, 1500)]:
        ours[:, start:end] = model.predict(state, block_of(values[:, start:end], start))

    regressors = Fourier(300, 2, 1).at(block_of(values).clock).T
    for row, own in enumerate(parameters):
        reference = SARIMAX(values[row] - 100, regressors, order[:3], order[3:])
        theirs = reference.filter([*rows["weights"][row], *own, 1])
        # The two start differently, and ours withholds a forecast that is too uncertain to judge by.
        compared = np.flatnonzero(theirs.filter_results.forecasts_error_cov[0, 0] < 8.9)
        compared = np.setdiff1d(compared[compared > 600], [1000, 1001, 1002])
        assert len(compared) > 800
        np.testing.assert_allclose(ours[row, compared], 100 + theirs.fittedvalues[compared], rtol=0, atol=1e-6)


def test_any_free_parameters_are_stationary_and_invertible():
    order = Order(3, 0, 3, 2, 0, 2, 4)
    for free in np.random.default_rng(0).normal(0, 2, (200, 10)):
        ar, ma = polynomials(constrain(free, order), order, order.state_size)
        assert abs(np.roots([1, *-ar])).max() < 1
        assert abs(np.roots(ma)).max() < 1


@pytest.mark.parametrize(
    ("values", "order", "parameters"),
    [
        (arma(3000, ar=[0.5, -0.4]).cumsum(), Order(2, 1, 0), [0.5, -0.4]),
        (arma(3000, ma=[-0.6]).cumsum(), Order(0, 1, 1), [-0.6]),
        (arma(3000, ar=[0] * 11 + [0.7]), Order(0, 0, 0, 1, 0, 0, 12), [0.7]),
    ],
)
def test_the_search_finds_the_order_and_its_parameters(values, order, parameters):
    others = [
        Order(0, 1, 0),
        Order(1, 1, 0),
        Order(0, 1, 1),
        Order(2, 1, 0),
        Order(1, 0, 0),
        Order(0, 0, 0, 0, 0, 1, 12),
    ]
    found = estimate(values, np.empty((0, len(values))), [0], [*others, order])
    assert found.order == order
    assert found.parameters == pytest.approx(parameters, abs=0.04)


@pytest.mark.parametrize("noise", [arma(1200), arma(1200, [0.9], [0.4]), arma(1200, [0.3], [-0.7]).cumsum()])
def test_held_out_error_is_within_3_percent_of_full_maximum_likelihood(noise):
    values = 50 + daily(1200) + noise
    model, state, _ = fitted("sarimax", values, daily_harmonics=1)
    regressors = Fourier(300, 1, 0).at(block_of(values).clock).T
    reference = SARIMAX(values[:960], regressors[:960], (2, 1, 2)).fit(disp=False).apply(values, regressors)
    ours = model.predict(state, block_of(values))[0]
    assert rmse(ours[960:], values[960:]) < 1.03 * rmse(reference.fittedvalues[960:], values[960:])


def test_the_exact_fit_refines_the_fast_one():
    values = daily(700) + arma(700, [0.6], [0.3]).cumsum()
    options = {"daily_harmonics": 1, "p": 1, "q": 1}
    (_, fast, fast_fit), (_, exact, exact_fit) = (
        fitted("sarimax", values, fit=way, **options) for way in ("fast", "exact")
    )
    assert exact_fit.accepted == 1
    assert 0 < abs(exact["model"]["ar"] - fast["model"]["ar"]).max() < 0.02
    assert exact_fit.validation_loss == pytest.approx(fast_fit.validation_loss, rel=0.03)


def test_regressors_learn_the_day_and_the_week():
    hours = np.arange(2000)
    values = 20 * np.sin(2 * np.pi * hours / 12) + 30 * np.cos(2 * np.pi * hours * 3 / 168) + arma(2000)
    errors = {}
    for harmonics in [(0, 0), (2, 0), (2, 3)]:
        options = {"daily_harmonics": harmonics[0], "weekly_harmonics": harmonics[1], "p": 0, "q": 1}
        model, state, _ = fitted("sarimax", values, HOUR, **options)
        errors[harmonics] = rmse(model.predict(state, block_of(values, step=HOUR))[0, 1600:], values[1600:])
    assert errors[0, 0] > 2 * errors[2, 0] > 4 * errors[2, 3]
    assert errors[2, 3] < 1.1


def test_waves_need_a_short_step_and_a_long_history():
    assert Fourier(300, 8, 7).choices(DAY) == [0]
    assert Fourier(300, 8, 7).choices(WEEK) == [0, 16]
    assert Fourier(300, 8, 7).choices(2 * WEEK) == [0, 16, 28]
    assert Fourier(DAY, 8, 7).choices(100 * DAY) == [0, 6]


def test_a_fit_that_fails_is_counted_and_affects_no_other_series():
    good, scarce = arma(600, [0.5]), np.where(np.arange(600) % 50, np.nan, 1)
    model, state, fit = fitted("sarimax", [1e300 * good, good, scarce, np.full(600, 7.0)])
    assert (fit.accepted, fit.failed) == (2, 2)
    assert model.ready(state).tolist() == [False, True, False, True]
    assert state["model"][1] == fitted("sarimax", good)[1]["model"][0]
    assert (model.predict(state, block_of(np.full((4, 20), 7)))[3, 5:] == 7).all()


def test_a_model_that_validates_worse_is_not_kept():
    smooth, rough = arma(1000, [0.9]).cumsum(), arma(1000, seed=1)
    model, state, _ = fitted("sarimax", [smooth, smooth])
    before = state["model"].copy()
    fit = model.fit(state, block_of([np.r_[rough[:800], smooth[:200]], rough]))
    assert (fit.accepted, fit.rejected) == (1, 1)
    assert (state["model"] == before).tolist() == [True, False]
