"""Sweeps on a real one-node Slurm and a real Dask cluster, both on loopback. Run by `make test-cluster`."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import process, stored_trials, wait_until

pytestmark = pytest.mark.cluster

SWEEP = "sweep small.yaml --param theta --values 0:0.5:0.1 --seeds 4 --set model.units=400 --set training.steps=30000"

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MaxArraySize=4
KillWait=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=short Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start(stack, *command):
    daemon = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(daemon.wait)
    stack.callback(daemon.terminate)
    return daemon


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def queue(*options):
    return ask("squeue", "--noheader", "--array", "--format=%i", *options)


@pytest.fixture(scope="module")
def slurm():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short enough for a socket's name
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(host=host, folder=folder, controller_port=free_port(), node_port=free_port())
        )
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)
        files = [
            f"--{option}={folder}/munge.{name}"
            for option, name in {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}.items()
        ]
        start(stack, "munged", "--foreground", "--force", *files)
        wait_until((folder / "munge.socket").exists)
        start(stack, "slurmctld", "-D")
        start(stack, "slurmd", "-D", "-N", host)
        wait_until(lambda: "idle" in ask("sinfo", "--noheader", "--format=%t"))
        yield
        ask("scancel", "--user=root")
        wait_until(lambda: not queue())


@pytest.fixture
def dask(tmp_path_factory):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port()}"
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).chdir(tmp_path_factory.mktemp("elsewhere"))
        start(stack, sys.executable, "-m", "dask", "scheduler", "--host", address, *quiet)
        options = ["--host", "127.0.0.1", "--nthreads", "2", "--no-nanny", *quiet]
        workers = [start(stack, sys.executable, "-m", "dask", "worker", address, *options) for _ in range(2)]
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


def same_as_serial(cli, folder, command=SWEEP):
    cli(f"{command} --jobs 1 --out serial")

    def results(folder):
        return {path.name: path.read_text() for path in Path(folder).glob("trials/*/*.json")}

    return (
        results(folder) == results("serial")
        and Path(folder, "results.csv").read_text() == Path("serial/results.csv").read_text()
    )


def test_slurm_splits_arrays_keeps_its_cap_and_submits_nothing_twice(cli, slurm):
    command = f"{SWEEP} --cluster slurm --trials-per-task 3 --jobs 1 --time 0:05:00 --memory 1G --account lab --json"
    out = ["--out", "my $(sweep)"]
    held = cli(f"{command} --partition closed --detach", *out).json
    assert (held["status"], held["missing"]) == ("queued", 24)
    tasks = queue()
    assert len(tasks) == 8 and len({task.partition("_")[0] for task in tasks}) == 2
    assert set(ask("squeue", "--noheader", "--format=%l,%m,%a")) == {"5:00,1G,lab"}
    assert "24 trials are already" in cli(f"{command} --detach", *out).err and queue() == tasks
    for job in {task.partition("_")[0] for task in tasks}:
        ask("scontrol", "update", f"JobId={job}", "Partition=short")
    running = []
    wait_until(lambda: running.append(len(queue("--states=RUNNING"))) or not queue(), 180)
    assert max(running) == 1
    assert cli(command, *out).json["ran"] == 0 and same_as_serial(cli, out[1])


def test_slurm_resumes_after_a_cancelled_job(cli, slurm):
    command = f"{SWEEP} --cluster slurm --trials-per-task 12 --out s"
    waiting = process(*command.split())
    wait_until(lambda: len(stored_trials("s")) >= 2)
    ask("scancel", *queue())
    assert "did not finish" in waiting.communicate()[1] and waiting.returncode == 1
    before = stored_trials("s")
    assert cli(f"{command} --trials-per-task 50 --json").json["ran"] == 24 - len(before)
    assert before.items() <= stored_trials("s").items() and same_as_serial(cli, "s")


def test_slurms_refusal_is_passed_on(cli, slurm):
    assert "partition" in cli(f"{SWEEP} --cluster slurm --partition none", code=2).err


def test_dask_survives_a_killed_worker(dask, cli):
    address, workers = dask
    running = process(*SWEEP.split(), "--cluster", address, "--out", "d")
    wait_until(lambda: len(stored_trials("d")) >= 2)
    workers[0].kill()
    assert len(stored_trials("d")) < 24
    assert running.wait() == 0 and same_as_serial(cli, "d")


def test_dask_workers_need_not_see_the_data_file(dask, cli, lorenz):
    np.save("u.npy", lorenz)
    Path("own.yaml").write_text("data: {file: u.npy}\nmodel: {units: 100}")
    command = "sweep own.yaml --param leak --values 0.5,1 --seeds 6"
    running = process(*command.split(), "--cluster", dask[0], "--jobs", "1", "--out", "d")
    wait_until(lambda: stored_trials("d"))
    Path("u.npy").rename("hidden.npy")
    assert running.wait() == 0
    Path("hidden.npy").rename("u.npy")
    assert same_as_serial(cli, "d", command)
