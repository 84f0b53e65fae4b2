"""Untidy and damaged model files, and text that must stay text in an export."""

import json
import struct

from pytest import approx

from support.models import Model


def test_discrete_spflow_histogram_keeps_its_values(api):
    model = Model.upload_file(api, "Histogram(V0|[0.,1.,4.,5.];[0.2,0.3,0.5];[0.,1.,4.])")
    summary = model.query_target("V0")
    assert summary["probabilities"] == approx({"0": 0.2, "1": 0.3, "4": 0.5})
    assert summary["mean"] == approx(2.3)


def test_continuous_histogram_stays_continuous_through_spflow(api):
    model = Model.upload_file(api, "Histogram(V0|[0,1,2];[0.5,0.5];[0.5,1.5])")
    copy = Model.upload_file(api, model.export_file("spflow"), name="copy")
    assert copy.query_target("V0")["mean"] == approx(1)


def test_deeprob_export_has_no_sd_that_deeprob_rejects(api):
    model = Model.upload_file(api, "Gaussian(V0|mean=1;stdev=1e-7)")
    [leaf] = json.loads(model.export_file("deeprob"))["nodes"]
    assert 1e-5 < leaf["params"]["stddev"] < 1.1e-5


def test_background_flag_on_a_leaf_root_is_rejected(api):
    """The flag follows the last node's parameters, which are its mean and variance."""
    content = Model.upload_file(api, "Gaussian(V0|mean=3;stdev=2)").export_file()
    parameters = struct.pack("<2d", 3, 4)
    damaged = content.replace(parameters + bytes(4), parameters + struct.pack("<I", 1))
    assert damaged != content
    response = api.put("/v1/models/damaged", data=damaged, expect=400)
    assert "background" in response.json()["detail"]


def test_graphviz_export_escapes_control_characters(api):
    api.upload("c", json.dumps([{"a\x1b[2Jb": 1.5}, {"a\x1b[2Jb": 2.5}]))
    api.run("train", catalogue="c", model="m")
    text = Model(api).export_file("dot")
    assert b"[2Jb" in text and b"\x1b" not in text


def test_training_and_mode_fit_in_a_small_memory_budget(start_daemon):
    """The text alone exceeds the budget, and so does a vectorised pass over the leaves."""
    api = start_daemon("--memory", "128M").admin
    sequence = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
    columns = "SELECT uniform(i) AS x, hex(zeroblob(1000)) || i AS note FROM n LIMIT 70000"
    api.run("sql", catalogue="c", query=sequence + columns)
    result = api.run("train", catalogue="c", model="m", members=1, max_components=1)["result"]
    assert (result["rows"], result["left_out"][0]["column"]) == (70000, "note")

    products = (
        " * ".join(f"Gaussian(V{j}|mean={9 * i};stdev={2 if i else 1})" for j in range(500))
        for i in range(100)
    )
    model = Model.upload_file(api, "(" + " + ".join(f"0.01*({text})" for text in products) + ")")
    assert list(model.post_query("mode")["values"].values()) == approx([0] * 500, abs=1e-3)
