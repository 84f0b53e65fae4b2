"""Validates responses against schema/openapi.yaml.

A member that the schema does not describe is also a violation. As a pytest plugin, this
module checks every response that the system tests receive through the harness:

    PYTHONPATH=tests pytest -p support.contract
"""

import json
import re
from urllib.parse import urlsplit

import pytest
import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from support.harness import ROOT, Client

PATH = ROOT / "schema" / "openapi.yaml"
DOCUMENT = yaml.load(PATH.read_text(), yaml.CSafeLoader)
VALIDATOR = Draft202012Validator(DOCUMENT)
MAX_CHECKED_BYTES = 100_000  # validation in Python is slow


def resolve_reference(node):
    """Returns the target of the node's $ref, or the node if it has none."""
    target = DOCUMENT if "$ref" in node else node
    for segment in node.get("$ref", "#").split("/")[1:]:
        target = target[segment]
    return target


OPERATIONS = {
    (method.upper(), path): operation
    | {
        "parameters": [
            *map(resolve_reference, item.get("parameters", []) + operation.get("parameters", []))
        ]
    }
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def find_operation(method, path):
    """Returns the key in OPERATIONS that matches the request, or None."""
    for key in sorted(OPERATIONS, key=lambda key: key[1].count("{")):
        if key[0] == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", key[1]), path):
            return key
    return None


def expand_schema(schema, is_valid=lambda schema: True):
    """Yields `schema` and its subschemas for the same value, with the alternatives that pass
    `is_valid`.
    """
    yield schema
    alternatives = schema.get("oneOf", []) + schema.get("anyOf", [])
    subschemas = [resolve_reference(schema)] if "$ref" in schema else []
    subschemas += schema.get("allOf", []) + [*filter(is_valid, alternatives)]
    subschemas += [schema["then"]] if "if" in schema and is_valid(schema["if"]) else []
    for subschema in subschemas:
        yield from expand_schema(subschema, is_valid)


def find_undescribed_members(value, schemas, location):
    """Yields the paths of members that no schema describes. An object without `properties` may
    have any.
    """
    if not isinstance(value, (dict, list)):
        return

    def is_valid(schema):
        return VALIDATOR.evolve(schema=schema).is_valid(value)

    schemas = [subschema for schema in schemas for subschema in expand_schema(schema, is_valid)]
    if isinstance(value, list):
        for item in value:
            yield from find_undescribed_members(
                item, [s["items"] for s in schemas if "items" in s], location + "[]"
            )
        return
    for name, member in value.items():
        member_schemas = [s["properties"][name] for s in schemas if name in s.get("properties", {})]
        member_schemas = member_schemas or [
            s["additionalProperties"] for s in schemas if s.get("additionalProperties")
        ]
        if not member_schemas and any("properties" in schema for schema in schemas):
            yield f"{location}.{name}"
        yield from find_undescribed_members(member, member_schemas, f"{location}.{name}")


def validate_value(value, schema, location):
    error = best_match(VALIDATOR.evolve(schema=schema).iter_errors(value))
    if error:
        return [f"{location}{error.json_path[1:]}: {error.message[:300]}"]
    return [
        f"{member_path} is not in openapi.yaml"
        for member_path in set(find_undescribed_members(value, [schema], location))
    ]


def find_violations(response):
    """Returns a message for each violation of the document by a `requests` response."""
    request = response.request
    key = find_operation(request.method, urlsplit(request.url).path)
    if not key:
        return []
    responses = OPERATIONS[key]["responses"]
    response_spec = responses.get(str(response.status_code) if response.ok else "default")
    location = f"{key[0]} {key[1]} {response.status_code}"
    if not response_spec:
        return [f"{location} is not in openapi.yaml"]
    content = resolve_reference(response_spec).get("content", {})
    media_type = response.headers.get("Content-Type", "").split(";")[0]
    if "*/*" in content:
        return []
    if media_type not in content:
        return [f"{location} {media_type} is not in openapi.yaml"] if media_type or content else []
    schema = content[media_type].get("schema")
    if not schema or len(response.content) > MAX_CHECKED_BYTES:
        return []
    return validate_value(response.json(), schema, location + " response")


def get_body_schema(key):
    body = resolve_reference(OPERATIONS[key].get("requestBody", {}))
    return body.get("content", {}).get("application/json", {}).get("schema")


def list_fields(schema, prefix=""):
    """Returns the dotted paths of a request's leaf fields, excluding constants."""
    names = set()
    for subschema in expand_schema(schema):
        for name, member in subschema.get("properties", {}).items():
            if "const" not in member:
                names |= list_fields(member, f"{prefix}{name}.") or {prefix + name}
    return names


@pytest.fixture(autouse=True)
def check_every_response(monkeypatch):
    violations = []
    send = Client.request

    def send_and_check(*arguments, **options):
        response = send(*arguments, **options)
        violations.extend(find_violations(response))
        return response

    monkeypatch.setattr(Client, "request", send_and_check)
    yield
    assert not violations, json.dumps(sorted(set(violations)), indent=1)
