"""Error codes, error fields and warnings in responses and in stored jobs."""

import json
import sqlite3

import pytest

from support.harness import ROOT
from support.workload import GALAXIES, make_chain_request

TRAIN = {"kind": "train", "catalogue": "t", "model": "m"}
SCHEMA_1_JOB = (
    "INSERT INTO jobs VALUES (NULL, 1, 'sql', 'local', 1, 't', 0, 0, 1, ?, 0, 1, 2, ?, '{}', "
    "NULL, ?, NULL)"
)


@pytest.mark.parametrize(
    ("method", "path", "body", "code", "field"),
    [
        ("GET", "/v1/jobs?limt=1", None, "invalid_input", "limt"),
        ("GET", "/v1/jobs?limit=0", None, "invalid_input", "limit"),
        ("GET", "/v1/jobs?phase=DONE", None, "invalid_input", "phase"),
        ("GET", "/v1/catalogues/absent", None, "not_found", None),
        ("PUT", "/v1/catalogues/t", None, "conflict", "replace"),
        ("PUT", "/v1/catalogues/u?header=maybe", None, "invalid_input", "header"),
        ("PUT", "/v1/catalogues/t/access", {"readers": ["absent"]}, "invalid_input", "readers"),
        ("POST", "/v1/jobs", {"kind": "trian"}, "invalid_input", "kind"),
        ("POST", "/v1/jobs", TRAIN | {"executor": "cloud"}, "invalid_input", "executor"),
        ("POST", "/v1/jobs", TRAIN | {"catalogue": "absent"}, "not_found", "catalogue"),
        ("POST", "/v1/jobs", TRAIN | {"model": "a b"}, "invalid_input", "model"),
        (
            "POST",
            "/v1/chains",
            make_chain_request("c", "t", box={"sise": 1}),
            "invalid_input",
            "box.sise",
        ),
        (
            "POST",
            "/v1/chains",
            make_chain_request("c", "t", cosmology={"power_spectrum": "absent"}),
            "not_found",
            "cosmology.power_spectrum",
        ),
    ],
)
def test_problem_has_code_and_field(api, method, path, body, code, field):
    api.upload("t", GALAXIES)
    problem = api.request(method, path, json=body, expect=None).json()
    assert (problem["code"], problem["field"]) == (code, field), problem


def test_job_error_code_persists_after_restart(start_daemon):
    daemon = start_daemon("--storage-quota", 1000)
    job = daemon.admin.run("simulate", "ERROR", catalogue="u", haloes=500, box={"mesh": 16})
    assert (job["error_code"], job["error_field"], job["warnings"]) == ("too_large", None, [])
    daemon.stop()
    daemon.start()
    assert daemon.admin.get(f"/v1/jobs/{job['id']}").json() == job


def create_schema_1_database(data_directory, jobs):
    """Writes a database with one administrator and a job for each (phase, error, result)."""
    data_directory.mkdir()
    database = sqlite3.connect(data_directory / "cosmod.db")
    database.executescript(
        (ROOT / "schema/001-initial.sql").read_text()
        + "PRAGMA application_id = 0x436f736d; PRAGMA user_version = 1;"
        + "INSERT INTO users VALUES (1, 'admin', 1, 0, -1, -1, -1, 1);"
    )
    for phase, message, result in jobs:
        database.execute(SCHEMA_1_JOB, (phase, message, result and json.dumps(result)))
    database.commit()
    database.close()


def test_migration_converts_schema_1_jobs(start_daemon, tmp_path):
    messages = ['column "a" was renamed', "second"]
    result = {"catalogue": "t", "rows": 3}
    create_schema_1_database(
        tmp_path / "old",
        [
            ("COMPLETED", "", result | {"warnings": messages}),
            ("COMPLETED", "", result | {"warnings": []}),
            ("ERROR", "old message", None),
        ],
    )
    api = start_daemon(data_dir=tmp_path / "old").admin
    warned, clean, failed = (api.get(f"/v1/jobs/{job_id}").json() for job_id in (1, 2, 3))
    expected = [{"code": "unclassified", "message": message} for message in messages]
    assert warned["warnings"] == expected
    assert warned["result"] == result | {"warnings": expected}
    assert clean["warnings"] == clean["result"]["warnings"] == []
    assert (failed["error"], failed["error_code"], failed["warnings"]) == ("old message", None, [])
    assert api.get("/v1/admin/integrity").json()["ok"]


def test_warning_headers_are_ascii_bounded_and_exposed(start_daemon, tmp_path):
    messages = [f"Ω\n{index}" + "x" * 200 for index in range(50)]
    result = {"catalogue": "t", "rows": 3, "warnings": messages}
    create_schema_1_database(tmp_path / "old", [("COMPLETED", "", result)])
    origin = "https://a.example"
    api = start_daemon("--cors-origins", origin, data_dir=tmp_path / "old").admin
    response = api.get("/v1/jobs/1", headers={"Origin": origin})
    header = response.headers["Cosmod-Warnings"]
    *included, last = json.loads(header)
    assert header.isascii() and len(header) <= 3072
    assert included and included == response.json()["warnings"][: len(included)]
    assert last["code"] == "too_many_warnings" and str(50 - len(included)) in last["message"]
    assert response.headers["Cosmod-Warning"] == "???0" + "x" * 200
    assert "Cosmod-Warnings" in response.headers["Access-Control-Expose-Headers"]
    assert "Cosmod-Warnings" not in api.get("/v1/me").headers
