"""How much of the machine training may use."""

import os
from contextlib import suppress
from pathlib import Path

_MOST_THREADS = 4  # the models are too small to gain from more
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # cgroup v2, v1


def training_threads(cpus: int | None = None, cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """One CPU of the limit is left for scoring: a container that exceeds its quota is throttled as a whole."""
    limit = cpus or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
            limit = min(limit, quota // period) if quota > 0 else limit
    return max(1, min(limit - 1, _MOST_THREADS))
