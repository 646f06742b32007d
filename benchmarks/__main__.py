"""Runs the speed benchmarks: all of them, or those named."""

import argparse
import os
from importlib import import_module

from benchmarks.harness import show

NAMES = (
    "startup",
    "first_scores",
    "live",
    "signals",
    "warmup",
    "scrapes",
    "backtest",
    "models",
    "groups",
    "outlook",
    "incidents",
    "explain",
    "page",
    "neighbour",
    "presets",
    "idle",
    "system",
    "large",
)

# Figures are for one core. Idle threads of the numerical libraries spin, and would count as CPU time.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is named {min(unknown)}")
for name in names:
    print(f"{name}:", flush=True)
    show(import_module(f"benchmarks.{name}").measure())
