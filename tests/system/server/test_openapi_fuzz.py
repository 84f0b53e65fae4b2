"""Schemathesis sends valid and invalid requests, generated from schema/openapi.yaml, to a small
daemon. No response may be a 5xx or violate the document.

COSMOD_FUZZ_EXAMPLES sets the number of requests for each operation. If it is set, each run
generates different requests.
"""

import copy
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from support import contract
from support.harness import ACTIVE_PHASES, Daemon

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLE_COUNT = os.environ.get("COSMOD_FUZZ_EXAMPLES")
LIMITS = "--memory 256M --storage-quota 64M --max-upload 1M --threads 1 --sql-seconds 2"
NAME = "u"  # of a catalogue, a model and a chain
COLUMNS = ["M200", "NumOfSubhalos", "StellarMass", "x", "y", "z"]
TABLE = "M200,NumOfSubhalos,x,y,z\n1e12,3,1,2,3\n,0,-5,50,1e-300\n"


def restrict_to_existing_names(document):
    """Returns a copy of `document` whose names refer to existing resources, so that requests
    pass the first validation.
    """
    document = copy.deepcopy(document)
    components = document["components"]
    components["schemas"] |= {
        "Reference": {"enum": [NAME]},
        "Name": {"enum": ["new"]},
        "Column": {"enum": COLUMNS},
        "Replace": {"const": True},
        "Executor": {"const": "local"},
        "Triple": {"const": ["x", "y", "z"]},
        "AxisLengths": {"enum": [8, 16]},
        "Tracers": {"enum": [{"position": ["x", "y", "z"], "bias": b} for b in (1, "estimate")]},
    }
    chain = components["schemas"]["ChainData"]
    chain["required"] += ["catalogue", "box"]
    chain["properties"]["tracers"] = components["schemas"]["Tracers"]
    chain["properties"]["box"]["required"] = ["size", "mesh"]
    defaults = {"group": "", "delimiter": ",", "decimal": ".", "header": True, "skip": 0}
    for name, value in defaults.items():
        components["parameters"][name]["schema"] = {"const": value}
    components["parameters"]["conditions"]["schema"]["propertyNames"] = {"enum": COLUMNS}
    components["requestBodies"]["Table"]["content"] = {"text/plain": {"schema": {"const": TABLE}}}
    return document


SCHEMA = schemathesis.openapi.from_dict(contract.DOCUMENT)
RESTRICTED_SCHEMA = schemathesis.openapi.from_dict(restrict_to_existing_names(contract.DOCUMENT))
# Excludes event streams, which may not end, and token revocation, which may revoke the test's
# token.
OPERATION_KEYS = [
    key
    for key in contract.OPERATIONS
    if not key[1].endswith("/events") and key != ("DELETE", "/v1/tokens/{id}")
]


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fuzz")
    with Daemon(directory / "data", *LIMITS.split(), "--import-hosts", "none") as daemon:
        api = daemon.admin
        universe = api.run("simulate", catalogue=NAME, haloes=500, box={"size": 100, "mesh": 16})
        api.run("train", catalogue=NAME, model=NAME, columns=COLUMNS)
        data = {part: universe["result"][part] for part in ("box", "tracers")}
        api.post("/v1/chains", json={"name": NAME, "catalogue": NAME, "samples": 20, **data})
        api.wait(f"/v1/chains/{NAME}")
        yield api


def rewrite_path(case):
    """Directs reads to the existing resources, and deletions and replacements away from them."""
    path = case.path_parameters or {}
    if "name" in path:
        is_destructive = case.method in ("DELETE", "PUT") and not case.path.endswith("/access")
        path["name"] = f"unused{len(str(path['name']))}" if is_destructive else NAME
    if "user" in path:
        path["user"] = f"unused{path['user']}"
    if "field" in path and len(str(path["field"])) % 4:
        path.update(field="final", index=0)


def cancel_active_jobs(api):
    for job in api.get("/v1/jobs", params={"phase": ",".join(ACTIVE_PHASES)}).json()["results"]:
        if api.get(f"/v1/jobs/{job['id']}?wait=0.3").json()["phase"] in ACTIVE_PHASES:
            api.post(f"/v1/jobs/{job['id']}/cancel", expect=None)
        assert contract.find_violations(api.get(f"/v1/jobs/{job['id']}?wait=60")) == []


@pytest.mark.slow
@pytest.mark.parametrize("key", OPERATION_KEYS, ids=" ".join)
def test_generated_requests_conform_and_cause_no_5xx(admin, key):
    operation = SCHEMA[key[1]][key[0]]
    strategy = operation.as_strategy() | RESTRICTED_SCHEMA[key[1]][key[0]].as_strategy()
    if contract.OPERATIONS[key]["parameters"] or contract.get_body_schema(key):
        strategy |= operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

    @settings(
        max_examples=int(EXAMPLE_COUNT or 5),
        derandomize=not EXAMPLE_COUNT,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def send_case(generated):
        parts = ("path_parameters", "query", "body", "media_type")
        case = operation.Case(**{part: getattr(generated, part) for part in parts})
        rewrite_path(case)
        case.call_and_validate(
            admin.daemon.url,
            admin.session,
            headers={"Authorization": f"Bearer {admin.token}"},
            checks=CHECKS,
        )
        if case.method == "POST":
            cancel_active_jobs(admin)

    send_case()
