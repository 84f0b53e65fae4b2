"""Jobs on a real Slurm cluster give the same results as local jobs."""

import os
import re

import pytest

from support.harness import Client, wait_until
from support.slurm_cluster import run_cluster, run_slurm_command
from support.tools import find_free_port, require_programs
from support.workload import GALAXIES, make_chain_request

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def slurm_cluster():
    require_programs("munged", "slurmctld", "slurmd", "sbatch")
    if os.geteuid() != 0:
        pytest.skip("Slurm's daemons need root")
    with run_cluster():
        yield


@pytest.fixture
def api(slurm_cluster, start_daemon):
    """An administrator of a daemon with a fixed port, so that tasks can reconnect after a
    restart.
    """
    address = f"127.0.0.1:{find_free_port()}"
    options = ["--listen", address, "--slurm-url", f"http://{address}", "--checkpoint-seconds", 1]
    admin = start_daemon(*options).admin
    admin.upload("galaxies", GALAXIES)
    return admin


def list_slurm_jobs(*states):
    return run_slurm_command(
        "squeue", "--noheader", "--format=%i", *(f"--states={s}" for s in states)
    ).split()


def get_iteration(api):
    return api.get("/v1/chains/remote").json().get("iteration") or 0


def download_fields(api, chain, sample_count):
    paths = [f"samples/{i}/initial" for i in range(sample_count)] + ["fields/initial"]
    return [api.get(f"/v1/chains/{chain}/{path}?format=npy").content for path in paths]


def test_training_matches_local_model(api):
    api.run("train", catalogue="galaxies", model="local", seed=1)
    job = api.run("train", catalogue="galaxies", model="remote", seed=1, executor="slurm")
    assert "Slurm job" in api.get(f"/v1/jobs/{job['id']}/log").text and job["result"]
    query = {"given": {"mass": 1e12}, "targets": ["stars"]}
    local, remote = (
        api.post(f"/v1/models/{m}/query", json=query).json() for m in ("local", "remote")
    )
    assert local == remote


@pytest.mark.parametrize("model", ["lognormal", "birth"])
def test_four_replicas_match_local_samples(api, model):
    settings = {"model": model, "replicas": 4, "keep": 2, "box": {"size": 100, "mesh": 16}}
    api.post("/v1/chains", json=make_chain_request("local", "galaxies", **settings))
    api.post(
        "/v1/chains", json=make_chain_request("remote", "galaxies", executor="slurm", **settings)
    )
    local, remote = api.wait("/v1/chains/local"), api.wait("/v1/chains/remote")
    assert local["rhat"] == remote["rhat"] and local["gradients"] == remote["gradients"]
    assert download_fields(api, "local", 8) == download_fields(api, "remote", 8)


def test_chain_resumes_after_time_limit_pause_and_daemon_crash(api):
    settings = {"replicas": 1, "samples": 100000, "box": {"size": 100, "mesh": 32}}

    def wait_for_progress():
        previous_iteration = get_iteration(api)
        wait_until(lambda: get_iteration(api) > previous_iteration)

    def pause_and_read_trace(name):
        api.post(f"/v1/chains/{name}/pause")
        api.wait(f"/v1/chains/{name}", "SUSPENDED")
        trace = api.get(f"/v1/chains/{name}/trace?columns=log_posterior&format=csv")
        return trace.text.split()

    api.post(
        "/v1/chains", json=make_chain_request("remote", "galaxies", executor="slurm", **settings)
    )
    wait_for_progress()
    [first_id] = list_slurm_jobs("RUNNING")
    run_slurm_command(
        "scancel", "--batch", "--signal=USR1", first_id
    )  # the signal that Slurm sends before a time limit
    [second_id] = wait_until(lambda: set(list_slurm_jobs("RUNNING")) - {first_id})

    api.daemon.kill()
    api.daemon.start()
    wait_for_progress()
    assert list_slurm_jobs("RUNNING") == [second_id]

    pause_and_read_trace("remote")
    wait_until(lambda: not list_slurm_jobs())
    api.post("/v1/chains/remote/resume")
    wait_for_progress()
    interrupted_trace = pause_and_read_trace("remote")

    api.post("/v1/chains", json=make_chain_request("local", "galaxies", **settings))
    wait_until(
        lambda: (api.get("/v1/chains/local").json().get("iteration") or 0) > len(interrupted_trace)
    )
    assert pause_and_read_trace("local")[: len(interrupted_trace)] == interrupted_trace


def test_task_token_is_scoped_to_its_job_and_revoked_with_it(api):
    api.upload("other", GALAXIES)
    api.upload("lognormal", GALAXIES)
    request = make_chain_request("remote", "galaxies", executor="slurm", replicas=1, samples=100000)
    job = api.post("/v1/jobs", json={"kind": "chain", **request}).json()["id"]
    [slurm_id] = wait_until(list_slurm_jobs)
    script = run_slurm_command("scontrol", "write", "batch_script", slurm_id, "-")
    task = Client(api.daemon, "", re.search(r"cosmod_\w+", script)[0])
    task.get(f"/v1/jobs/{job}/task/input?catalogue=galaxies")
    for path in [
        f"jobs/{job}/task/input?catalogue=other",
        f"jobs/{job}/task/input?catalogue=lognormal",  # a string of the request, but not an input
        f"jobs/{job + 1}/task",
        "catalogues",
        "me",
    ]:
        task.get(f"/v1/{path}", expect=403)
    api.post(f"/v1/jobs/{job}/cancel")
    api.wait(f"/v1/jobs/{job}", "ABORTED")
    task.get(f"/v1/jobs/{job}/task", expect=401)
    wait_until(lambda: not list_slurm_jobs())


def test_task_relays_warnings_and_error_code(api):
    header, *rows = GALAXIES.split()
    api.upload("with_id", "\n".join([header + ",id"] + [f"{r},{i}" for i, r in enumerate(rows)]))
    requests = {"COMPLETED": {}, "ERROR": {"filter": {"mass__lt": 0}}}
    for phase, fields in requests.items():
        local, remote = (
            api.run(
                "train", phase, catalogue="with_id", model=name + phase, executor=name, **fields
            )
            for name in ("local", "slurm")
        )
        assert local["warnings"] if phase == "COMPLETED" else local["error_code"]
        for key in ("warnings", "error", "error_code", "error_field"):
            assert remote[key] == local[key]


def restart_daemon(api, *options):
    api.daemon.stop()
    api.daemon.options += options
    api.daemon.start()


def test_memory_per_cpu_replaces_the_default_memory(api):
    def get_memory_request(name):
        request = make_chain_request(name, "galaxies", executor="slurm", replicas=1, samples=100000)
        job = api.post("/v1/jobs", json={"kind": "chain", **request}).json()["id"]
        path = f"/v1/jobs/{job}"
        wait_until(lambda: list_slurm_jobs() or api.get(path).json()["error"])
        description = run_slurm_command("scontrol", "show", "job", *list_slurm_jobs())
        api.post(f"{path}/cancel")
        wait_until(lambda: not list_slurm_jobs())
        return re.search(r"MinMemory(\w+)=(\d+)M", description).groups()

    scope, mebibytes = get_memory_request("default")
    assert scope == "Node" and int(mebibytes) >= 512
    restart_daemon(api, "--slurm-options", "--mem-per-cpu=700M")
    assert get_memory_request("per_cpu") == ("CPU", "700")


# --clusters needs an accounting database, so these scripts stand in for Slurm's commands. As in
# Slurm, a job of another cluster is visible only to a command that names that cluster.
OTHER_CLUSTER_COMMANDS = {
    "sbatch": 'echo "77;other"',
    "squeue": 'case "$*" in *--clusters=other*) printf "CLUSTER: other\\n77\\n";; esac',
    "scancel": "true",
}


def test_task_on_another_cluster_is_monitored_and_cancelled(start_daemon, tmp_path, monkeypatch):
    calls_path = tmp_path / "calls"
    calls_path.touch()
    for name, body in OTHER_CLUSTER_COMMANDS.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{calls_path}\n{body}\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    options = ["--slurm-url", "http://127.0.0.1:1", "--slurm-options", "--clusters=other"]
    api = start_daemon(*options).admin
    api.upload("galaxies", GALAXIES)
    request = {"kind": "train", "catalogue": "galaxies", "model": "m", "executor": "slurm"}
    path = f"/v1/jobs/{api.post('/v1/jobs', json=request).json()['id']}"
    wait_until(lambda: "Slurm job 77" in api.get(f"{path}/log").text)
    restart_daemon(api)  # the daemon calls squeue when it reattaches
    wait_until(lambda: "squeue" in calls_path.read_text().split("sbatch")[1])
    api.post(f"{path}/cancel")
    api.wait(path, "ABORTED")
    calls = calls_path.read_text().splitlines()
    assert sum(call.startswith("sbatch") for call in calls) == 1
    assert calls[-1] == "scancel 77 --clusters=other"


def test_node_with_another_release_fails_job(api, tmp_path):
    require_programs("curl")
    program = tmp_path / "cosmod"
    program.write_text(
        '#!/bin/sh\necho "Authorization: Bearer $COSMOD_TOKEN" | curl --noproxy "*" -H @- '
        '-H "Cosmod-Release: 9.9" "$COSMOD_URL/v1/jobs/$4/task"\n'
    )
    program.chmod(0o755)
    restart_daemon(api, "--slurm-program", str(program))
    job = api.run("train", "ERROR", catalogue="galaxies", model="m", executor="slurm")
    assert "runs cosmod 9.9" in job["error"]


def test_sbatch_failure_fails_job(api):
    restart_daemon(api, "--slurm-options", "--partition=absent")
    job = api.run("train", "ERROR", catalogue="galaxies", model="m", executor="slurm")
    assert "partition" in job["error"]


def test_slurm_is_disabled_by_default(start_daemon):
    request = {"kind": "train", "catalogue": "galaxies", "model": "m", "executor": "slurm"}
    assert "not enabled" in start_daemon().admin.post("/v1/jobs", json=request, expect=400).text
