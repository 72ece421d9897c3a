"""A Dask cluster with worker processes is only another executor."""

import json
import os
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import cellmig
from cellmig.batches import run_batches

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.mark.parametrize(
    "command",
    [
        f"scratch fit {DATA / 'scratch.csv'} --select group=treated --spacing 24 --model B --simulations 1500",
        "scratch design --rows 10 --replicates 2 --times 1 --model B --no-proliferation",
        f"spheroid fit {DATA / 'spheroids.csv'} --select spheroid=C1,T1 --laws gompertz,constant",
    ],
    ids=["scratch fit", "scratch design", "spheroid fit"],
)
def test_a_cluster_gives_the_result_of_threads(client, cli, command):
    arguments = [*command.split(), "--seed", 1, "--json"]
    done = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    on_cluster = cli(*arguments, "--scheduler", client.scheduler.address)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > done
    assert json.loads(on_cluster.stdout) == json.loads(cli(*arguments, "--workers", 2).stdout)


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_losing_a_worker_changes_nothing(client):
    def simulate(victim, index, rng):
        if os.getpid() == victim and index >= 4:
            os.kill(victim, signal.SIGKILL)
        time.sleep(0.02)
        options = {"model": "B", "adhesion": 0.2, "statistics": ["pcf"], "seed": rng}
        return cellmig.simulate_summaries(cellmig.Assay.realisable(), motility=np.full(100, 2), **options)

    victim = min(client.run(os.getpid).values())
    with_loss = list(run_batches(partial(simulate, victim), range(16), seed=1, workers=client))
    assert victim not in client.run(os.getpid).values()
    assert np.array_equal(with_loss, list(run_batches(partial(simulate, None), range(16), seed=1, workers=2)))


def test_a_scheduler_without_workers_is_not_waited_for_in_silence(cli, monkeypatch):
    monkeypatch.setattr("cellmig.cli.common._WORKER_SECONDS", 0.2)
    settings = {"n_workers": 0, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as idle:
        done = cli("spheroid", "fit", DATA / "spheroids.csv", "--scheduler", cluster.scheduler_address)
        assert done.returncode == 2 and "has no workers" in done.stderr
        with pytest.warns(UserWarning, match="no workers"):
            list(run_batches(max, [], seed=1, workers=idle))
