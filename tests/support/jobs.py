"""Helpers for the tests of the job queue."""

from support.harness import wait_until

SEQUENCE = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def submit_job(api, kind, **request):
    """Submits a job, and returns its path."""
    return api.post("/v1/jobs", json={"kind": kind, **request}, expect=202).headers["Location"]


def wait_until_executing(api, path):
    wait_until(lambda: api.get(path).json()["phase"] == "EXECUTING")


def start_endless_job(api, name="endless"):
    """Returns the path of a job that occupies a slot until it is cancelled."""
    path = submit_job(api, "sql", catalogue=name, query=SEQUENCE + "SELECT count(*) FROM n")
    wait_until_executing(api, path)
    return path


def cancel_job(api, path):
    api.post(f"{path}/cancel", expect=202)
    api.wait(path, "ABORTED")
