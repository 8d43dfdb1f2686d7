"""Sweeps on a real one-node Slurm and a real Dask cluster, both on loopback. Run by `make test-cluster`."""

import os
import re
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import process, stored_trials, wait_until
from test_machine_faults import faulty_environment

pytestmark = pytest.mark.cluster

SWEEP = "sweep small.yaml --param theta --values 0:0.5:0.1 --seeds 4 --set model.units=400 --set training.steps=30000"
QUICK = "sweep small.yaml --seeds 4 --set seed=70 --cluster slurm --out s --json"
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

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
JobSubmitPlugins=lua
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=short Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
PartitionName=brief Nodes=ALL MaxTime=30 State=UP
"""

# Slurm's own checks of wckeys and MaxSubmitJobs need an accounting database. These refuse the same jobs.
POLICY = """\
function slurm_job_submit(job, partitions, user)
    if job.wckey ~= nil and job.wckey ~= "ours" then
        slurm.log_user("Invalid wckey specification")
        return slurm.ERROR
    end
    if job.account == "capped" and job.array_inx ~= nil then
        slurm.log_user("AssocMaxSubmitJobLimit")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, user)
    return slurm.SUCCESS
end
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


def variables(monkeypatch, **values):
    for name, value in values.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def slurm(daemons):
    yield
    ask("scancel", "--user=root")
    wait_until(lambda: not queue(), pause=0.2)


@pytest.fixture(scope="module")
def daemons():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short enough for a socket's name
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(host=host, folder=folder, controller_port=free_port(), node_port=free_port())
        )
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "job_submit.lua").write_text(POLICY)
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


@pytest.fixture
def fault(tmp_path_factory, monkeypatch):
    """While this file exists, trials with the seed 71 fail in any process that starts from now on."""
    folder = tmp_path_factory.mktemp("site")
    variables(monkeypatch, **faulty_environment(folder, seed=71))
    return folder / "fault"


@pytest.fixture
def dask(tmp_path_factory):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).chdir(tmp_path_factory.mktemp("elsewhere"))
        start(stack, sys.executable, "-m", "dask", "scheduler", "--host", address, *NO_DASHBOARD)
        options = ["--host", "127.0.0.1", "--nthreads", "2", "--no-nanny", *NO_DASHBOARD]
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


def test_options_beat_sbatch_variables_which_beat_defaults(cli, slurm, monkeypatch):
    def asked(options):
        cli(f"{QUICK} --detach --force {options}")
        (request,) = ask("squeue", "--noheader", "--format=%P,%l,%m,%a,%w")
        ask("scancel", "--user=root")
        return request

    variables(monkeypatch, SBATCH_PARTITION="brief", SBATCH_TIMELIMIT="7", SBATCH_ACCOUNT="site", SBATCH_WCKEY="ours")
    for name in "SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU":
        with monkeypatch.context() as own:
            own.setenv(name, "700M")
            assert asked("--partition closed --time 5 --memory 1G --account lab") == "closed,5:00,1G,lab,ours"
            own.setenv("SBATCH_PARTITION", "closed")
            assert asked("") == "closed,7:00,700M,site,ours"


def test_no_variable_hides_a_queued_job(cli, slurm, monkeypatch):
    command = f"{QUICK} --partition closed --trials-per-task 2 --detach"
    with monkeypatch.context() as own:
        variables(own, SBATCH_JOB_NAME="mine", SBATCH_ARRAY_INX="3", SBATCH_WAIT="1", SQUEUE_STATES="RUNNING")
        variables(own, SQUEUE_PARTITION="short", SQUEUE_USERS="nobody", SQUEUE_ACCOUNT="other")
        assert "PartitionDown" in cli(command).err
        assert "4 trials are already" in cli(command).err and os.environ["SBATCH_JOB_NAME"] == "mine"
    assert len(queue()) == 2


def test_one_task_runs_from_inside_a_job_array_and_with_no_wckey(cli, slurm, monkeypatch):
    variables(monkeypatch, SLURM_JOB_ID="905", SLURM_ARRAY_JOB_ID="900", SLURM_ARRAY_TASK_ID="5", SLURM_NTASKS="8")
    variables(monkeypatch, SLURM_MEM_PER_CPU="1", SLURM_PROCID="3", SBATCH_OUTPUT="elsewhere.txt")
    assert cli(QUICK).json["ran"] == 4 and not Path("elsewhere.txt").exists()


def test_a_job_that_can_never_start_gives_way(cli, slurm, monkeypatch):
    (other,) = ask("sbatch", "--parsable", "--partition=brief", "--time=60", "--wrap=true")
    with monkeypatch.context() as own:
        variables(own, SCANCEL_PARTITION="short", SCANCEL_NAME="mine")
        for options in "", "--detach", "--seeds 9 --trials-per-task 1 --jobs 1":  # the last is a chain of arrays
            refusal = cli(f"{QUICK} --partition brief {options}", code=2).json["error"]
            assert "PartitionTimeLimit" in refusal and "--time" in refusal
    assert queue() == [other]
    cli(f"{QUICK} --partition closed --detach")
    (job,) = set(queue()) - {other}
    ask("scontrol", "update", f"JobId={job}", "Partition=brief")  # it becomes stuck while nobody is watching
    wait_until(lambda: ask("squeue", "--noheader", f"--jobs={job}", "--format=%r") == ["PartitionTimeLimit"], pause=0.2)
    corrected = cli(f"{QUICK} --partition brief --time 30")
    assert "PartitionTimeLimit" in corrected.err and corrected.json["ran"] == 4 and other in queue()


def test_too_many_tasks_are_refused_with_the_remedy(cli, slurm):
    command = f"{QUICK} --account capped --partition closed --detach"
    assert "Raise --trials-per-task from 1" in cli(f"{command} --trials-per-task 1", code=2).err
    assert cli(f"{command} --trials-per-task 4").json["status"] == "queued"
    known = r"hesn-[0-9a-f]{12}\.json|\d+_(submitted\.pkl|submission\.sh)"
    assert [path.name for path in Path("s/slurm").iterdir() if not re.fullmatch(known, path.name)] == []


def test_a_time_limit_is_named_and_loses_no_result(cli, slurm):
    command = f"{SWEEP} --cluster slurm --out s"
    waiting = process(*command.split())
    wait_until(lambda: stored_trials("s"))
    # Slurm looks at limits only twice a minute, so the task is paused until it does.
    (job,) = queue()
    ask("scancel", "--signal=STOP", "--full", job)
    ask("scontrol", "update", f"JobId={job}", "EndTime=now+2")
    error = waiting.communicate(timeout=180)[1]
    assert waiting.returncode == 1 and "reached its time limit. Raise --time" in error
    before, again = stored_trials("s"), cli(f"{command} --json")
    assert again.json["ran"] == 24 - len(before) and before.items() <= stored_trials("s").items()
    assert "time limit" in again.err  # for those who had detached


def test_slurm_names_a_fault_and_runs_its_trial_again(cli, slurm, fault):
    faulty = cli(f"{QUICK} --trials-per-task 2", code=1)
    assert faulty.json["missing"] == 1 and "Input/output error" in faulty.err
    fault.unlink()
    assert cli(QUICK).json["ran"] == 1


def test_a_tuning_batch_becomes_several_tasks(cli, slurm):
    command = "tune small.yaml --param theta --trials 6 --batch 6 --cluster slurm --partition closed"
    with ExitStack() as stack:
        waiting = stack.enter_context(process(*command.split()))
        stack.callback(waiting.kill)
        assert any("Waiting for Slurm" in line for line in waiting.stderr)
    assert len(queue()) == 6


def test_dask_names_a_fault_and_runs_its_trial_again(fault, dask, cli):
    command = f"sweep small.yaml --seeds 4 --set seed=70 --cluster {dask[0]} --json"
    faulty = cli(command, code=1)
    assert faulty.json["missing"] == 1 and "Input/output error" in faulty.err
    fault.unlink()
    assert cli(command).json["ran"] == 1


@pytest.mark.parametrize(
    ("role", "setup", "message"),
    [
        ("scheduler", "import sys; sys.modules['hesn_cli'] = None", "the Dask scheduler cannot load hesn"),
        ("scheduler", "import hesn_cli.version as own; own.__version__ = '0.0'", "the Dask scheduler has hesn 0.0"),
        ("worker", "import sys; sys.modules['hesn_cli'] = None", "a Dask worker cannot load hesn"),
    ],
    ids=["scheduler", "version", "worker"],
)
def test_the_part_of_dask_that_lacks_this_hesn_is_named(cli, role, setup, message):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port()}"
    parts = {"scheduler": ["--host", address], "worker": [address, "--host", "127.0.0.1", "--no-nanny"]}
    with ExitStack() as stack:
        for part, options in parts.items():
            code = f"{setup if part == role else 'pass'}; from dask.__main__ import main; main()"
            start(stack, sys.executable, "-c", code, part, *options, *NO_DASHBOARD)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(1, timeout=60)
        assert message in cli(f"sweep small.yaml --cluster {address}", code=2).err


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


@pytest.mark.parametrize("engine", ["slurm", "dask"])
def test_a_users_own_equations_are_swept_on_a_cluster(engine, request, cli):
    running = request.getfixturevalue(engine)
    Path("logistic.py").write_text("def step(t, u, r):\n    return [r * u[0] * (1 - u[0])]")
    Path("own.yaml").write_text(
        "data: {equations: 'logistic.py:step', discrete: true, initial: [0.3], parameters: {r: 3.9}}\n"
        "model: {units: 50, spectral_radius: 0, input_scale: 0.5}\nforecast: {steps: 50}"
    )
    command = "sweep own.yaml --param r --values 3.7,3.9 --seeds 2"
    address = running[0] if engine == "dask" else "slurm"
    assert process(*command.split(), "--cluster", address, "--out", "c").wait() == 0
    assert same_as_serial(cli, "c", command)
