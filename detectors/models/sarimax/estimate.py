"""Fitting one series: regression and ARIMA errors in turn, each by least squares on the filter's innovations."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import leastsq
lazy from statsmodels.tsa.statespace.sarimax import SARIMAX

from detectors.compiled import compiled
from detectors.contract import Floats
from detectors.models.sarimax.kalman import run_filter, start_filter
from detectors.models.sarimax.orders import Order, constrain, polynomials

_TOLERANCE = 3e-4  # of the sum of squares: about one unit of AIC
_LARGEST_START = 2.0  # further out, tanh is too flat to leave
_OFFSET = 10.0  # MINPACK sizes its steps by the parameters, so they must not start at zero
_RIDGE = 1e-6  # for series that exist only at some hours, where the waves cannot be told apart
_TINY = 1e-30  # a perfect fit still has an AIC


@dataclass(frozen=True)
class Estimate:
    order: Order
    parameters: Floats
    intercept: float
    weights: Floats  # of the first so many regressors


def estimate(values: Floats, regressors: Floats, choices: Sequence[int], orders: Sequence[Order]) -> Estimate:
    """The order, and the number of regressors among `choices`, with the lowest AIC."""
    seen = np.isfinite(values)
    centre, scale = np.median(values[seen]), np.std(values[seen]) or 1.0
    values = (values - centre) / scale
    # The same first values only start the filter in every candidate, so that their AICs compare.
    skipped = max(order.state_size for order in orders)
    weights = np.zeros(0)
    if choices[-1]:
        regressors = regressors[: choices[-1]]
        plain = _least_squares(regressors[:, seen], values[seen] - values[seen].mean())
        pilot = max(orders, key=lambda order: (min(order.p, 1) + min(order.q, 1), -sum(order.terms)))
        parameters = constrain(_optimise(values - plain @ regressors, pilot, {}, skipped)[1], pilot)
        columns = np.where(seen, np.vstack([values, regressors]), np.nan)
        target, *rest = (_innovations(parameters, pilot, pilot.state_size, column, skipped) for column in columns)
        whitened = np.array(rest)
        weights = min(
            (_least_squares(whitened[:count], target) for count in choices),
            key=lambda weights: _aic(target - weights @ whitened[: len(weights)], len(weights)),
        )
    errors = values - weights @ regressors[: len(weights)]
    level = errors[seen].mean()
    fitted: dict[Order, tuple[float, Floats]] = {}
    for order in sorted(orders, key=lambda order: sum(order.terms)):
        fitted[order] = _optimise(errors - level, order, fitted, skipped)
    best = min(fitted, key=lambda order: fitted[order][0])
    return Estimate(best, constrain(fitted[best][1], best), centre + scale * level, scale * weights)


def refine_exactly(start: Estimate, values: Floats, regressors: Floats) -> Estimate:
    """Full maximum likelihood by statsmodels, for the order and regressors that were chosen."""
    count, scale = len(start.weights), np.nanstd(values)
    if not scale or not count + len(start.parameters):
        return start
    model = SARIMAX(
        (values - start.intercept) / scale,
        regressors[:count].T if count else None,
        order=start.order[:3],
        seasonal_order=start.order[3:],
        concentrate_scale=True,
    )
    with warnings.catch_warnings(action="ignore"):  # validation judges a fit that has not converged
        found = model.fit(np.concatenate([start.weights / scale, start.parameters]), disp=False, return_params=True)
    return replace(start, weights=scale * found[:count], parameters=found[count:])


def _optimise(
    errors: Floats, order: Order, fitted: dict[Order, tuple[float, Floats]], skipped: int
) -> tuple[float, Floats]:
    """An order's AIC and free parameters, starting from the best model that it contains."""

    def innovations(shifted: Floats) -> Floats:
        return _innovations(constrain(shifted - _OFFSET, order), order, order.state_size, errors, skipped)

    free = np.zeros(sum(order.terms))
    nested = [
        other
        for other in fitted
        if (other.d, other.seasonal_d) == (order.d, order.seasonal_d)
        and all(map(int.__le__, other.terms, order.terms, strict=True))
    ]
    if nested:
        inner = min(nested, key=lambda other: fitted[other][0])
        shared = [term < kept for count, kept in zip(order.terms, inner.terms, strict=True) for term in range(count)]
        free[shared] = fitted[inner][1].clip(-_LARGEST_START, _LARGEST_START)
    if len(free):
        found, *_ = leastsq(
            innovations,
            free + _OFFSET,
            full_output=True,  # without it, reaching maxfev is a warning
            ftol=_TOLERANCE,
            epsfcn=1e-10,
            factor=0.1,
            diag=np.ones(len(free)),
            maxfev=12 * (len(free) + 1),
        )
        free = found - _OFFSET
    return _aic(innovations(free + _OFFSET), len(free)), free


def _aic(innovations: Floats, parameters: int) -> float:
    return float(len(innovations) * np.log(innovations @ innovations / len(innovations) + _TINY) + 2 * parameters)


def _least_squares(regressors: Floats, target: Floats) -> Floats:
    products = regressors @ regressors.T + _RIDGE * np.eye(len(regressors))
    return np.linalg.solve(products, regressors @ target).astype(np.float64)


@compiled
def _innovations(parameters: Floats, order: Order, size: int, values: Floats, skipped: int) -> Floats:
    """Scaled so that the least sum of their squares is the highest likelihood (Ansley, 1979)."""
    ar, ma = polynomials(parameters, order, size)
    mean, covariance = np.empty(size + 1), np.empty((size + 2, size + 1))
    expected, variances = np.empty(len(values)), np.empty(len(values))
    start_filter(mean, covariance)
    run_filter(ar, ma, mean, covariance, values, expected, variances)
    innovations, count, logs = np.empty(len(values)), -skipped, 0.0
    for t in range(len(values)):
        if not np.isnan(values[t]):
            if count >= 0:
                innovations[count] = values[t] - expected[t]
                if variances[t] > 1 + 1e-9:
                    innovations[count] /= np.sqrt(variances[t])
                    logs += np.log(variances[t])
            count += 1
    return innovations[:count] * math.exp(logs / count / 2)
