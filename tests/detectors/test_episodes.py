import numpy as np
import pytest

from detectors.contract import Kind
from detectors.episodes import EpisodeTracker
from detectors.settings import Settings
from tests.detectors.fitted import MONDAY, fresh_state

KINDS = {"^": Kind.SPIKE, "v": Kind.DIP, "U": Kind.SHIFT_UP, "D": Kind.SHIFT_DOWN, "N": Kind.NOISY, "F": Kind.FLAT}
SIGNS = {Kind.NONE: "."} | {kind: sign for sign, kind in KINDS.items()}


def track(steps, block=100, **settings):
    """A step is a kind's sign, `.` for calm, `?` for no score, or `_` for one that was skipped. Each is 5 minutes."""
    tracker = EpisodeTracker(Settings(300, **settings))
    state, signs = fresh_state(tracker, 1), steps.replace("_", "")
    times = MONDAY + 300 * np.flatnonzero([sign != "_" for sign in steps])
    score = np.array([[{".": 0.5, "?": np.nan}.get(sign, 2.0 + number) for number, sign in enumerate(signs)]])
    kind = np.array([[KINDS.get(sign, 0) for sign in signs]], np.int8)
    cuts = [slice(start, start + block) for start in range(0, len(times), block)]
    parts = [tracker.run(state, times[cut], score[:, cut], kind[:, cut]) for cut in cuts]
    kinds = "".join(SIGNS[kind] for part in parts for kind in part.kind[0])
    return kinds, [(start - MONDAY) // 300 for part in parts for start in part.start[0] if start], state["episode"][0]


@pytest.mark.parametrize("block", [1, 100])
@pytest.mark.parametrize(
    ("steps", "settings", "kinds", "starts"),
    [
        (".^...", {}, ".^^..", [1, 1]),
        (".^.^..", {}, ".^^^^.", [1] * 4),
        ("^..v", {}, "^^.v", [0, 0, 3]),
        ("^^.^", {"close_after": 0}, "^^.^", [0, 0, 3]),
        ("^???", {}, "^^..", [0, 0]),
        ("^____v", {}, "^v", [0, 5]),
        ("^^.^^^..", {"open_after": 600}, ".....^^.", [3, 3]),
        ("^?^", {"open_after": 600}, "..^", [0]),
        ("^^^^", {"open_after": 600, "close_after": 0}, "..^U", [0, 0]),
        ("^^^^^", {}, "^^^UU", [0] * 5),
        ("vvvvF", {}, "vvvDD", [0] * 5),
        ("^v^v^N^", {}, "^^^^^NN", [0] * 7),
        ("^vvvv", {}, "^^^^D", [0] * 5),
    ],
)
def test_episodes(steps, settings, kinds, starts, block):
    assert track(steps, block, **settings)[:2] == (kinds, starts)


def test_state_holds_the_open_episode():
    episode = track("^...vv.")[2]
    assert (episode["start"], episode["kind"], episode["peak"]) == (MONDAY + 4 * 300, Kind.DIP, 7)
