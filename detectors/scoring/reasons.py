"""Names the kind of a step's anomaly, and its evidence. The score depends on neither."""

from detectors.compiled import Record, inlined
from detectors.contract import Kind, Measure
from detectors.features.extremes import record_days
from detectors.features.residuals import BURST, DRIFT, ERROR, EXCURSION, RESIDUALS, ROUGHNESS, UP
from detectors.features.yardsticks import MEAN, THIRD

_FLAPPING = 1.3  # times the everyday maximum of the roughness


@inlined
def explain(reason: Record, series: Record, outlook: Record, seen: Record, sizes: Record, outside: bool) -> int:
    """Fill in the reason, and give the kind. Both come from the residual that is furthest past its everyday maximum."""
    known, own, floor = series.yardsticks.sizes, RESIDUALS * seen.side, outlook.floor
    reason.record_days = record_days(series.extremes, seen.side, outlook.time, seen.value) * (1 - 2 * seen.side)
    if sizes[ROUGHNESS] > max(_FLAPPING * known[THIRD, ROUGHNESS] + floor, sizes[own + BURST] * outlook.shape):
        _note(reason, Measure.ROUGHNESS.value, sizes[ROUGHNESS], known[MEAN, ROUGHNESS], outlook.tiny)
        return Kind.NOISY.value
    error = sizes[own + ERROR] / (known[THIRD, own + ERROR] + floor)
    burst = sizes[own + BURST] / (known[THIRD, own + BURST] + floor)
    drift = sizes[own + DRIFT] / (known[THIRD, own + DRIFT] + floor)
    if outside or error >= max(burst, drift):
        _note(reason, Measure.ERROR.value, abs(seen.value - outlook.expected), outlook.noise, outlook.tiny)
    else:
        swing = known[MEAN, EXCURSION] + known[MEAN, RESIDUALS + EXCURSION]
        _note(reason, Measure.DEPARTURE.value, abs(seen.value - outlook.usual), swing, outlook.tiny)
        if drift > burst:
            return Kind.SHIFT_UP.value if seen.side == UP else Kind.SHIFT_DOWN.value
    return Kind.SPIKE.value if seen.side == UP else Kind.DIP.value


@inlined
def _note(reason: Record, measure: int, size: float, usual: float, tiny: float) -> None:
    reason.measure, reason.multiple = measure, size / (usual * (usual > tiny))
