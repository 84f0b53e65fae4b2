"""Crashes, power cuts, full and failing disks, and deletion."""

import contextlib
import resource
import subprocess

import pytest

from support.disk_faults import SimulatedDiskDaemon, build_library
from support.harness import wait_until
from support.workload import (
    GALAXIES,
    kill_repeatedly,
    make_chain_request,
    make_galaxies_csv,
    make_sequence_csv,
    wait_for_checkpoint,
)

LONG_CHAIN = make_chain_request("c", "galaxies", samples=100000, box={"size": 100, "mesh": 32})
LARGE_CSV = make_sequence_csv(2**50, 500_000)  # 4 MB when stored


def get_phase(client, path):
    return client.get(path).json()["phase"]


def get_database_bytes(daemon):
    return sum(path.stat().st_size for path in daemon.data_dir.glob("cosmod.db*"))


def test_acknowledged_changes_persist_after_sigkill(start_daemon):
    daemon = start_daemon("--checkpoint-seconds", 0)
    assert kill_repeatedly(daemon, kill_count=8, seed=1) > 0


@pytest.fixture(scope="module")
def fault_library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library"))


@pytest.fixture
def faulty_daemon(fault_library, tmp_path):
    with SimulatedDiskDaemon(fault_library, tmp_path / "data", "--checkpoint-seconds", 0) as daemon:
        yield daemon


def test_acknowledged_changes_persist_after_power_cuts(faulty_daemon):
    assert kill_repeatedly(faulty_daemon, kill_count=5, seed=2) > 0


def test_power_cut_check_fails_if_syncs_are_ignored(faulty_daemon):
    faulty_daemon.set_flag("ignore-sync")
    with pytest.raises(AssertionError):
        kill_repeatedly(faulty_daemon, kill_count=1, seed=2)
    faulty_daemon.killed |= faulty_daemon.process.poll() is not None  # the start was refused


def test_first_admin_token_persists_after_power_cut(faulty_daemon):
    faulty_daemon.kill()
    faulty_daemon.start()
    assert (faulty_daemon.data_dir / "admin.token").read_text().strip() == faulty_daemon.admin.token
    faulty_daemon.admin.get("/v1/me")


def assert_writes_are_disabled(daemon):
    health = daemon.admin.get("/healthz", expect=503).json()
    assert health["status"] == "failing" and "disk has failed" in health["detail"]
    assert daemon.read_log().count('"disk_failed"') == 1
    daemon.admin.put("/v1/catalogues/new", data=GALAXIES, expect=500)
    daemon.admin.post("/v1/tokens", expect=500)
    assert daemon.admin.get("/v1/catalogues/t/rows?limit=1").json()["results"]


@pytest.mark.parametrize("operation", ["sync", "write"])
@pytest.mark.parametrize("loses_power", [False, True])
def test_failed_commit_disables_writes_and_never_takes_effect(
    faulty_daemon, operation, loses_power
):
    api, flag = faulty_daemon.admin, f"fail-{operation}-cosmod.db-wal"
    api.upload("t", GALAXIES)
    faulty_daemon.set_flag(flag)
    api.delete("/v1/catalogues/t", expect=500)
    faulty_daemon.set_flag(flag, False)
    assert_writes_are_disabled(faulty_daemon)
    faulty_daemon.loses_power = loses_power
    faulty_daemon.kill()
    faulty_daemon.start()
    assert api.get("/v1/catalogues/t").json()["rows"] == 300
    api.get("/healthz", expect=200)
    api.delete("/v1/catalogues/t", expect=204)


@pytest.mark.parametrize("operation", ["sync", "write"])
def test_failed_checkpoint_disables_writes_and_loses_nothing(faulty_daemon, operation):
    api, flag = faulty_daemon.admin, f"fail-{operation}-cosmod.db"
    api.upload("t", GALAXIES)
    faulty_daemon.set_flag(flag)
    stored_names = ["t"] + [
        name for name in "abc" if api.put(f"/v1/catalogues/{name}", data=LARGE_CSV, expect=None).ok
    ]
    wait_until(lambda: not api.get("/healthz", expect=None).ok, timeout=30)
    faulty_daemon.set_flag(flag, False)
    assert_writes_are_disabled(faulty_daemon)
    faulty_daemon.kill()
    faulty_daemon.start()
    assert api.get("/v1/catalogues").json()["count"] == len(stored_names)
    assert api.get("/v1/admin/integrity").json()["ok"]


def test_job_fails_after_five_consecutive_crashes(start_daemon):
    daemon = start_daemon("--checkpoint-seconds", 9999)
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    api.post("/v1/chains", json=LONG_CHAIN)
    wait_until(lambda: api.get("/v1/chains/c").json().get("iteration"))
    for _ in range(5):
        wait_until(lambda: get_phase(api, "/v1/chains/c") == "EXECUTING")
        daemon.kill()
        daemon.start()
    assert "5 consecutive runs" in api.wait("/v1/chains/c", "ERROR")["error"]


@pytest.mark.parametrize(("action", "expected"), [("pause", "SUSPENDED"), ("cancel", "ABORTED")])
def test_acknowledged_stop_persists_after_sigkill(start_daemon, action, expected):
    daemon = start_daemon()
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    job = api.post("/v1/jobs", json={"kind": "chain", **LONG_CHAIN}).json()["id"]
    wait_until(lambda: get_phase(api, "/v1/chains/c") == "EXECUTING")
    api.post("/v1/chains/c/pause" if action == "pause" else f"/v1/jobs/{job}/cancel")
    daemon.kill()
    daemon.start()
    assert get_phase(api, "/v1/chains/c") == expected


def test_shutdown_checkpoints_chain(start_daemon):
    daemon = start_daemon("--checkpoint-seconds", 9999)
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    api.post("/v1/chains", json=LONG_CHAIN)
    wait_until(lambda: (api.get("/v1/chains/c").json().get("iteration") or 0) > 20)
    daemon.stop()
    daemon.start()
    api.post("/v1/chains/c/pause")
    assert api.wait("/v1/chains/c", "SUSPENDED")["iteration"] > 20


@pytest.fixture
def small_disk(tmp_path):
    directory = tmp_path / "disk"
    directory.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", directory]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


def upload_until_disk_full(api):
    """Uploads until a 507, verifies the stored catalogues, and returns their names."""
    names = []
    while (response := api.put(f"/v1/catalogues/t{len(names)}", data=LARGE_CSV, expect=None)).ok:
        names.append(response.json()["name"])
        assert len(names) < 30
    assert response.status_code == 507 and names
    assert {item["name"] for item in api.get("/v1/catalogues").json()["results"]} == set(names)
    last_rows = api.get(f"/v1/catalogues/{names[-1]}/rows?offset=499999").json()["results"]
    assert last_rows == [{"n": 2**50 + 499_999}]
    assert api.get("/v1/admin/integrity").json()["ok"]
    return names


def test_full_disk_returns_507_until_data_is_deleted(small_disk, start_daemon):
    api = start_daemon(data_dir=small_disk / "data").admin
    for name in upload_until_disk_full(api):
        api.delete(f"/v1/catalogues/{name}")
    api.upload("again", LARGE_CSV)


def fill_disk(directory):
    with (directory / "filler").open("ab", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(1 << 20))


@pytest.mark.parametrize("restart", [None, "stop", "kill"])
def test_disk_filled_by_another_program_allows_start_read_and_delete(
    small_disk, start_daemon, restart
):
    daemon = start_daemon(data_dir=small_disk / "data")
    api = daemon.admin
    for name in "abc":
        api.upload(name, LARGE_CSV)
    api.upload("galaxies", GALAXIES)
    api.run("train", catalogue="galaxies", model="m")
    if restart:
        getattr(daemon, restart)()
    fill_disk(small_disk)
    if restart:
        daemon.start()
    api.put("/v1/catalogues/d", data=LARGE_CSV, expect=507)
    assert api.get("/v1/catalogues/a/rows?format=csv").text.split() == LARGE_CSV.split()
    for format_name in ("json", "fits", "hdf5", "npy"):
        api.get(f"/v1/catalogues/a/rows?limit=50000&format={format_name}")
    for row_count in (10, 10_000):
        scores = api.post("/v1/models/m/score?format=csv", data=make_galaxies_csv(row_count))
        assert len(scores.text.split()) == 1 + row_count
    api.get("/v1/models/m/export")
    for name in "ab":
        api.delete(f"/v1/catalogues/{name}", expect=204)
    wait_until(lambda: get_database_bytes(daemon) < 7e6)
    api.get("/healthz", expect=200)
    assert api.get("/v1/admin/integrity").json()["ok"]


def test_failed_database_write_loses_no_data(start_daemon):
    daemon = start_daemon()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (12 << 20, resource.RLIM_INFINITY))
    names = upload_until_disk_full(daemon.admin)
    daemon.kill()
    daemon.start()
    assert daemon.admin.get("/v1/catalogues").json()["count"] == len(names)
    assert daemon.admin.get("/v1/admin/integrity").json()["ok"]


def test_chain_continues_after_enospc(start_daemon):
    daemon = start_daemon("--checkpoint-seconds", 0)
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    api.post("/v1/chains", json=LONG_CHAIN)
    wait_until(lambda: api.get("/v1/chains/c").json().get("iteration"))

    def get_iteration():
        state = api.get("/v1/chains/c").json()
        assert state["phase"] == "EXECUTING"
        return state["iteration"]

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (65536, resource.RLIM_INFINITY))
    api.post("/v1/tokens", expect=507)
    wait_until(lambda: get_iteration() and "job_log_failed" in daemon.read_log())
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_for_checkpoint(api)


def test_bulk_write_persists_after_sigkill_in_wal_and_is_checkpointed(start_daemon):
    daemon = start_daemon()
    for name in "abc":
        daemon.admin.upload(name, LARGE_CSV)
    daemon.kill()
    daemon.start()
    last_rows = daemon.admin.get("/v1/catalogues/c/rows?offset=499999").json()["results"]
    assert last_rows == [{"n": 2**50 + 499_999}]
    daemon.admin.upload("d", LARGE_CSV)
    wait_until(lambda: (daemon.data_dir / "cosmod.db").stat().st_size > 16e6)
    wait_until(lambda: get_database_bytes(daemon) < 18e6)


def test_deletion_shrinks_database(start_daemon):
    daemon = start_daemon()
    for name in "abcd":
        daemon.admin.upload(name, LARGE_CSV)
    assert get_database_bytes(daemon) > 16e6
    for name in "abcd":
        daemon.admin.delete(f"/v1/catalogues/{name}", expect=204)
    wait_until(lambda: get_database_bytes(daemon) < 3e6)


def test_job_completes_after_input_is_deleted(api):
    api.upload("galaxies", make_galaxies_csv(20000))
    job = api.post("/v1/jobs", json={"kind": "train", "catalogue": "galaxies", "model": "m"}).json()
    path = f"/v1/jobs/{job['id']}"
    wait_until(lambda: api.get(path).json()["progress"] > 0)
    api.delete("/v1/catalogues/galaxies")
    api.wait(path)
    api.post("/v1/models/m/query", json={"targets": ["stars"]})
