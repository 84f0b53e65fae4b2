"""Tests of the history job on real and synthetic merger trees."""

import h5py
import pandas as pd
import pytest

from support.derive import (
    get_error_detail,
    get_job_error,
    get_problem,
    read_catalogue,
    run_failing_job,
)

# Galaxy 1 has two progenitors. The branch of the more massive one skips snapshot 1.
UNORDERED_TREES = "id,desc_id,snapshot,m\n9,7,0,2\n1,-1,3,9\n5,1,2,1\n7,1,2,6\n20,-1,3,4\n"


def run_history(api, **request):
    api.run("history", catalogue="out", replace=True, **request)
    return read_catalogue(api, "out")


def test_all_link_kinds_give_same_history(api):
    api.run("simulate", catalogue="u", haloes=3000, box={"mesh": 8})
    query = "SELECT *, iif(GalaxyID < TopLeafID, GalaxyID + 1, -1) AS First FROM u_trees"
    api.run("sql", catalogue="shuffled", query=query + " ORDER BY random()")
    request = {"trees": "shuffled", "galaxies": "u", "columns": ["M200"], "snapshots": [12, 27, 23]}
    actual = run_history(api, **request)
    trees = read_catalogue(api, "u_trees")
    main_branch = trees[
        trees.GalaxyID <= trees.groupby(trees.GalaxyID // 100).TopLeafID.transform("first")
    ]
    expected = (
        main_branch.assign(root=main_branch.GalaxyID // 100)
        .pivot(index="root", columns="SnapNum")
        .M200
    )
    for snapshot in request["snapshots"]:
        assert actual[f"M200_{snapshot}"].equals(
            expected[snapshot].reset_index(drop=True).astype(float)
        )
    assert 0.05 < actual.M200_12.isna().mean() < 0.9
    for links in ({"progenitor": "First"}, {"descendant": "DescendantID"}):
        assert run_history(api, links=links, **request).equals(actual)


def test_deep_shared_branch_is_traversed_in_linear_time(api):
    """Without path compression this takes 10¹¹ steps. The branch skips snapshot 7."""
    query = """
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 500000)
        SELECT -i AS GalaxyID, 0 AS TopLeafID, i AS SnapNum FROM n WHERE i <> 7"""
    api.run("sql", catalogue="deep", query=query)
    request = {"trees": "deep", "galaxies": "deep", "columns": ["GalaxyID"]}
    api.run("history", catalogue="out", snapshots=[3, 7, 1000], **request)
    added = api.get("/v1/catalogues/out").json()["columns"][3:]
    assert [(column["missing"], column["min"], column["max"]) for column in added] == [
        (3, -3, -3),
        (499999, None, None),
        (999, -1000, -1000),
    ]


def test_millennium_history_matches_pandas(api, data):
    path = data / "other_sims" / "millenniumTestTrees.csv"
    api.upload("trees", path)
    trees = pd.read_csv(path, comment="#")
    heaviest = trees.sort_values(["np", "haloId"], ascending=[False, True])
    for links, progenitors in (({}, trees.sort_values("haloId")), ({"mass": "np"}, heaviest)):
        actual = run_history(
            api, trees="trees", columns=["np"], snapshots=[62, 40, 20], links=links
        )
        assert len(actual) == (trees.snapNum == 63).sum()
        main_branch = {row.descendantId: row for row in progenitors[::-1].itertuples()}
        for root in actual.itertuples():
            branch, halo = {}, root
            while halo := main_branch.get(halo.haloId):
                branch[halo.snapNum] = halo.np
            for snapshot in (62, 40, 20):
                cell = getattr(root, f"np_{snapshot}")
                assert (None if pd.isna(cell) else cell) == branch.get(snapshot)


def test_sublink_ids_above_2_pow_53_are_exact(api, data):
    path = data / "other_sims" / "sublink_mpb_565261.hdf5"
    api.upload("branch", path)
    request = {"trees": "branch", "columns": ["SubhaloID"], "snapshots": [98, 50, 1]}
    job = api.run("history", catalogue="out", **request)
    actual = read_catalogue(api, "out")
    with h5py.File(path) as file:
        ids = dict(zip(file["SnapNum"][:], file["SubhaloID"][:], strict=True))
    assert (actual.SubhaloID_98[0], actual.SubhaloID_50[0]) == (ids[98], ids[50])
    assert actual.SubhaloID_1.isna().all()
    assert "snapshot 1" in job["result"]["warnings"][0]["message"]


def test_eagle_history_by_redshift_matches_pandas(api, data):
    path = data / "eagle" / "L50_mainbranch.csv"
    api.upload("branches", path)
    links = {"id": "DescGalaxyID", "descendant": "DescID", "redshift": "z"}
    actual = run_history(api, trees="branches", columns=["DMmass"], redshifts=[0.5], links=links)
    table = pd.read_csv(path).query("z < 0.51")
    table = table.groupby("ProjGalaxyID").filter(
        lambda rows: len(rows) == 6
    )  # omit a branch with a gap
    expected = table[(table.z - 0.5).abs() < 0.01].set_index("ProjGalaxyID").DMmass
    assert len(actual) == 428
    assert actual.set_index("DescGalaxyID")["DMmass_z0.5"].dropna().to_dict() == pytest.approx(
        expected.to_dict()
    )


def test_large_ids_are_exact_and_redshifts_match_within_tolerance(api):
    root = 2**60 + 1
    rows = [f"{root + i},{root + 2},{z}" for i, z in enumerate([0, 0.503, 1.004])]
    api.upload("t", "GalaxyID,TopLeafID,Redshift\n" + "\n".join(rows))
    job = api.run(
        "history", catalogue="out", trees="t", columns=["GalaxyID"], redshifts=[0.5, 1, 0.53]
    )
    actual = read_catalogue(api, "out")
    assert (actual["GalaxyID_z0.5"][0], actual["GalaxyID_z1"][0]) == (root + 1, root + 2)
    assert actual["GalaxyID_z0.53"].isna().all()
    assert [warning["code"] for warning in job["warnings"]] == ["time_not_in_trees"]
    assert job["result"]["warnings"] == job["warnings"]
    assert api.get("/v1/catalogues/out").json()["warnings"] == job["warnings"]


def test_ambiguous_descendant_links_require_mass(api):
    api.upload("t", UNORDERED_TREES)
    request = {"trees": "t", "columns": ["id"], "snapshots": [0, 1, 2]}
    job = run_failing_job(api, "history", **request)
    assert '"mass"' in job["error"] and job["error_field"] == "links.mass"
    actual = run_history(api, links={"mass": "m"}, **request).fillna(0)
    assert actual[["id", "id_2", "id_1", "id_0"]].values.tolist() == [[1, 7, 0, 9], [20, 0, 0, 0]]
    earlier = run_history(api, links={"mass": "m"}, at=2, where={"m": {"min": 2}}, **request)
    assert earlier[["id", "id_2", "id_0"]].values.tolist() == [[7, 7, 9]]


@pytest.mark.parametrize(
    ("rows", "expected_text"),
    [
        ("1,2,5\n2,1,5\n", "not form a tree"),
        ("1,-1,5\n1,-1,4\n", "unique"),
        ("1.5,-1,5\n", "exact integer"),
    ],
)
def test_invalid_trees_fail_job(api, rows, expected_text):
    api.upload("t", "id,desc_id,snapshot\n" + rows)
    assert expected_text in get_job_error(api, "history", trees="t", columns=["id"], snapshots=[4])


def test_invalid_request_is_rejected_on_submission(api):
    api.upload("t", UNORDERED_TREES)
    api.upload("plain", "a,b\n1,2\n")

    def get_detail(**changes):
        request = {"catalogue": "x", "trees": "t", "columns": ["m"], "snapshots": [1], **changes}
        return get_error_detail(api, "history", **request)

    assert "no tree links" in get_detail(trees="plain")
    assert '"snapshot"' in get_detail(columns=["snapshots"])
    assert "m_1" in get_detail(snapshots=[1, 1])
    assert "not both" in get_detail(redshifts=[1])
    assert "redshift" in get_detail(snapshots=None, redshifts=[1])
    assert '"id"' in get_detail(galaxies="plain")


@pytest.mark.parametrize(
    ("changes", "field"),
    [({"links": {"id": "idd"}}, "links.id"), ({"where": "mm>1"}, "where")],
)
def test_mistyped_column_names_its_field(api, changes, field):
    api.upload("t", UNORDERED_TREES)
    request = {"catalogue": "x", "trees": "t", "columns": ["m"], "snapshots": [1], **changes}
    problem = get_problem(api, "history", **request)
    assert problem["field"] == field and "did you mean" in problem["detail"]


@pytest.mark.parametrize("extra_column", ["mainLeafId", "other"])
def test_millennium_haloes_are_linked_by_halo_id(api, extra_column):
    api.upload(
        "t",
        f"haloID,subHaloID,firstProgenitorId,descendantId,{extra_column},snapNum,np\n"
        "0,6300,1,-1,2,63,300\n1,6200,2,0,2,62,200\n2,6100,-1,1,2,61,100\n",
    )
    request = {"trees": "t", "columns": ["np"], "snapshots": [62, 61]}
    assert run_history(api, **request)[["np_62", "np_61"]].to_numpy().tolist() == [[200, 100]]
    links = {"id": "subHaloID", "progenitor": "firstProgenitorId"}
    job = run_failing_job(api, "history", links=links, **request)
    assert job["error_field"] == "links"
    assert "none of the 2 links" in job["error"]


@pytest.mark.parametrize("link", ["FirstProgenitorID", "DescendantID"])
def test_only_links_within_the_time_range_are_unresolved(api, link):
    def get_warning_codes(ids):
        step = 1 if link == "FirstProgenitorID" else -1
        rows = "".join(f"{i},{i + step},{9 - i % 10}\n" for i in ids)
        api.upload("t", f"GalaxyID,{link},SnapNum\n{rows}", replace=True)
        request = {"trees": "t", "columns": ["GalaxyID"], "snapshots": [6], "replace": True}
        job = api.run("history", catalogue="out", **request)
        return [warning["code"] for warning in job["warnings"]]

    assert get_warning_codes([1, 2, 3, 11, 12, 13]) == []
    assert get_warning_codes([1, 2, 3, 11, 13]) == ["unresolved_links"]
