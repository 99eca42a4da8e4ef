"""The OpenAPI description of `POST /v1/move`, taken from the published JSON Schema."""

import json
from importlib import resources
from typing import Any

from fastapi import FastAPI

SCHEMA_TEXT = resources.files("bhabhi_env._protocol").joinpath("schema.json").read_text("utf-8")
_PARTS = json.loads(SCHEMA_TEXT.replace("#/$defs/", "#/components/schemas/"))["$defs"]


def _content(part: str, **more: Any) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{part}"}
    return {"content": {"application/json": {"schema": schema, **more}}}


_EXAMPLES = {example["id"]: {"value": example} for example in _PARTS["request"]["examples"]}
MOVE = {
    "requestBody": {"required": True, **_content("request", examples=_EXAMPLES)},
    "responses": {
        "200": {"description": "The move", **_content("reply")},
        "400": {"description": "The body is not JSON, or is too large", **_content("error")},
        "422": {"description": "The request cannot be answered", **_content("error")},
    },
}


def add_schemas(app: FastAPI) -> None:
    """Put the parts that `MOVE` refers to in the app's description."""
    describe = app.openapi

    def with_schemas() -> dict[str, Any]:
        description = describe()
        description.setdefault("components", {}).setdefault("schemas", {}).update(_PARTS)
        return description

    app.openapi = with_schemas  # type: ignore[method-assign]
