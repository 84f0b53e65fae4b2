"""Jobs stay within the memory budget and their owner's quota, and stop when they should."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pytest

from support.derive import get_error_detail, get_job_error
from support.harness import Daemon, wait_until
from support.jobs import SEQUENCE, cancel_job, start_endless_job, submit_job

MEMORY_MEBIBYTES = 128
OPTIONS = ["--memory", f"{MEMORY_MEBIBYTES}M", "--threads", 2]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("limits") / "data", *OPTIONS) as shared:
        yield shared


def assert_peak_memory_is_within_budget(daemon):
    """Only for slow tests, which do not run under a sanitizer with its shadow memory."""
    process = Path(f"/proc/{daemon.process.pid}")
    peak_kibibytes = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1])
    assert peak_kibibytes / 1024 <= 1.2 * MEMORY_MEBIBYTES


@pytest.mark.slow
def test_training_on_long_texts_stays_within_budget(start_daemon):
    api = start_daemon(*OPTIONS).admin
    query = SEQUENCE + "SELECT uniform(i) AS x, hex(zeroblob(1000)) || i AS text FROM n LIMIT 80000"
    api.run("sql", catalogue="t", query=query)
    api.run("train", catalogue="t", model="m", members=1, max_components=1)
    assert_peak_memory_is_within_budget(api.daemon)


@pytest.mark.slow
def test_median_histogram_stays_within_budget(start_daemon):
    api = start_daemon(*OPTIONS).admin
    values = np.random.default_rng(1).random(10**6, np.float32)
    content = io.BytesIO()
    np.save(content, np.rec.fromarrays([values, values], names="x,y"))
    api.upload("t", content.getvalue())
    for _ in range(19):
        api.post("/v1/catalogues/t/rows", data=content.getvalue())
    params = {"columns": "x", "bins": 1, "of": "y", "stats": "median"}
    histogram = api.get("/v1/catalogues/t/histogram", params=params).json()
    assert histogram["stats"]["median"] == pytest.approx([np.median(values)], rel=1e-5)
    assert_peak_memory_is_within_budget(api.daemon)


@pytest.mark.slow
def test_mode_of_many_leaves_stays_within_budget(start_daemon):
    api = start_daemon(*OPTIONS).admin
    generator = np.random.default_rng(1)
    products = (
        " * ".join(f"Gaussian(V{j}|mean={mean:.3f};stdev=1.0)" for j, mean in enumerate(means))
        for means in generator.normal(size=(2000, 50))
    )
    text = "(" + " + ".join(f"0.0005*(({product}))" for product in products) + ")"
    api.put("/v1/models/m?format=spflow", data=text)
    assert api.post("/v1/models/m/mode", json={}, expect=None).status_code in (200, 413)
    assert_peak_memory_is_within_budget(api.daemon)


def test_rows_appended_to_queued_training_are_not_read(api):
    api.upload("t", "x\n" + "".join(f"{i / 7}\n" for i in range(100)))
    blocker = start_endless_job(api)
    job = submit_job(api, "train", catalogue="t", model="m")
    wait_until(lambda: api.get(job).json()["stage"] == "waiting for memory")
    api.post("/v1/catalogues/t/rows", data="x\n" + "0.5\n" * 1000)
    cancel_job(api, blocker)
    assert api.wait(job)["result"]["rows"] == 100


def test_sql_job_does_not_reserve_its_memory_limit(daemon, api):
    blocker = start_endless_job(api)
    other = daemon.create_user()
    job = submit_job(other, "sql", catalogue="n", query="SELECT count(*)")
    assert other.get(job, params={"wait": 30}).json()["phase"] == "COMPLETED"
    cancel_job(api, blocker)


def test_spilled_rows_count_towards_quota(daemon):
    api = daemon.create_user(storage_quota=1 << 20)
    rows = SEQUENCE + "SELECT zeroblob(9999) AS padding, i FROM n LIMIT 5000"
    query = f"SELECT length(padding) FROM (SELECT * FROM ({rows}) ORDER BY -i LIMIT 1e9) LIMIT 1"
    assert "quota" in get_job_error(api, "sql", query=query)


def test_job_records_count_towards_quota(daemon):
    api = daemon.create_user(storage_quota=100_000)
    request = {"catalogue": "o", "query": "SELECT x'ff' -- " + "x" * 60_000}
    jobs = [api.run("sql", phase="ERROR", **request) for _ in range(2)]
    assert "job records" in get_error_detail(api, "sql", 413, **request)
    api.delete(f"/v1/jobs/{jobs[0]['id']}", expect=204)
    api.run("sql", phase="ERROR", **request)


def test_replacement_within_quota_succeeds(daemon):
    api = daemon.create_user(storage_quota=100_000)
    query = SEQUENCE + "SELECT uniform(i) FROM n LIMIT 8000"
    for _ in range(2):
        api.run("sql", catalogue="o", query=query, replace=True)


def test_jobs_of_disabled_user_stop(daemon, api):
    running = start_endless_job(api)
    queued = submit_job(api, "sql", catalogue="o", query=SEQUENCE + "SELECT count(*) FROM n")
    for is_disabled in (True, False):
        daemon.admin.request("PATCH", f"/v1/users/{api.name}", json={"disabled": is_disabled})
    for job in (running, queued):
        assert api.get(job, params={"wait": 30}).json()["phase"] == "ABORTED"


def test_only_administrator_lists_and_cancels_other_users_jobs(daemon, api):
    job, other = start_endless_job(api), daemon.create_user()
    other.get("/v1/jobs", params={"user": api.name}, expect=403)
    other.post(f"{job}/cancel", expect=404)
    listed = daemon.admin.get("/v1/jobs", params={"user": api.name}).json()["results"]
    assert [f"/v1/jobs/{summary['id']}" for summary in listed] == [job]
    assert daemon.admin.post(f"{job}/cancel", expect=202).json()["request"] is None
    api.wait(job, "ABORTED")


def test_further_jobs_of_one_user_have_lower_priority(daemon, api):
    def get_nice_values():
        threads = Path(f"/proc/{daemon.process.pid}/task").iterdir()
        return {os.getpriority(os.PRIO_PROCESS, int(thread.name)) for thread in threads}

    jobs = [start_endless_job(api, name) for name in ("first", "second")]
    wait_until(lambda: min(os.nice(0) + 8, 19) in get_nice_values(), timeout=30)
    for job in jobs:
        cancel_job(api, job)
