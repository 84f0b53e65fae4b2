"""Checks the current daemon against the data and the client of release 0.1.0.

The release is built from the git history, once for each build directory.
"""

import io
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.harness import BUILD_DIR, COSMOD, ROOT, Daemon, wait_until
from support.tools import require_programs

RELEASE_COMMIT = "afff4e1"
DRAW_COUNT = 200
BOX = {"size": 150, "mesh": 16}
BIRTH_CHAINS = ("birth", "birth_hmc")
CHAIN_REQUESTS = {
    "lognormal": {"model": "lognormal", "tracers": {"position": ["x", "y", "z"]}},
    "birth": {"tracers": {"position": ["x", "y", "z_rsd"], "line_of_sight": "z"}},
    "birth_hmc": {"tracers": {"position": ["x", "y", "z"]}, "sampler": {"integrator": "leapfrog"}},
}
# These responses are stored values, so they must be identical.
STORED_PATHS = [
    "/v1/catalogues/u/rows?format=csv",
    "/v1/catalogues/u_trees/rows?format=npy",
    "/v1/catalogues/untidy/rows?format=csv",
    "/v1/models/m/export",
    "/v1/models/m/access",
    *(f"/v1/chains/{name}/trace?format=csv" for name in CHAIN_REQUESTS),
    *(f"/v1/chains/{name}/samples/0/initial?format=npy" for name in CHAIN_REQUESTS),
]
QUERY = {"given": {"M200": 1e12}, "targets": ["StellarMass"]}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def release_dir():
    """The source directory of the release, built in place."""
    directory = Path(os.environ.get("COSMOD_RELEASE_BUILD", BUILD_DIR / "release-0.1.0"))
    if (directory / "client" / "cosmoctl").exists() and (directory / "daemon" / "cosmod").exists():
        return directory
    require_programs("git")
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE_COMMIT], capture_output=True)
    if archive.returncode != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(archive.stderr.decode())
    directory.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x"], cwd=directory, input=archive.stdout, check=True)
    script = "autoreconf --install && ./configure --quiet CFLAGS=-O1 && make --silent -j $(nproc)"
    subprocess.run(script, shell=True, cwd=directory, check=True, capture_output=True)
    return directory


def start_and_pause_chain(client, name):
    path = f"/v1/chains/{name}"
    request = {"name": name, "catalogue": "u", "box": BOX, "samples": 10, "seed": 1}
    client.post("/v1/chains", json=request | CHAIN_REQUESTS[name])
    iteration = client.wait(path)["iteration"]
    client.post(f"{path}/extend", json={"samples": DRAW_COUNT})
    wait_until(lambda: client.get(path).json()["iteration"] > iteration, interval=0.001)
    client.post(f"{path}/pause")
    client.wait(path, "SUSPENDED")


def read_resources(client):
    resources = {path: client.get(path).content for path in STORED_PATHS}
    for path in STORED_PATHS:
        if path.endswith("npy"):  # the spacing in the header is not part of the value
            array = np.load(io.BytesIO(resources[path]))
            resources[path] = (array.dtype, array.shape, array.tobytes())
    for collection in ("catalogues", "models", "chains", "users"):
        results = client.get(f"/v1/{collection}").json()["results"]
        resources[collection] = [result["name"] for result in results]
    jobs = client.get("/v1/jobs").json()["results"]
    resources["jobs"] = [(job["id"], job["kind"], job["phase"], job["error"]) for job in jobs]
    return resources


def query_moments(client, model):
    target = client.post(f"/v1/models/{model}/query", json=QUERY).json()["targets"]["StellarMass"]
    return [target[name] for name in ("mean", "sd", "log10_mean", "log10_sd")]


def resume_chain(client, name):
    """Returns the trace, and the mean and the standard deviation of the initial field."""
    path = f"/v1/chains/{name}"
    client.post(f"{path}/resume")
    assert client.wait(path)["samples"] == DRAW_COUNT
    return [
        np.load(io.BytesIO(client.get(f"{path}/{suffix}format=npy").content), max_header_size=10**6)
        for suffix in ("trace?", "fields/initial?stat=mean&", "fields/initial?stat=sd&")
    ]


@pytest.fixture(scope="module")
def release_data(release_dir, tmp_path_factory):
    """A data directory that the release wrote, its responses, and another user's token."""
    with Daemon(tmp_path_factory.mktemp("release") / "data", build_dir=release_dir) as daemon:
        client, reader = daemon.admin, daemon.create_user("bob")
        client.run("simulate", catalogue="u", haloes=3000, box=BOX, seed=1)
        [warning] = client.upload("untidy", "z,name,z\n1,a,9007199254740993\n2,,4\n")["warnings"]
        client.run("train", catalogue="u", model="m", columns=["M200", "StellarMass"], seed=1)
        client.put("/v1/models/m/access", json={"readers": ["bob"]})
        client.run("sql", catalogue="counted", query="SELECT 1 AS a, 2 AS a FROM u")
        for name in CHAIN_REQUESTS:
            start_and_pause_chain(client, name)
        resources, moments = read_resources(client), query_moments(client, "m")
    return daemon.data_dir, resources, reader.token, warning, moments


def test_data_directory_opens_unchanged(release_data, start_daemon, tmp_path):
    data_dir, expected, reader_token, warning, moments = release_data
    client = start_daemon(data_dir=shutil.copytree(data_dir, tmp_path / "data")).admin
    resources = read_resources(client)
    assert [key for key in expected if resources[key] != expected[key]] == []
    assert client.get("/v1/admin/integrity").json()["ok"]
    warnings = client.get("/v1/catalogues/untidy").json()["warnings"]
    assert warnings == [{"code": "unclassified", "message": warning}]
    client.get("/v1/models/admin:m", headers={"Authorization": f"Bearer {reader_token}"})

    client.put("/v1/models/imported", data=expected["/v1/models/m/export"])
    for model in ("m", "imported"):  # the release is built at -O1, so it rounds differently
        assert query_moments(client, model) == pytest.approx(moments, rel=1e-12)


@pytest.mark.parametrize("name", BIRTH_CHAINS)
def test_paused_chain_of_another_posterior_is_not_resumed(
    release_data, start_daemon, tmp_path, name
):
    client = start_daemon(data_dir=shutil.copytree(release_data[0], tmp_path / "data")).admin
    assert "another posterior" in client.post(f"/v1/chains/{name}/resume", expect=409).text
    assert len(client.get(f"/v1/chains/{name}/tracers?limit=5").json()) == 5


@pytest.mark.parametrize("name", [name for name in CHAIN_REQUESTS if name not in BIRTH_CHAINS])
def test_paused_chain_continues(release_dir, release_data, tmp_path, name):
    results = []
    for build_dir in (release_dir, BUILD_DIR):
        data_dir = shutil.copytree(release_data[0], tmp_path / f"data{len(results)}")
        with Daemon(data_dir, build_dir=build_dir) as daemon:
            results.append(resume_chain(daemon.admin, name))
    (expected_trace, expected_mean, expected_sd), (trace, mean, sd) = results

    # The two builds round differently, and HMC amplifies that. So the first iterations after the
    # pause agree closely, and the complete chains agree within their Monte Carlo error.
    stored_trace = release_data[1][f"/v1/chains/{name}/trace?format=csv"]
    stored_row_count = sum(line.startswith(b"0,") for line in stored_trace.splitlines())
    assert stored_row_count > 0 and trace.shape == expected_trace.shape
    rows = slice(stored_row_count + 2)
    assert trace["log_posterior"][rows] == pytest.approx(
        expected_trace["log_posterior"][rows], 1e-3
    )
    assert np.sqrt(np.mean(((mean - expected_mean) / expected_sd) ** 2)) < 0.15
    assert np.mean(sd / expected_sd) == pytest.approx(1, abs=0.02)


def test_released_client_runs_main_job(release_dir):
    require_programs("jq", "git")
    script = subprocess.check_output(
        ["git", "-C", ROOT, "show", f"{RELEASE_COMMIT}:scripts/main-job"]
    )
    path = os.pathsep.join([str(COSMOD.parent), str(release_dir / "client"), os.environ["PATH"]])
    output = subprocess.check_output(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, stdin=subprocess.DEVNULL, text=True
    )
    query, chain = output.split("$ cosmoctl query")[1].split("$ cosmoctl chain")
    assert "log10_mean" in query and "COMPLETED" in chain
