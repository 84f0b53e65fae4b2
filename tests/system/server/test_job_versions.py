"""A job reads the versions that it was submitted with, and a stale or failed one changes nothing.

The daemon has one slot of each class, so a job stays queued behind an endless one.
"""

import threading

import pytest

from support.derive import MockArchive, read_catalogue
from support.harness import Daemon, wait_until
from support.jobs import cancel_job, start_endless_job, submit_job, wait_until_executing

SMALL_UNIVERSE = {"catalogue": "u", "haloes": 300, "box": {"mesh": 8}}
CHAIN = {
    "name": "c",
    "catalogue": "u",
    "model": "lognormal",
    "box": {"size": 400, "mesh": 8},
    "tracers": {"position": ["x", "y", "z"], "bias": 1.0},
    "replicas": 1,
    "samples": 4,
    "keep": 2,
}
MEAN_FIELD = "/v1/chains/c/fields/initial?stat=mean&format=npy"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    options = ["--short-slots", 1, "--long-slots", 1, "--threads", 1]
    with Daemon(tmp_path_factory.mktemp("versions") / "data", *options) as shared:
        yield shared


def read_values(api, name):
    return list(read_catalogue(api, name).x)


def list_resources(api):
    return [api.get(f"/v1/{kind}").json()["results"] for kind in ("catalogues", "models")]


def get_used_bytes(api):
    return api.get("/v1/me").json()["storage_used"]


@pytest.mark.parametrize("change", ["replace", "append", "delete"])
def test_queued_job_reads_submitted_version(api, change):
    submitted = api.upload("a", "x\n1\n2\n")
    blocker = start_endless_job(api)
    job = submit_job(api, "sql", catalogue="o", query="SELECT x FROM a")
    if change == "replace":
        api.upload("a", "x\n7\n", replace="true")
    elif change == "append":
        api.post("/v1/catalogues/a/rows", data="x\n7\n")
    else:
        api.delete("/v1/catalogues/a")
    cancel_job(api, blocker)
    inputs = api.wait(job)["inputs"]
    assert read_values(api, "o") == [1, 2]
    recorded = {key: submitted[key] for key in ("name", "version", "checksum")}
    assert inputs == [{"kind": "catalogue", **recorded}]


def test_restarted_job_reads_submitted_version(start_daemon):
    daemon = start_daemon("--short-slots", 1)
    api = daemon.admin
    api.upload("a", "x\n1\n2\n")
    blocker = start_endless_job(api)
    job = submit_job(api, "sql", catalogue="o", query="SELECT x FROM a")
    api.upload("a", "x\n7\n", replace="true")
    daemon.kill()
    daemon.start()
    api.upload("garbage", "x\n1\n")
    api.delete("/v1/catalogues/garbage")  # collects garbage
    cancel_job(api, blocker)
    api.wait(job)
    assert read_values(api, "o") == [1, 2]


def test_later_job_wins_if_it_finishes_last(api):
    api.upload("o", "x\n0\n")
    blocker = start_endless_job(api)
    jobs = [
        submit_job(api, "sql", catalogue="o", query=f"SELECT {x} AS x", replace=True)
        for x in (1, 2)
    ]
    cancel_job(api, blocker)
    for job in jobs:
        api.wait(job)
    assert read_values(api, "o") == [2]


def test_later_job_wins_if_it_finishes_first(start_daemon):
    with MockArchive() as archive:
        api = start_daemon("--import-hosts", archive.host).admin
        is_released = threading.Event()
        archive.serve(lambda request: is_released.wait() and request.send_body("x\n1\n"))
        api.upload("o", "x\n0\n")
        slow = submit_job(api, "import", catalogue="o", url=archive.url, replace=True)
        api.run("sql", catalogue="o", query="SELECT 2 AS x", replace=True)
        is_released.set()
        state = api.wait(slow, "ERROR")
    assert (state["error_code"], state["result"]) == ("conflict", None)
    assert read_values(api, "o") == [2]


def test_append_during_replacing_job_is_kept(api):
    api.upload("a", "x\n1\n")
    blocker = start_endless_job(api)
    job = submit_job(api, "sql", catalogue="a", query="SELECT -x AS x FROM a", replace=True)
    api.post("/v1/catalogues/a/rows", data="x\n2\n")
    cancel_job(api, blocker)
    assert '"a" was written after' in api.wait(job, "ERROR")["error"]
    assert read_values(api, "a") == [1, 2]


def test_preconditions_apply_to_job_output(api):
    api.upload("o", "x\n0\n")
    request = {"kind": "sql", "catalogue": "o", "query": "SELECT 1 AS x", "replace": True}
    api.post("/v1/jobs", json=request, headers={"If-None-Match": "*"}, expect=412)
    etag = api.get("/v1/catalogues/o").headers["ETag"]
    api.wait(api.post("/v1/jobs", json=request, headers={"If-Match": etag}).headers["Location"])
    api.post("/v1/jobs", json=request, headers={"If-Match": etag}, expect=412)


@pytest.mark.parametrize("condition", ["reads_output", "if_match"])
def test_job_that_depends_on_its_output_keeps_earlier_jobs_update(api, condition):
    version = api.upload("a", "x\n1\n")["version"]
    blocker = start_endless_job(api)
    first = submit_job(api, "sql", catalogue="a", query="SELECT x + 1 AS x FROM a", replace=True)
    query, headers = {
        "reads_output": ("SELECT x * 10 AS x FROM a", {}),
        "if_match": ("SELECT 10 AS x", {"If-Match": version}),
    }[condition]
    request = {"kind": "sql", "catalogue": "a", "query": query, "replace": True}
    second = api.post("/v1/jobs", json=request, headers=headers).headers["Location"]
    cancel_job(api, blocker)
    api.wait(first)
    assert api.wait(second, "ERROR")["error_code"] == "conflict"
    assert read_values(api, "a") == [2]


@pytest.mark.parametrize("change", ["unshare", "unshare_and_delete", "replace"])
def test_queued_job_reads_only_input_that_is_still_shared(api, daemon, change):
    owner = daemon.create_user()
    owner.upload("a", "x\n1\n")
    owner.put("/v1/catalogues/a/access", json={"readers": [api.name]})
    blocker = start_endless_job(api)
    job = submit_job(api, "sql", catalogue="o", query=f'SELECT x FROM "{owner.name}:a"')
    if change == "replace":
        owner.upload("a", "x\n7\n", replace="true")
    else:
        owner.put("/v1/catalogues/a/access", json={"readers": []})
    if change == "unshare_and_delete":
        owner.delete("/v1/catalogues/a")
    cancel_job(api, blocker)
    if change == "replace":
        api.wait(job)
        assert read_values(api, "o") == [1]
    else:
        state = api.wait(job, "ERROR")
        assert state["error_code"] == "not_found" and "unshared" in state["error"]
        api.get("/v1/catalogues/o", expect=404)


def test_submission_names_readers_of_secondary_output(api, daemon):
    reader = daemon.create_user()
    api.upload("u_trees", "x\n1\n")
    api.put("/v1/catalogues/u_trees/access", json={"readers": [reader.name]})
    response = api.post("/v1/jobs", json={"kind": "simulate", **SMALL_UNIVERSE, "replace": True})
    [warning] = response.json()["warnings"]
    assert warning["code"] == "shared_resource"
    assert '"u_trees"' in warning["message"] and reader.name in warning["message"]
    api.wait(response.headers["Location"])


def test_cancelled_simulation_changes_nothing(api):
    api.run("simulate", **SMALL_UNIVERSE)
    before, used_bytes = list_resources(api), get_used_bytes(api)
    job = submit_job(api, "simulate", **SMALL_UNIVERSE | {"haloes": 10**8}, seed=2, replace=True)
    wait_until(lambda: api.get(job).json()["progress"] > 0.33)  # the field has been written
    assert list_resources(api) == before
    cancel_job(api, job)
    assert (list_resources(api), get_used_bytes(api)) == (before, used_bytes)


def test_simulation_removes_only_its_own_unrequested_outputs(api):
    api.run("simulate", **SMALL_UNIVERSE)
    api.upload("u_trees", "x\n1\n", replace="true")
    api.run("simulate", **SMALL_UNIVERSE, field=False, trees=False, replace=True)
    api.get("/v1/catalogues/u_field", expect=404)
    assert read_values(api, "u_trees") == [1]


def test_cancelled_paper_study_stores_nothing(api):
    job = submit_job(api, "paper", name="s", haloes=3000)
    wait_until(lambda: get_used_bytes(api) > 0)
    cancel_job(api, job)
    assert (list_resources(api), get_used_bytes(api)) == ([[], []], 0)


@pytest.fixture
def finished_field(api):
    api.run("simulate", **SMALL_UNIVERSE, trees=False, field=False)
    api.post("/v1/chains", json=CHAIN, expect=202)
    api.wait("/v1/chains/c")
    return api.get(MEAN_FIELD).content


def test_finished_chain_survives_failed_replacement(api, finished_field):
    api.upload("empty", "x,y,z\n1,,\n,2,\n,,3\n")
    api.post("/v1/chains", json=CHAIN | {"catalogue": "empty", "replace": True}, expect=202)
    state = api.wait("/v1/chains/c")
    assert api.get(MEAN_FIELD).content == finished_field
    assert state["replacement"]["phase"] == "ERROR"
    assert "replacement_failed" in [warning["code"] for warning in state["warnings"]]
    api.delete(f"/v1/jobs/{state['replacement']['job']}", expect=204)
    assert api.get("/v1/chains/c").json()["replacement"] is None


def test_finished_chain_survives_cancelled_replacement(api, finished_field):
    used_bytes = get_used_bytes(api)
    request = CHAIN | {"samples": 10**5, "replace": True}
    job = f"/v1/jobs/{api.post('/v1/chains', json=request).json()['job']}"
    wait_until(lambda: api.get("/v1/chains/c").json()["draws"] > 4)
    api.post("/v1/chains/c/pause")
    assert api.wait("/v1/chains/c", "SUSPENDED")["name"] == "c"
    assert api.get(MEAN_FIELD).content == finished_field
    api.post("/v1/chains/c/resume")
    wait_until_executing(api, job)
    cancel_job(api, job)
    assert api.wait("/v1/chains/c")["draws"] == 4
    assert (api.get(MEAN_FIELD).content, get_used_bytes(api)) == (finished_field, used_bytes)


def test_completed_replacement_takes_the_name_and_can_be_extended(api, finished_field):
    api.post("/v1/chains", json=CHAIN | {"samples": 6, "seed": 2, "replace": True})
    state = api.wait("/v1/chains/c")
    assert (state["draws"], state["replacement"]) == (6, None)
    assert api.get(MEAN_FIELD).content != finished_field
    api.post("/v1/chains/c/extend", json={"samples": 8})
    assert api.wait("/v1/chains/c")["draws"] == 8


def test_chain_paused_before_it_starts_rejects_changed_input(api):
    api.run("simulate", **SMALL_UNIVERSE, trees=False, field=False)
    api.post("/v1/chains", json=CHAIN | {"name": "blocker", "samples": 10**5})
    api.post("/v1/chains", json=CHAIN)
    api.post("/v1/chains/c/pause")
    api.delete("/v1/chains/blocker")
    api.run("simulate", **SMALL_UNIVERSE, trees=False, field=False, seed=2, replace=True)
    api.post("/v1/chains/c/resume")
    assert '"u" was changed' in api.wait("/v1/chains/c", "ERROR")["error"]
