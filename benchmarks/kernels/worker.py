"""Serve one implementation at a time: a line of JSON in, a line of JSON out."""

import json
import os
import sys
from time import perf_counter

import numpy as np

from kernels import implementations


def main():
    # Whatever a peer prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    calls = {}
    for line in sys.stdin:
        request = json.loads(line)
        key = name, threads = request["name"], request["threads"]
        if "file" in request:
            with np.load(request["file"]) as arrays:
                workload = implementations.Workload(
                    **arrays, threads=threads, params=request["params"]
                )
            calls[key] = getattr(implementations, name)(workload)
            answer = summary(calls[key]())
        else:
            answer = fastest(calls[key], request["seconds"])
        print(json.dumps(answer), file=answers, flush=True)


def summary(output):
    """Named values as they are, and for an array its spread, which shows that work was done."""
    if isinstance(output, dict):
        return {name: float(value) for name, value in output.items()}
    array = output if isinstance(output, np.ndarray) else output[0]
    # nlm-ispc can give a few NaNs at the sharpest edges.
    return {"spread": float(np.nanstd(array))}


def fastest(call, seconds):
    """The shortest of as many calls as fill the time, and at least one."""
    times = []
    while not times or sum(times) < seconds:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    main()
