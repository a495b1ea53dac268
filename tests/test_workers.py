"""Cores and a real Dask scheduler, with two worker processes on loopback."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from drawn import class_folders

import bclab
from bclab import cli
from bclab._util.parallel import parallel_map
from bclab.workers import workers

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")  # comes with it
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",  # Dask serves its health pages even with no dashboard
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as running:
        yield running


def meeting(folder):
    def meet(_):
        """Return only once two processes have come."""
        Path(folder, str(os.getpid())).touch()
        for _ in range(3000):
            if len(list(Path(folder).iterdir())) > 1:
                break
            time.sleep(0.01)
        return os.getpid()

    return meet


def test_loops_fan_out_over_the_workers_in_order(cluster, tmp_path):
    with workers(scheduler=cluster.scheduler_address):
        assert len(set(parallel_map(meeting(tmp_path), range(4), "")) - {os.getpid()}) == 2
        assert parallel_map(abs, range(-20, 0), "") == list(range(20, 0, -1))
        assert parallel_map(lambda _: os.getpid(), [0], "", jobs=1) == [os.getpid()]
        with pytest.raises(ValueError, match="invalid literal"):
            parallel_map(int, ["1", "x"], "")


def test_commands_use_all_cores_by_default(tmp_path):
    assert cli.parser().parse_args(["study", "wdbc", "-o", "out"]).jobs == -1
    with workers(2):
        assert len(set(parallel_map(meeting(tmp_path), range(4), "")) - {os.getpid()}) == 2


def test_the_numbers_are_the_same_when_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    source = class_folders(tmp_path / "scans", each=8, start=1000)
    monkeypatch.setattr("bclab.studies.run.audit_shortcuts", lambda *_: None)

    def scores(name, **where):
        monkeypatch.setenv("BCLAB_CACHE", str(tmp_path / name))  # so that no fit is shared
        done = bclab.study(source, method="lcp", folds=3, repeats=1, **where)
        return pd.concat([done.result.predictions(), done.features], axis=1)

    alone = scores("alone", jobs=1)
    with distributed.Client(cluster, set_as_default=False) as client, ThreadPoolExecutor() as pool:
        pids = client.run(os.getpid)
        spread = pool.submit(scores, "spread", scheduler=cluster.scheduler_address)
        # Each worker is busy for as long as it takes to import bclab, at the least.
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not spread.done(), spread.result()
            time.sleep(0.005)
        psutil.Process(pids[busy[0]]).kill()
        pd.testing.assert_frame_equal(spread.result(timeout=200), alone, check_exact=True)
        assert pids[busy[0]] not in client.run(os.getpid).values()


def test_a_scheduler_without_workers_gets_a_message(monkeypatch):
    monkeypatch.setattr("bclab.workers.PATIENCE", 1)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty,
        pytest.raises(bclab.InputError, match="No workers"),
    ):
        bclab.feature_table("infogain", "wdbc", scheduler=empty.scheduler_address)
