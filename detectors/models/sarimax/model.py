"""SARIMAX models for all of a signal's series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Arrays, Block, Flags, Floats, Ints, Layout, State
from detectors.models.sarimax.fourier import Fourier
from detectors.models.sarimax.kalman import run_filter, start_filter
from detectors.models.sarimax.orders import Order, polynomials
from detectors.trained.model import FEWEST_SAMPLES, TRAINING_SHARE, Fit
lazy from detectors.models.sarimax.estimate import estimate, refine_exactly

# After a long gap, a forecast whose error is three times the usual one would only raise a false alert.
_LARGEST_VARIANCE = 9.0
_LONGEST_SKIP = 1000  # steps that the filter is run through when a block does not follow the last


class Sarimax:
    shared = False

    def __init__(self, step: int, orders: Sequence[Order], daily: int, weekly: int, exact: bool) -> None:
        self._step, self._orders, self._exact = step, orders, exact
        self._fourier = Fourier(step, daily, weekly)
        self._size = max(order.state_size for order in orders)
        self.identity = repr((orders, daily, weekly, exact))
        self.fewest_samples = max(FEWEST_SAMPLES, 4 * self._size)
        # So that a run takes about a minute.
        self.rows_a_run = max(1, min(2000, (60 if exact else 120_000 // len(orders)) // self._size))

    @property
    def layout(self) -> Layout:
        size = self._size
        polynomial, weights = ("f8", (size,)), ("f8", (self._fourier.size,))
        return {
            "model": np.dtype([("ar", *polynomial), ("ma", *polynomial), ("intercept", "f8"), ("weights", *weights)]),
            "filter": np.dtype([("step", "i8"), ("mean", "f8", size + 1), ("covariance", "f8", (size + 2, size + 1))]),
        }

    def ready(self, state: State) -> Flags:
        return np.asarray(state["model"]["ma"][:, 0] == 1)

    def predict(self, state: State, block: Block) -> Floats:
        expected = np.full_like(block.trusted, np.nan)
        if self.ready(state).any():
            steps, regressors = block.times // self._step, self._fourier.at(block.clock)
            _predict(state["model"], state["filter"], steps, regressors, block.trusted, expected)
        return expected

    def fit(self, state: State, past: Block) -> Fit:
        regressors, models = self._fourier.at(past.clock), state["model"]
        losses, accepted = [], 0
        for row, values in enumerate(past.values):
            try:
                with np.errstate(all="ignore"):
                    candidate, loss, better = self._challenge(models[row : row + 1], past.times, regressors, values)
            except ArithmeticError, ValueError:  # LinAlgError is a ValueError
                continue
            losses.append(loss)
            if better:
                models[row], accepted = candidate[0], accepted + 1
        state["filter"]["step"] = 0
        training, validation = ((loss,) for loss in np.median(losses, axis=0).tolist()) if losses else ((), ())
        return Fit(training, validation, accepted, len(losses) - accepted, len(models) - len(losses))

    def export(self) -> Arrays:
        return {}

    def restore(self, saved: State) -> None:
        """All that is learned is in the rows."""

    def _challenge(
        self, current: NDArray[Any], times: Ints, regressors: Floats, values: Floats
    ) -> tuple[NDArray[Any], tuple[float, float], bool]:
        """A new model for one series, its losses, and whether it validates no worse than the current one."""
        seen = np.flatnonzero(np.isfinite(values))
        if len(seen) < self.fewest_samples // 2:
            raise ValueError("too few samples")
        span, split = slice(seen[0], seen[-1] + 1), seen[int(TRAINING_SHARE * len(seen))] - seen[0]
        steps, regressors, values = times[span] // self._step, regressors[:, span].copy(), values[span]
        candidate = self._estimate(values[:split], regressors[:, :split])
        expected = np.full((2, len(values)), np.nan)
        models, filters = np.concatenate([candidate, current]), np.zeros(2, self.layout["filter"])
        _predict(models, filters, steps, regressors, np.array([values, values]), expected)
        new, old = (expected - values) ** 2 / (np.nanvar(values) or 1)
        training, validation = (part[~np.isnan(part)] for part in (new[:split], new[split:]))
        losses = training.sum() / len(training), validation.sum() / len(validation)
        if not np.isfinite(losses).all():
            raise ValueError("diverged")
        return candidate, losses, np.nansum(new[split:] - old[split:]) <= 0

    def _estimate(self, values: Floats, regressors: Floats) -> NDArray[Any]:
        found = estimate(values, regressors, self._fourier.choices(len(values) * self._step), self._orders)
        if self._exact:
            found = refine_exactly(found, values, regressors)
        model = np.zeros(1, self.layout["model"])
        model["ar"], model["ma"] = polynomials(found.parameters, found.order, self._size)
        model["intercept"], model["weights"][0, : len(found.weights)] = found.intercept, found.weights
        return model


@compiled
def _predict(
    models: NDArray[Any], filters: NDArray[Any], steps: Ints, regressors: Floats, values: Floats, expected: Floats
) -> None:
    regression, errors = np.empty(len(steps)), np.empty(len(steps))
    longest = max(len(steps), _LONGEST_SKIP)
    forecasts, variances, nothing = np.empty(longest), np.empty(longest), np.full(_LONGEST_SKIP, np.nan)
    for row in range(len(models)):
        model, state = models[row], filters[row]
        if model.ma[0] == 0:
            continue
        if state.step == 0 or not np.isfinite(state.mean[0]):
            start_filter(state.mean, state.covariance)
        elif steps[0] > state.step + 1:
            skipped = steps[0] - state.step - 1
            run_filter(model.ar, model.ma, state.mean, state.covariance, nothing[:skipped], forecasts, variances)
        regression[:] = 0
        for term in range(len(regressors)):
            for column in range(len(steps)):
                regression[column] += model.weights[term] * regressors[term, column]
        for column in range(len(steps)):
            errors[column] = values[row, column] - model.intercept - regression[column]
        run_filter(model.ar, model.ma, state.mean, state.covariance, errors, forecasts, variances)
        state.step = steps[-1]
        for column in range(len(steps)):
            if variances[column] <= _LARGEST_VARIANCE and np.isfinite(forecasts[column]):
                expected[row, column] = model.intercept + (regression[column] + forecasts[column])
