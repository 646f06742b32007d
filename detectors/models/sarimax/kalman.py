"""The Kalman filter of an ARIMA process in Harvey's form, for both fitting and predicting.

`ar` and `ma` are the expanded polynomials, differences included, padded to one length r:
y[t] = ar[0] y[t-1] + ... + ma[0] e[t] + ma[1] e[t-1] + ..., where ma[0] is 1. Variances are in units of e's.
`mean` has r + 1 entries and `covariance` r + 2 rows of r + 1: a border of zeros, then a row to work in.
"""

import numpy as np

from detectors.compiled import compiled
from detectors.contract import Floats

_DIFFUSE = 1e6
_CONVERGED = 1e-10


@compiled
def start_filter(mean: Floats, covariance: Floats) -> None:
    mean[:], covariance[:] = 0, 0
    for i in range(len(mean) - 1):
        covariance[i, i] = _DIFFUSE


@compiled
def run_filter(
    ar: Floats, ma: Floats, mean: Floats, covariance: Floats, values: Floats, expected: Floats, variances: Floats
) -> None:
    """Write each value's forecast and that forecast's variance. NaN is a missing value."""
    size, work = len(ar), len(ar) + 1
    # Once the state is known but for the next shock, the covariance stands still until a value is missing.
    unknown = 0.0
    for i in range(size):
        unknown += covariance[i, i] - ma[i] * ma[i]
    for t in range(len(values)):
        value, forecast, variance = values[t], mean[0], covariance[0, 0]
        expected[t], variances[t] = forecast, variance
        missing = np.isnan(value)
        known = forecast if missing else value
        surprise = (known - forecast) * (1 / variance)
        for i in range(size):
            mean[i] = ar[i] * known + mean[i + 1] + covariance[0, i + 1] * surprise
        if not missing and unknown < _CONVERGED:
            continue
        for i in range(size):
            covariance[work, i] = covariance[0, i + 1]
        unknown = 0.0
        for i in range(size):
            shock, link = ma[i], covariance[work, i]
            by_ar, by_link = (ar[i] * variance + link, ar[i]) if missing else (0.0, -link / variance)
            for j in range(size):
                change = shock * ma[j] + by_ar * ar[j] + by_link * covariance[work, j]
                covariance[i, j] = covariance[i + 1, j + 1] + change
            unknown += covariance[i, i] - shock * shock
