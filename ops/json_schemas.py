"""JSON Schemas of our messages and files, made from the types that check or describe them."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from schemas.action import Action
from schemas.column_map import ColumnMap
from schemas.costs import Costs
from schemas.dead_letter import DeadLetter
from schemas.decision import Decision
from schemas.label import Label
from schemas.manifest import Feature, Manifest
from schemas.report import Report
from schemas.transaction import RawFacts, Transaction, transaction_fields

_WE_WRITE: dict[str, type[BaseModel]] = {
    "decision": Decision,
    "action": Action,
    "dead-letter": DeadLetter,
    "report": Report,
}
_FILES: dict[str, type[BaseModel]] = {"costs": Costs, "column-map": ColumnMap, "manifest": Manifest}
_NUMERAL = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


class _Incoming(GenerateJsonSchema):
    """Adds the other forms in which a producer may send a value. pydantic takes them, but does not say so."""

    def chain_schema(self, schema: core_schema.ChainSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["steps"][-1])  # the step with the limits

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        text = super().str_schema(schema)
        return text | {"type": ["string", "integer"]} if schema.get("coerce_numbers_to_str") else text

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": _NUMERAL}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"enum": [True, False, 1, 0, "true", "false", "1", "0", "1.0", "0.0"]}

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        epoch = {"type": ["number", "string"], "minimum": 0, "pattern": _NUMERAL}
        return {"anyOf": [super().datetime_schema(schema), epoch]}


def json_schemas(features: Sequence[Feature] = ()) -> dict[str, JsonSchemaValue]:
    """By name. `features` are those of the model that is to score the transactions."""
    incoming: dict[str, type[BaseModel]] = {"transaction": _transaction(features), "label": Label}
    schemas = {
        **{name: each.model_json_schema(schema_generator=_Incoming) for name, each in incoming.items()},
        **{name: each.model_json_schema(mode="serialization") for name, each in _WE_WRITE.items()},
        **{name: each.model_json_schema() for name, each in _FILES.items()},
    }
    return {name: {"$schema": GenerateJsonSchema.schema_dialect} | each for name, each in schemas.items()}


def _transaction(features: Sequence[Feature]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for name, field in (Transaction.model_fields | RawFacts.model_fields).items()
    }
    types = transaction_fields(features)
    for number, feature in enumerate(features):
        fields.pop(feature.name, None)
        # Under an alias, because a feature may have any name, such as `schema` or `_x`.
        field = Field(
            None if feature.gaps else ..., alias=feature.name, description="A feature of the model."
        )
        fields[f"feature_{number}"] = types[feature.name], field
    return create_model("Transaction", __doc__=Transaction.__doc__, **fields)
