"""Holds the service's answers against its OpenAPI description."""
import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator

SERVICE = Path(__file__).resolve().parents[2] / "producer" / "service"
DESCRIPTION = json.loads((SERVICE / "openapi.json").read_text())
OPERATIONS = {(method.upper(), path): operation
              for path, methods in DESCRIPTION["paths"].items() for method, operation in methods.items()}


def resolved(item):
    if "$ref" not in item:
        return item
    *_, kind, name = item["$ref"].split("/")
    return DESCRIPTION["components"][kind][name]


def validate(value, schema):
    Draft202012Validator({**schema, "components": DESCRIPTION["components"]}).validate(value)


def check(value, name):
    validate(value, {"$ref": f"#/components/schemas/{name}"})


def check_answer(method, target, answer):
    """The schemas require every field that they name, and allow no other."""
    for (its_method, path), operation in OPERATIONS.items():
        if its_method == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), target.partition("?")[0]):
            response = resolved(operation["responses"][str(answer.status)])
            assert all(header in answer.headers for header in response.get("headers", ()))
            assert ("content" in response) == bool(answer.body)
            for media_type, content in response.get("content", {}).items():
                assert answer.headers.get_content_type() == media_type
                validate(answer.json if media_type == "application/json" else answer.body.decode(), content["schema"])
