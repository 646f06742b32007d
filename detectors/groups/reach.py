import numpy as np

from detectors.compiled import compiled

B = 24


def peaks_record(v):
    return np.dtype(
        [
            ("past", "f4", (v, B)),
            ("open", "f4", (v,)),
            ("reach", "f4", (v,)),
            ("blocks", "i4"),
            ("filled", "i4"),
            ("length", "i4"),
        ]
    )


@compiled
def close_step(p, step, ranks):
    p.filled += 1
    p.length = max(p.length, 2)
    if p.filled < p.length:
        return
    full = max(12 * 3600 // step, 16)
    n = p.blocks
    merge = n == B and p.length < full
    for v in range(len(p.open)):
        past = p.past[v]
        if merge:
            for i in range(B // 2):
                past[i] = max(past[2 * i], past[2 * i + 1])
        c = B // 2 + 1 if merge else min(n + 1, B)
        for i in range(c - 1, 0, -1):
            past[i] = past[i - 1]
        past[0] = p.open[v]
        p.open[v] = 0
        s = np.sort(past[:c])
        at = (1 - ranks[v]) * (c - 1)
        k = int(at)
        p.reach[v] = s[k] + (at - k) * (s[min(k + 1, c - 1)] - s[k])
    p.blocks = c
    p.filled = 0
    if merge:
        p.length = min(2 * p.length, full)
