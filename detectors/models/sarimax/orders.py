"""ARIMA orders, and the polynomials that their parameters stand for."""

from typing import NamedTuple

import numpy as np

from detectors.compiled import compiled
from detectors.contract import Floats

# A moving average this far from the unit circle still follows a level that drifts.
_LARGEST_PARTIAL = 0.99


class Order(NamedTuple):
    p: int
    d: int
    q: int
    seasonal_p: int = 0
    seasonal_d: int = 0
    seasonal_q: int = 0
    season: int = 0  # steps

    @property
    def terms(self) -> tuple[int, int, int, int]:
        """How many parameters each factor has, in the order in which statsmodels lists them."""
        return self.p, self.q, self.seasonal_p, self.seasonal_q

    @property
    def state_size(self) -> int:
        ar = self.p + self.d + self.season * (self.seasonal_p + self.seasonal_d)
        return max(ar, self.q + self.season * self.seasonal_q + 1)


@compiled
def constrain(free: Floats, order: Order) -> Floats:
    """Stationary and invertible parameters from any numbers, read as partial autocorrelations (Monahan, 1984)."""
    parameters, start = _LARGEST_PARTIAL * np.tanh(free), 0
    for count, sign in ((order.p, -1), (order.q, 1), (order.seasonal_p, -1), (order.seasonal_q, 1)):
        for last in range(start + 1, start + count):
            earlier = parameters[start:last].copy()
            for i in range(len(earlier)):
                parameters[start + i] += sign * parameters[last] * earlier[-1 - i]
        start += count
    return parameters


@compiled
def polynomials(parameters: Floats, order: Order, size: int) -> tuple[Floats, Floats]:
    """`ar` and `ma` for the filter."""
    ar, ma = np.zeros(size + 1), np.zeros(size)
    ar[0] = ma[0] = 1
    start = 0
    for p, d, q, lag in (
        (order.p, order.d, order.q, 1),
        (order.seasonal_p, order.seasonal_d, order.seasonal_q, order.season),
    ):
        _multiply(ar, -parameters[start : start + p], lag)
        for _ in range(d):
            _multiply(ar, -np.ones(1), lag)
        _multiply(ma, parameters[start + p : start + p + q], lag)
        start += p + q
    return -ar[1:], ma


@compiled
def _multiply(polynomial: Floats, factor: Floats, lag: int) -> None:
    """By 1 + factor[0] B^lag + factor[1] B^(2 lag) + ..., in place."""
    for power in range(len(polynomial) - 1, 0, -1):
        for term in range(len(factor)):
            if (term + 1) * lag <= power:
                polynomial[power] += factor[term] * polynomial[power - (term + 1) * lag]
