"""Time bclab's five kernels beside their peers, and check our output.

    uv run python benchmarks/run.py [--only KERNEL] [--check]

It needs `bclab fetch mias breast-usg`, a C compiler for PyRadiomics, 12 GB of memory and a quiet
machine. The peers are installed once, under bclab's cache folder. A full run writes
benchmarks/results.csv and book/_generated/kernels.{md,svg}.
"""

import argparse
import math
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import joblib
import numpy as np
import pandas as pd
from kernels import implementations, report
from kernels.environments import Workers
from kernels.suite import BENCHMARKS, Peer, batch, inputs

from bclab._util.errors import InputError
from bclab._util.parallel import parallel_map
from bclab.features.radiomics import PAPER

HERE = Path(__file__).resolve().parent
ROUNDS = 7
TURN = 0.02  # seconds of calls in a implementation's turn
ENOUGH = 1.0  # seconds after which a slow implementation sits out, once it has had two turns
BATCH_TARGET = 1.7


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    kernels = sorted({benchmark.kernel for benchmark in BENCHMARKS})
    parser.add_argument("--only", choices=kernels, help="one kernel; print it and write nothing")
    parser.add_argument("--check", action="store_true", help="call each once; time nothing")
    options = parser.parse_args()

    rows = []
    for kernel in dict.fromkeys(benchmark.kernel for benchmark in BENCHMARKS):
        if options.only in (None, kernel):
            benchmarks = [benchmark for benchmark in BENCHMARKS if benchmark.kernel == kernel]
            with Workers() as workers, TemporaryDirectory() as scratch:
                # Input by input, so that a forward transform and its inverse share their filters.
                for label, workload in inputs(benchmarks[0]):
                    for benchmark in benchmarks:
                        rows += compare(
                            benchmark, label, workload, workers, Path(scratch), options.check
                        )
            rows += scale(benchmarks[0], options.check)
    if not (options.check or options.only):
        results = pd.DataFrame(rows)
        results.to_csv(HERE / "results.csv", index=False, float_format="%.4g")
        report.write(results, HERE.parent / "book" / "_generated", ROUNDS)


def compare(benchmark, label, workload, workers, scratch, check):
    """Warm everyone up on one input, check our output, then time them in turns."""
    file, kind, cores = scratch / "workload.npz", workload.image.dtype.name, joblib.cpu_count()
    np.savez(
        file, image=workload.image, **({} if workload.mask is None else {"mask": workload.mask})
    )
    ours = Peer("bclab", benchmark.function, 1, "bclab", threaded=True)
    peers = [peer for peer in benchmark.peers if kind in (peer.types or benchmark.types)]
    asks = {
        (who, threads): partial(workers.ask, who.environment, threads, name=who.function)
        for threads in sorted({1, cores})
        for who in (ours, *peers)
        if threads == 1 or who.threaded
    }
    answers = {key: ask(file=str(file), params=PAPER) for key, ask in asks.items()}
    title = f"{benchmark.title}, {label}, {kind}"
    for (who, _), answer in answers.items():
        if not any(value > 0 for value in answer.values()):
            raise InputError(f"{title}: {who.name} gave a blank result.")
    error = benchmark.error(workload, {who.function: answers[who, 1] for who in (ours, *peers)})
    if not error <= benchmark.tolerance:
        raise InputError(f"{title}: our error is {error:.1e}, over {benchmark.tolerance:g}.")
    if answers[ours, cores] != answers[ours, 1]:
        raise InputError(f"{title}: our result depends on the number of threads.")
    print(f"{title}: error {error:.1e}, beside {', '.join(p.name for p in peers)}", flush=True)
    if check:
        return []

    times = {key: [] for key in asks}
    for _ in range(ROUNDS):
        for key, ask in asks.items():
            if len(times[key]) < 2 or sum(times[key]) < ENOUGH:
                sleep(0.005)  # the last implementation's threads may still be spinning
                times[key].append(ask(seconds=TURN))
    return [
        record(
            {"kernel": benchmark.title, "input": label, "type": kind, "error": error},
            peer.name,
            threads,
            min(times[ours, threads]),
            min(times[peer, threads if peer.threaded else 1]),
            peer.target if threads == 1 else math.nan,
        )
        for threads in sorted({1, cores})
        for peer in peers
    ]


def scale(benchmark, check):
    """Time a batch of about a second on one worker and on two."""

    def per_item(workloads, workers):
        start = perf_counter()
        parallel_map(
            partial(implementations.in_a_batch, benchmark.function),
            workloads,
            benchmark.title,
            workers,
        )
        return (perf_counter() - start) / len(workloads)

    workloads = batch(benchmark)
    per_item(workloads, 1)
    per_item(workloads, 2)
    print(f"{benchmark.title}, a batch on one and two workers", flush=True)
    if check:
        return []
    workloads *= math.ceil(1 / (per_item(workloads, 1) * len(workloads)))
    one, two = np.min([[per_item(workloads, 1), per_item(workloads, 2)] for _ in range(3)], axis=0)
    what = {"kernel": benchmark.title, "input": "batch", "type": "uint8"}
    return [record(what, "one worker", 2, two, one, BATCH_TARGET)]


def record(what, peer, threads, ours, theirs, target):
    """Print one comparison and return its row. Times are in seconds."""
    ratio = theirs / ours
    aim = "" if math.isnan(target) else f", target {target:.3g}{' MISSED' * int(ratio < target)}"
    print(
        f"    {threads} thread(s): {report.milliseconds(ours)} ms, "
        f"{peer} {report.milliseconds(theirs)} ms, ratio {ratio:.3g}{aim}",
        flush=True,
    )
    measured = {"ours": ours, "theirs": theirs, "ratio": ratio, "target": target}
    return what | {"peer": peer, "threads": threads} | measured


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
