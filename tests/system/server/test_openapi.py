"""schema/openapi.yaml agrees with the daemon's route table, and cosmoctl covers it."""

import json
import re
import subprocess

import pytest
from openapi_spec_validator import validate

from support import contract
from support.commandline import load_commands
from support.contract import DOCUMENT, OPERATIONS, get_body_schema, list_fields, resolve_reference
from support.harness import COSMOD

SCHEMAS = DOCUMENT["components"]["schemas"]
JOB_REQUESTS = {
    resolve_reference(request)["properties"]["kind"]["const"]: request
    for request in SCHEMAS["JobRequest"]["oneOf"]
}


@pytest.fixture(scope="module")
def routes():
    table = json.loads(subprocess.check_output([COSMOD, "--routes"]))
    return {(route["method"], route["path"]): route for route in table}


def get_query_names(key):
    return {
        parameter["name"]
        for parameter in OPERATIONS[key]["parameters"]
        if parameter["in"] == "query"
    }


@pytest.mark.slow
def test_document_is_valid_openapi():
    validate(DOCUMENT)


def test_daemon_serves_document(api):
    assert api.get("/openapi.yaml").content == contract.PATH.read_bytes()
    assert api.get("/healthz").json()["version"] == DOCUMENT["info"]["version"]


def test_operations_match_route_table(routes):
    assert set(OPERATIONS) == set(routes)


def test_each_operation_matches_its_route(routes):
    for key, operation in OPERATIONS.items():
        route = routes[key]
        body = (
            "json" if get_body_schema(key) else "file" if "requestBody" in operation else "nothing"
        )
        in_path = [
            parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "path"
        ]
        in_query = {"*"} if "conditions" in get_query_names(key) else get_query_names(key)
        assert (key, body, operation["x-access"]) == (key, route["body"], route["access"])
        assert (key, in_query) == (key, set(route["parameters"]))
        assert in_path == re.findall(r"\{(\w+)\}", route["path"]), key
        assert (operation.get("security") == []) == (route["access"] == "public"), key


def test_daemon_accepts_each_job_kind(api):
    assert set(JOB_REQUESTS) <= set(SCHEMAS["JobKind"]["enum"])
    for kind in SCHEMAS["JobKind"]["enum"]:
        api.get("/v1/jobs", params={"kind": kind})


def test_contract_check_detects_violations(api):
    response = api.get("/v1/me")
    assert contract.find_violations(response) == []
    for change, expected_text in [
        ({"admin": 1}, "not of type"),
        ({"new": 1}, "new is not in openapi.yaml"),
    ]:
        response._content = json.dumps(api.get("/v1/me").json() | change).encode()
        assert expected_text in contract.find_violations(response)[0]


def list_operations(command):
    """Yields the keys of the operations that `command` can call."""
    kinds = [option["placeholder"] for option in command["options"] if option["key"] == "/kind"]
    for path in filter(None, (command["path"], command["longer_path"])):
        for kind in re.findall(r"\w+", kinds[0]) if kinds else [""]:
            key = contract.find_operation(
                command["method"], path.replace("{kind}", kind).split("?")[0]
            )
            assert key, f"{command['name']} calls {path}, which is not in openapi.yaml"
            yield key


def test_cosmoctl_covers_every_operation():
    used = {key for command in load_commands() for key in list_operations(command)}
    machine_operations = {
        key for key in OPERATIONS if OPERATIONS[key]["x-access"] in ("task", "public")
    }
    # The options --resumable and --only select these.
    optional_operations = {("PUT", "/v1/uploads/{upload}")} | {
        ("PUT", f"/v1/{kind}s/{{name}}/access") for kind in ("catalogue", "model", "chain")
    }
    unused = set(OPERATIONS) - used - machine_operations - optional_operations
    assert unused == {("GET", "/v1/openapi.yaml")}
    assert {command["job_kind"] for command in load_commands()} - {None} == set(JOB_REQUESTS)


@pytest.mark.parametrize("command", load_commands(), ids=lambda command: command["name"])
def test_command_options_match_request_fields(command):
    keys = {option["key"] for option in command["options"]}
    in_query = {key[1:] or "conditions" for key in keys if key[0] == "?"}
    in_body = {key for key in keys if key[0] not in "?/@"}
    parameters, fields = set(), set()
    for key in list_operations(command):
        parameters |= get_query_names(key)
        schema = JOB_REQUESTS.get(command["job_kind"]) or get_body_schema(key)
        fields |= list_fields(schema) if schema else set()
    assert in_query <= parameters
    assert parameters - in_query <= {"offset", "limit", "paged", "wait"}, (
        "only paging and waiting may lack an option"
    )
    assert in_body == fields
