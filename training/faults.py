"""Puts faults into a background, generated or real.

A fault's size is a multiple of the background's reach: the largest change of that length and direction that it makes by
itself. So a fault is always something that the series has not done, however wild it is.
"""

from functools import partial

import numpy as np

from detectors.contract import Floats
from detectors.scoring.scorer import Head
from detectors.settings import DAY, HOUR, LEARNING, MINUTE
from training.backgrounds import draw_background
from training.case import Case, Incident
from training.timeline import Background, Timeline, log_uniform

_LEAST, _CLEAR = 1.5, 2.4  # reaches: a fault that must be found, and one that must stay flagged while it lasts
_ADAPT_AFTER = 6 * HOUR
_BEFORE = 24  # steps that a change is measured from


def _worth(multiple: float) -> float:
    """A clear fault is worse to miss than a marginal one."""
    return min(multiple / _LEAST, 2.0)


class _Injector:
    def __init__(self, case: Case, background: Background, rng: np.random.Generator) -> None:
        self.case, self.background, self.rng = case, background, rng
        self.spread = partial(log_uniform, rng)
        self._noise = np.nan_to_num((background.values - background.mean) / background.scale)

    def steps(self, seconds: float, fewest: int = 1) -> int:
        return max(int(seconds // self.case.step), fewest)

    def multiple(self) -> float:
        """Most faults are near the least, where there is something to learn."""
        return _LEAST * float(np.exp(self.rng.exponential(0.7)))

    def reach(self, at: int, length: int, sign: int, before: int = _BEFORE) -> float:
        sums = np.r_[0, np.cumsum(self._noise)]
        starts = np.arange(before, len(sums) - length)
        changes = (sums[starts + length] - sums[starts]) / length - (sums[starts] - sums[starts - before]) / before
        reach = max((sign * changes).max(initial=0), 3.6 * changes.std() if len(changes) else np.inf)
        return float((reach or 0.3) * self.background.scale[at : at + length].max())

    def add(
        self, at: int, change: Floats, found_within: int, head: Head = Head.SUDDEN, worth: float = 1, aftermath: int = 1
    ) -> None:
        case = self.case
        case.values[at : at + len(change)] += change[: len(case.values) - at]
        case.quiet[at : at + len(change) + aftermath] = False
        if found_within:
            case.incidents.append(Incident(slice(at, at + found_within), head, worth))

    def hold(self, at: int, length: int, head: Head = Head.SUDDEN) -> None:
        for step in self.rng.integers(at + 1, at + min(length, self.steps(_ADAPT_AFTER, 3)), 3):
            self.case.incidents.append(Incident(slice(step, step + 1), head, 0.4))

    def ramp(self, length: int) -> Floats:
        """From 0 to 1 and back, over a few steps as a rate shows it, or at once."""
        window = max(self.background.window, int(self.rng.choice([1, 1, 1, 3])))
        return np.convolve(np.ones(length), np.ones(window) / window)

    def spike(self, at: int, sign: int) -> None:
        length, multiple = int(self.rng.choice([1, 1, 1, 2, 3])), self.multiple()
        self.add(at, np.full(length, sign * multiple * self.reach(at, 1, sign)), length, worth=_worth(multiple))

    def shift(self, at: int, sign: int) -> None:
        """It may have happened before."""
        length, multiple = self.steps(self.spread(20 * MINUTE, 5 * HOUR), 5), self.multiple()
        change = sign * multiple * self.reach(at, 1, sign) * self.ramp(length)
        self.add_lasting(at, change, length, multiple)
        for _ in range(self.rng.integers(1, 4) * (self.rng.random() < 0.35 and multiple > _CLEAR)):
            earlier = at - self.steps(DAY * self.rng.choice([1, 3, 5, *self.rng.uniform(0.3, 9, 3)]))
            if earlier > LEARNING and self.case.quiet[earlier : earlier + len(change)].all():
                self.add(earlier, change, 0)

    def add_lasting(self, at: int, change: Floats, length: int, multiple: float) -> None:
        ramp = len(change) - length + 1
        self.add(at, change, min(ramp + 2, len(change)), Head.STEEP if ramp > 1 else Head.SUDDEN, _worth(multiple))
        if multiple > _CLEAR and length > ramp + 2:
            self.hold(at + ramp, length - ramp)

    def small_shift(self, at: int, sign: int) -> None:
        length, multiple = self.steps(self.spread(HOUR, 5 * HOUR), 20), 1.2 * self.multiple()
        change = np.full(length, sign * multiple * self.reach(at, 10, sign, 100))
        self.add(at, change, 12, Head.SLOW, _worth(multiple), 3)

    def outage(self, at: int, sign: int) -> None:
        """Part of the traffic is lost, or all of it."""
        length = self.steps(self.spread(10 * MINUTE, 5 * HOUR), 3)
        lost = self.rng.choice([1, *self.rng.uniform(0.2, 0.8, 3)])
        multiple = lost * self.background.mean[at : at + length].min() / self.reach(at, 1, -1)
        if multiple > 1.3 and self.background.values[at - 1] > 0:
            share = lost * self.ramp(length)[: len(self._noise) - at]
            self.add_lasting(
                at, -share * np.nan_to_num(self.case.values[at : at + len(share)]), min(length, len(share)), multiple
            )

    def wrong_time(self, at: int, sign: int) -> None:
        """The load of another time of day or of the week."""
        length, mean = self.steps(self.spread(30 * MINUTE, 4 * HOUR)), self.background.mean
        here = mean[at : at + length]
        change = max(np.quantile(mean, [0.1, 0.9])[:, None] - here, key=lambda change: abs(change[0]))
        if at * self.case.step > 9 * DAY and abs(change).min() > _CLEAR * self.reach(at, 1, int(np.sign(change[0]))):
            self.add(at, change, min(length, 2), Head.UNTIMELY, 2)
            if length > 1:
                self.hold(at, length, Head.UNTIMELY)

    def no_rise(self, at: int, sign: int) -> None:
        """The day's load, or a part of it, never comes. The value makes no move that would show it."""
        mean, day = self.background.mean, self.steps(DAY, 3)
        at += int(mean[at : at + day].argmin())
        change = np.minimum(mean[at] - mean[at : at + day], 0) * self.rng.choice([1, 1, self.rng.uniform(0.5, 1)])
        if at * self.case.step > 9 * DAY and len(change) == day and self.case.quiet[at : at + day].all():
            reach = self.reach(at, 1, -1) / self.background.scale[at] * self.background.scale[at : at + day]
            clear = np.flatnonzero(-change > _CLEAR * reach)
            if len(clear) > max(day / 6, 1):
                self.add(at, change, 0, aftermath=day)
                steps = slice(at + clear[0], at + clear[0] + self.steps(30 * MINUTE, 2) + 1)
                self.case.incidents.append(Incident(steps, Head.UNTIMELY, 3))
                self.hold(steps.start, max(min(len(clear), self.steps(2 * HOUR)), 2), Head.UNTIMELY)

    def swell(self, at: int, sign: int) -> None:
        length = self.steps(self.spread(HOUR, 6 * HOUR), 8)
        height = sign * 1.5 * self.multiple() * self.reach(at, max(length // 6, 1), sign, 4 * length)
        self.add(at, height * np.sin(np.linspace(0, np.pi, length)) ** 2, length // 2 + 1, Head.SLOW, 2, 3)

    def flapping(self, at: int, sign: int) -> None:
        length = self.steps(self.spread(HOUR, 4 * HOUR), 16)
        size = 0.6 * self.multiple() * max(self.reach(at, 1, 1), self.reach(at, 1, -1))
        self.add(at, self.rng.normal(0, size, length), 12, Head.FLAPPING, 2, 2)

    def leak(self, at: int, sign: int) -> None:
        """It never ends, so nothing after it is judged."""
        found_within = self.steps(self.spread(3 * HOUR, 1.5 * DAY), 12)
        if 4 * found_within < at < len(self._noise) - found_within:
            height = sign * 1.5 * self.multiple() * self.reach(at, found_within // 6, sign, 3 * found_within)
            self.add(at, height * np.arange(len(self._noise) - at) / found_within, found_within, Head.LEAK, 3)

    def new_normal(self, at: int, sign: int) -> None:
        """Another level, more noise or more traffic, for good."""
        rest, values = len(self._noise) - at, self.case.values
        size = self.multiple() * self.reach(at, 1, sign)
        settled, quiet = at + self.steps(_ADAPT_AFTER, 3) + self.steps(HOUR, 2), self.case.quiet.copy()
        change, form, mean = np.full(rest, sign * size), self.rng.random(), self.background.mean[at]
        if form < 0.25:
            change += self.rng.normal(0, size / 4, rest)
        elif form < 0.6 and mean > 2 * size:
            change = values[at:] * sign * self.spread(size / mean, 1 if sign > 0 else 0.6)
        self.add(at, change, 3)
        if form < 0.6:
            settled = at + self.steps(DAY, 12)
        self.case.quiet[settled:] = quiet[settled:]
        self.case.stress = self.case.stress * np.where(abs(np.arange(len(quiet)) - settled) < self.steps(DAY), 4, 1)

    def storm(self, at: int, sign: int) -> None:
        """Days of wild values, after which the series must be watched as before."""
        length = self.steps(self.spread(8 * HOUR, 3 * DAY), 10)
        change = sign * self.spread(3, 50) * self.reach(at, 1, sign) * self.rng.random(length) ** 2
        self.add(at, change, 0, aftermath=self.steps(DAY))

    def in_a_quiet_hour(self, at: int, sign: int) -> None:
        """Where the noise differs by time of day: something that would be nothing in a noisier hour."""
        scale = self.background.scale
        calm, wild = np.quantile(scale, [0.35, 0.9])
        at += int(np.argmax(scale[at:] <= calm))
        if wild > 3 * calm and at * self.case.step > 7 * DAY and self.case.quiet[at - 15 : at + 30].sum() == 45:
            length = self.steps(self.spread(15 * MINUTE, 2 * HOUR), 2)
            self.add(at, np.full(length, 2 * self.multiple() * self.reach(at, 1, 1)), 3, Head.QUIET_HOUR, 4)

    def garbage(self, at: int, sign: int) -> None:
        """An absurd value or two, which must not blind the series."""
        at = int(self.rng.choice([at, int(self.rng.integers(0, LEARNING))]))
        size = sign * self.spread(3, 1e5) * self.reach(at, 1, sign)
        self.add(at, size * np.array([[1], [1, 1, 1], [1, -1]][self.rng.integers(3)]), 0)


_FAULTS = {
    _Injector.spike: 5,
    _Injector.shift: 5,
    _Injector.small_shift: 2,
    _Injector.outage: 5,
    _Injector.wrong_time: 6,
    _Injector.no_rise: 5,
    _Injector.storm: 1,
    _Injector.in_a_quiet_hour: 7,
    _Injector.swell: 2,
    _Injector.flapping: 2.5,
    _Injector.leak: 3,
    _Injector.new_normal: 1,
    _Injector.garbage: 1.5,
}


def inject(case: Case, background: Background, rng: np.random.Generator, count: int) -> None:
    injector, shares = _Injector(case, background, rng), np.array(list(_FAULTS.values()))
    for at in np.sort(rng.integers(LEARNING + 20, len(case.values) - 30, count)).tolist():
        fault = list(_FAULTS)[rng.choice(len(shares), p=shares / shares.sum())]
        if background.window > 1 and fault is _Injector.spike and rng.random() < 0.7:
            fault = _Injector.shift  # a window leaves few spikes
        slow = fault in (_Injector.small_shift, _Injector.swell, _Injector.leak)
        if slow and at * case.step < DAY + HOUR:  # on its first day, this could be the daily cycle
            continue
        if case.quiet[at - 15 : at + 30].all() and np.isfinite(case.values[at : at + 2]).all():
            fault(injector, at, int(rng.choice([1, 1, -1])))


def trouble(case: Case, background: Background, rng: np.random.Generator) -> None:
    """Many brief incidents of very different sizes, as a troubled service has. Most are no record."""
    injector = _Injector(case, background, rng)
    count = int(min(len(case.values) * case.step / DAY * injector.spread(0.2, 0.8), len(case.values) / 150))
    sign = int(rng.choice([1, 1, 1, -1]))
    reach = injector.reach(0, 1, sign) / background.scale[0]
    for at in rng.integers(LEARNING, len(case.values) - 30, count).tolist():
        if case.quiet[at - 15 : at + 30].all():
            size = sign * reach * background.scale[at] * 1.8 * np.exp(rng.exponential(1))
            injector.add(
                at, size * np.exp(-np.arange(rng.geometric(0.25)) / injector.spread(2, 30)), 2, Head.RECURRING, 0.3
            )


def generate(seed: int, number: int) -> Case:
    line = Timeline(np.random.default_rng([seed, number]))
    family, background, runs = draw_background(line)
    case = Case("generated", f"{family} {number}", line.step, line.times, background.values.copy(), ~background.novel)
    case.stress = background.stress
    if runs:
        run = runs[line.rng.integers(len(runs))]
        case.values[run] -= background.mean[run] - background.mean[run.start - 1]
        case.quiet[run.start - 2 : run.stop + 3] = False
        case.incidents.append(Incident(slice(run.start - 1, min(run.stop, run.start + 30) + 1), Head.ABSENT, 8))
    if line.chance(0.15):
        case.values[line.rng.random(line.size) < line.spread(0.005, 0.2)] = np.nan
        start = line.rng.integers(line.size)
        case.values[start : start + int(line.spread(5, 200))] = np.nan
    if line.chance(0.25) and not family.endswith(("job", "plain", "sawtooth")) and np.ptp(background.values) > 0:
        trouble(case, background, line.rng)
    if family == "logs" and line.chance(0.7):  # what goes wrong with a disk is that it fills
        _Injector(case, background, line.rng).leak(int(line.size * line.rng.uniform(0.6, 0.95)), 1)
    inject(case, background, line.rng, int(line.rng.integers(0, 8)))
    return case
