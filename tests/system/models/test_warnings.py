"""Warnings and error fields of the model routes and jobs."""

import json

import numpy as np
import pandas as pd
import pytest

from support.models import Model


def make_catalogue():
    random = np.random.default_rng(0)
    mass = 10 ** random.uniform(11, 13, 500)
    stars = mass * random.lognormal(-4, 0.3, 500)
    return pd.DataFrame({"id": range(500), "mass": mass, "radius": np.cbrt(mass), "stars": stars})


@pytest.fixture(scope="module")
def model(daemon):
    options = {"inputs": ["mass", "radius"], "column_settings": {"mass": {"unit": "Msun"}}}
    return Model.train_on_table(daemon.create_user(), make_catalogue(), **options)


def get_messages(warnings):
    return {warning["code"]: warning["message"] for warning in warnings}


def get_header_messages(response):
    return get_messages(json.loads(response.headers["Cosmod-Warnings"]))


def test_training_warns_of_excluded_column(model):
    job = model.api.run("train", catalogue="m", model="other", members=1)
    assert '"id"' in get_messages(job["warnings"])["column_excluded"]


@pytest.mark.parametrize("route", ["query", "probability", "mode", "density", "covariance"])
def test_query_lists_evidence_warnings(model, route):
    assert model.post_query(route, given={"mass": 1e12})["warnings"] == []
    response = model.post_query(route, given={"mass": 1e16})
    [(code, message)] = get_messages(response["warnings"]).items()
    assert (code, message) == ("evidence_outside_training_data", f"{response['warning']}: mass")


def test_ignored_evidence_raises_warning(model):
    response = model.post_query("query", given={"mass": 1e12, "radius": 1e4})
    assert get_messages(response["warnings"])["evidence_ignored"].endswith("radius")
    assert "warning" not in response


def test_sample_sends_warning_in_headers(model):
    response = model.api.post(f"{model.path}/sample", json={"n": 1, "given": {"mass": 1e16}})
    messages = get_header_messages(response)
    assert response.headers["Cosmod-Warning"] == messages["evidence_outside_training_data"]


@pytest.mark.parametrize("route", ["predict?targets=stars", "score?given=mass"])
def test_table_route_sends_reader_and_range_warnings(model, route):
    body = "mass,stars\n1e12,2e10\nmass,stars\n1e16,2e10\n2e12,3e10\n"
    expected = get_messages(model.api.upload("repeated_header", body, replace="true")["warnings"])
    messages = get_header_messages(model.api.post(f"{model.path}/{route}", data=body))
    assert messages.pop("rows_outside_training_data").startswith("1 of 3 rows")
    assert messages == expected != {}


def test_mock_warns_of_flagged_rows_and_unused_inputs(model):
    model.api.upload("haloes", "mass\n1e12\n1e16\n-1\n")
    job = model.api.run("mock", model="m", catalogue="haloes", output="galaxies")
    messages = get_messages(job["warnings"])
    assert messages["unused_inputs"].endswith("radius")
    assert messages["rows_outside_training_data"].endswith(
        '1 of 3 rows have probability zero; see column "flag"'
    )


@pytest.mark.parametrize(
    ("request_fields", "field"),
    [
        ({"kind": "train", "model": "n", "columns": ["mas"]}, "columns"),
        ({"kind": "train", "model": "n", "learner": "forest"}, "learner"),
        ({"kind": "train", "model": "n", "weights": "absent"}, "weights"),
        (
            {"kind": "train", "model": "n", "column_settings": {"mass": {"kind": "x"}}},
            "column_settings.mass.kind",
        ),
        ({"kind": "mock", "model": "m", "output": "n"}, "prefix"),
        ({"kind": "mock", "model": "m", "output": "n", "keep": ["absent"]}, "keep"),
        (
            {"kind": "mock", "model": "m", "output": "n", "inputs": {"mass": "absent"}},
            "inputs.mass",
        ),
        ({"kind": "evaluate", "model": "m", "h": 0.7}, "h"),
        ({"kind": "evaluate", "model": "m", "inputs": {"mass": {"unit": "Msun/h"}}}, "h"),
        ({"kind": "evaluate", "model": "m", "preset": "paper"}, "preset"),
        ({"kind": "evaluate", "model": "m", "truth": {"stars": "absent"}}, "truth.stars"),
    ],
)
def test_invalid_job_names_its_field(model, request_fields, field):
    response = model.api.post("/v1/jobs", json={"catalogue": "m", **request_fields}, expect=400)
    assert response.json()["field"] == field
