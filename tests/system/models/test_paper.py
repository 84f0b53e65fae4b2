"""The paper job and `cosmoctl paper`, on synthetic trees, uploaded trees and a mock of EAGLE."""

import json
import sqlite3
import subprocess

import numpy as np
import pandas as pd
import pytest

from support.derive import MockArchive, read_catalogue
from support.harness import COSMOCTL, wait_until

SHORT_STUDY_OPTIONS = ("--history", "23", "--early", "16")
SHORT_STUDY = {
    "kind": "paper",
    "name": "s",
    "haloes": 300,
    "history": [23],
    "early": [16],
    "splits": 2,
}


def run_paper(api, *arguments, expected_exit_status=0):
    process = subprocess.run(
        [COSMOCTL, "paper", *arguments], env=api.get_environment(), capture_output=True, text=True
    )
    assert process.returncode == expected_exit_status, process.stderr
    return process.stderr if expected_exit_status else process.stdout


@pytest.mark.slow
def test_study_recovers_simulated_history_dependence(api):
    report = json.loads(run_paper(api, "s", "--haloes", "2500", "--json", *SHORT_STUDY_OPTIONS))
    assert report["synthetic"]
    assert [table["table"] for table in report["tables"]] == [2, 3, None, 4, 5, None]
    for table in report["tables"]:
        for feature in table["one_bit"]["features"]:
            assert feature["mse"] + feature["accuracy"] == pytest.approx(1)
    gains = {row["feature"]: row for row in report["history"][0]["features"]}
    assert 1 - gains["StellarMass"]["r2_with"] < 0.9 * (1 - gains["StellarMass"]["r2_without"])
    low, high = gains["StellarMass"]["gain_interval"]
    assert 0 < low < gains["StellarMass"]["gain"] < high

    last, early, trees = (read_catalogue(api, name) for name in ("s_1", "s_2", "s_trees"))
    assert {c for c in last if c.endswith("_23")} == {
        f"{c}_23" for c in ("GroupMass", "M200", "R200", "NumOfSubhalos")
    }
    assert report["tables"][0]["continuous"]["training_rows"] == (last.held_out == 0).sum()
    tested = trees[trees.GalaxyID.isin(last.GalaxyID[last.held_out == 1])]
    subtrees = zip(tested.GalaxyID, tested.LastProgID, strict=True)
    progenitors = np.concatenate([np.arange(first, last + 1) for first, last in subtrees])
    allowed = trees[(trees.SnapNum == 16) & ~trees.GalaxyID.isin(progenitors)]
    assert list(early.GalaxyID) == list(allowed.GalaxyID)

    inputs = last[last.held_out == 1].drop(columns=["BlackHoleMass", "VelDisp", "Vmax"])
    inputs = inputs[inputs.StellarMass > 0]
    predicted = api.post(
        "/v1/models/s_1_continuous/predict?targets=StellarMass&stats=log10_mean&flag=false&format=csv",
        data=inputs.to_csv(index=False),
    ).text.split()[1:]
    errors = np.log10(inputs.StellarMass) - np.array(predicted, float)
    reported = report["tables"][0]["continuous"]["features"][1]
    assert reported["mse"] == pytest.approx(np.mean(errors**2), rel=1e-4)


def create_eagle_database(trees):
    """Returns `trees` in EAGLE's table layout, with a third of the galaxies as satellites."""
    database = sqlite3.connect(":memory:", check_same_thread=False)
    trees = trees.assign(GroupID=trees.GalaxyID, MassType_DM=trees.M200, Mass=trees.M200)
    trees = trees.assign(SubGroupNumber=(trees.GalaxyID // 100 % 3 == 0).astype(int))
    trees = trees.rename(columns={"M200": "Group_M_Crit200", "R200": "Group_R_Crit200"})
    for name in ("Ref", "DMONLY_"):
        for table in ("Subhalo", "FOF"):
            trees.to_sql(f"{name}L0100N1504_{table}", database)
    stars = trees[trees.StellarMass > 0].rename(columns={"StellarMass": "Mass_Star"})
    for size in (30, 50):
        apertures = stars.assign(ApertureSize=size, Mass_Star=stars.Mass_Star * (size / 30))
        apertures.to_sql("RefL0100N1504_Aperture", database, if_exists="append")
    return database


def test_eagle_import_selects_by_halo_mass(start_daemon, tmp_path):
    def execute_query(request):
        rows = database.execute(request.query["SQL"].replace("DMONLY..", "DMONLY_"))
        lines = [[column[0] for column in rows.description], *rows]
        request.send_body("#OK\n" + "".join(",".join(map(str, line)) + "\n" for line in lines))

    with MockArchive() as archive:
        api = start_daemon("--import-hosts", archive.host).admin
        api.run("simulate", catalogue="u", haloes=300, box={"mesh": 8})
        database = create_eagle_database(read_catalogue(api, "u_trees"))
        archive.serve(execute_query)
        (password := tmp_path / "password").write_text("secret\n")
        account = ("--user", "me", "--password-file", password, "--from", archive.url)
        text = run_paper(api, "e", *account, *SHORT_STUDY_OPTIONS)
    assert {request.headers["Authorization"] for request in archive.requests} == {
        "Basic bWU6c2VjcmV0"
    }
    [job] = api.get("/v1/jobs?kind=paper").json()["results"]
    assert "secret" not in api.get(f"/v1/jobs/{job['id']}").text
    assert all(f"Table {number}." in text for number in (2, 3, 4, 5))
    haloes, studied = read_catalogue(api, "u"), read_catalogue(api, "e_1")
    centrals = haloes[haloes.GalaxyID // 100 % 3 != 0]
    np.testing.assert_allclose(studied.StellarMass, centrals.StellarMass)
    assert (studied.StellarMass == 0).any()
    assert studied.M200_23.min() < 1e10 < read_catalogue(api, "e_2").M200.min()


def test_dark_trees_give_only_tables_4_and_5(api):
    api.run("simulate", catalogue="u", haloes=200, box={"mesh": 8})
    text = run_paper(
        api, "d", "--dark-trees", "u_trees", "--halo-columns", "M200,Vmax", *SHORT_STUDY_OPTIONS
    )
    assert "SYNTHETIC" in text
    assert [f"Table {number}." in text for number in (2, 3, 4, 5)] == [False, False, True, True]
    assert "no rows" in run_paper(
        api, "x", "--trees", "u_trees", "--select", "M200 < 0", expected_exit_status=2
    )
    assert 'must be before "last"' in run_paper(api, "x", "--history", "28", expected_exit_status=2)
    assert "give only one of" in run_paper(
        api, "x", "--trees", "u_trees", "--haloes", "9", expected_exit_status=2
    )


@pytest.mark.parametrize("link", ["LastProgID", "DescendantID"])
def test_minor_progenitors_of_test_galaxies_are_not_trained_on(api, link):
    """Each tree has a root, a main progenitor and a minor one."""
    ids = np.arange(300)
    root, rank = ids - ids % 3, ids % 3
    trees = pd.DataFrame({"GalaxyID": ids, "SnapNum": np.where(rank, 16, 28)})
    trees["TopLeafID"] = np.where(rank, ids, ids + 1)
    trees[link] = root if link == "DescendantID" else np.where(rank, ids, ids + 2)
    trees[["M200", "Vmax"]] = np.random.default_rng(0).lognormal(size=(300, 2))
    api.upload("trees", trees.to_csv(index=False))
    request = {"dark_trees": "trees", "halo_columns": ["M200", "Vmax"], "splits": 2}
    api.run("paper", name="s", history=[16], early=[16], **request)
    last = read_catalogue(api, "s_3")
    is_tested = np.isin(root, last.GalaxyID[last.held_out == 1])
    assert is_tested.any()
    assert list(read_catalogue(api, "s_4").GalaxyID) == list(ids[(rank > 0) & ~is_tested])


def remove_timings(report):
    for table in report["tables"]:
        for protocol in ("one_bit", "continuous"):
            del table[protocol]["seconds"]
    return report


def test_job_restarts_after_crash_and_stores_evaluations(start_daemon):
    daemon = start_daemon()
    api = daemon.admin
    request = SHORT_STUDY | {"haloes": 1500}
    path = api.post("/v1/jobs", json=request, expect=202).headers["Location"]
    wait_until(lambda: (api.get(path).json()["progress"] or 0) > 0.15)
    daemon.kill()
    daemon.start()
    report = remove_timings(api.wait(path)["result"])
    assert any("requeued" in line["message"] for line in api.get(f"{path}/log").json()["results"])
    [evaluation] = api.get("/v1/models/s_1_continuous/evaluations").json()["results"]
    expected_r2 = report["tables"][0]["continuous"]["features"][1]["r2"]
    assert evaluation["targets"]["StellarMass"]["log10"]["r2"] == expected_r2
    assert remove_timings(api.run(**request, replace=True)["result"]) == report


def test_job_can_be_cancelled(api):
    path = api.post("/v1/jobs", json=SHORT_STUDY | {"haloes": 20000}, expect=202).headers[
        "Location"
    ]
    wait_until(lambda: api.get(path).json()["stage"])
    api.post(f"{path}/cancel", expect=202)
    api.wait(path, phase="ABORTED")


def test_concurrent_jobs_share_memory_budget(start_daemon):
    """The budget holds only one SQL step at a time."""
    api = start_daemon("--memory", "250M").admin
    requests = [SHORT_STUDY | {"name": name} for name in ("a", "b")]
    paths = [api.post("/v1/jobs", json=body, expect=202).headers["Location"] for body in requests]
    for path in paths:
        api.wait(path)


def test_existing_output_is_rejected_before_any_step(api):
    api.upload("s_4", "x\n1\n")
    assert api.post("/v1/jobs", json=SHORT_STUDY, expect=409).json()["field"] == "replace"
    assert api.get("/v1/catalogues").json()["count"] == 1


@pytest.mark.parametrize(
    ("request_fields", "status", "field"),
    [
        ({"name": "a/b"}, 400, "name"),
        ({"haloes": 0}, 400, "haloes"),
        ({"early": []}, 400, "early"),
        ({"box": "L0025N0376"}, 400, "box"),
        ({"user": "me"}, 400, "password"),
        ({"links": {"mas": "M200"}}, 400, "links.mas"),
        ({"dark_trees": "absent"}, 404, "dark_trees"),
        ({"trees": "trees", "select": "M200 >"}, 400, "select"),
    ],
)
def test_invalid_request_names_its_field(api, request_fields, status, field):
    api.upload("trees", "GalaxyID,SnapNum,M200\n1,28,1e12\n")
    request = {"kind": "paper", "name": "s", **request_fields}
    assert api.post("/v1/jobs", json=request, expect=status).json()["field"] == field


@pytest.mark.parametrize(
    ("request_fields", "field"),
    [
        ({"halo_columns": ["M20"]}, "halo_columns"),
        ({"galaxy_columns": ["StelarMass"]}, "galaxy_columns"),
        ({"halo_columns": ["M20"], "select": "M200 > 0"}, "halo_columns"),
        ({"links": {"id": "idd"}}, "links.id"),
        ({"links": {"snapshot": "ss"}}, "links.snapshot"),
    ],
)
def test_mistyped_column_names_its_field(api, request_fields, field):
    api.run("simulate", catalogue="u", haloes=100, field=False)
    request = {"kind": "paper", "name": "s", "trees": "u_trees", **request_fields}
    assert api.post("/v1/jobs", json=request, expect=400).json()["field"] == field
