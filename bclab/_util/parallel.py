"""The one parallel loop."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# joblib takes our bounded cache of filters for a leak, and restarts the worker. No work is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)


def parallel_map(
    work: Callable[[Item], Answer], items: Sequence[Item], label: str = "", jobs: int | None = None
) -> list[Answer]:
    """Parallel map, in order. With a `label`, a terminal shows a progress bar.

    `jobs=None` follows `joblib.parallel_config`, which is how commands pick cores or a cluster.
    """
    # One item stays in this process, where its own loops can use the workers.
    answers = (
        Parallel(n_jobs=jobs, return_as="generator")(delayed(_one_thread)(work, x) for x in items)
        if len(items) > 1
        else (_one_thread(work, x) for x in items)
    )
    disable = None if label else True
    return list(tqdm(answers, label, len(items), leave=False, disable=disable, delay=0.5))


def _one_thread(work: Callable[[Any], Any], item: Any) -> Any:
    # Threaded sums round differently, and results must not depend on the number of workers.
    with _pools().limit(limits=1):
        return work(item)


_pools = cache(ThreadpoolController)
