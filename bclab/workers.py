"""Where the parallel loops run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from joblib import ParallelBackendBase, parallel_config

from bclab._util.checks import check_parameter
from bclab._util.errors import InputError

PATIENCE = 20  # seconds to wait for a scheduler, and then for its first worker


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run all that bclab does inside the block on `jobs` processes, or on a Dask cluster.

    Parameters
    ----------
    jobs : int, optional
        -1 for all cores. By default, whatever `joblib.parallel_config` says already.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers see the images at the same paths.

    Examples
    --------
    >>> from joblib import effective_n_jobs
    >>> with workers(3):
    ...     effective_n_jobs(None)
    3
    """
    if jobs not in (None, -1):
        check_parameter("jobs (or -1 for all cores)", jobs, range(1, 1025))
    if scheduler is None:
        with parallel_config() if jobs is None else parallel_config(n_jobs=jobs):
            yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]".') from error
    try:
        client = Client(scheduler, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(f"No workers: start some with `dask worker {scheduler}`.") from error
        try:
            with parallel_config(_Cluster(client), n_jobs=-1):
                yield
        except (KilledWorker, CancelledError) as error:
            raise OSError(
                "The scheduler was lost, or one task killed several workers. Mend the cluster "
                "and run the same command to go on from here."
            ) from error


class _Cluster(ParallelBackendBase):
    """Sends each task whole, so that the scheduler can give it to another worker.

    joblib's own Dask backend scatters arrays, which die with the worker that holds them, and it
    spreads a forest's trees over the cluster from inside each fit.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        # joblib takes 1 to mean "in this process".
        return 1 if n_jobs == 1 else max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        return future.result()
