"""Kills 100 saving processes at random moments, checks the state after each, and prints how many died in mid-save."""

import itertools
import os
import random
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from exporter.storage import Store


def state(number):
    return {"number": np.array(number), "rows": np.full((200 + number % 7, 500), number)}


def save_until_killed(folder, first, ready):
    store = Store(folder)
    os.write(ready, b".")
    for number in itertools.count(first):
        store.save("signal", state(number))


def main(folder):
    rng, number, interrupted = random.Random(0), 0, 0
    with closing(Store(folder)) as store:
        store.save("signal", state(number))
    for _ in range(100):
        waiting, ready = os.pipe()
        if not (child := os.fork()):
            save_until_killed(folder, number + 1, ready)
        os.close(ready)
        assert os.read(waiting, 1)
        os.close(waiting)
        time.sleep(rng.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        interrupted += any(folder.glob("*.tmp"))
        with closing(Store(folder)) as store:
            loaded = store.load("signal")
        assert loaded["number"] >= number
        number = int(loaded["number"])
        assert np.array_equal(loaded["rows"], state(number)["rows"])
        assert sorted(path.suffix for path in folder.iterdir()) == [".lock", ".state"]
    assert number > 0
    print(interrupted)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
