"""The field types that messages share, and the limits on them."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field, GetPydanticSchema, StringConstraints
from pydantic_core import core_schema

MAX_MESSAGE_BYTES = 256 * 1024
MAX_NESTING = 200
MAX_TEXT_LENGTH = 256
MAX_AMOUNT = 1e10
MAX_NUMBER = 3.4e38  # models score in float32
FIRST_YEAR, LAST_YEAR = 1970, 2099


def _only(words: str, *types: core_schema.CoreSchema) -> GetPydanticSchema:
    """Admit these JSON types, the usual one first. Lax mode alone reads `true` as 1.00, and 1e22 as an id."""
    either = core_schema.union_schema(
        list(types),
        mode="left_to_right",
        custom_error_type="wrong_type",
        custom_error_message=f"Input should be {words}",
    )
    return GetPydanticSchema(lambda source, handler: core_schema.chain_schema([either, handler(source)]))


def _flag(_source: Any, _handler: Any) -> core_schema.CoreSchema:
    """Lax booleans take 1.0 and "1", but not "1.0"."""
    quoted_number = core_schema.chain_schema([core_schema.float_schema(), core_schema.bool_schema()])
    return core_schema.union_schema(
        [core_schema.bool_schema(), quoted_number],
        mode="left_to_right",
        custom_error_type="flag",
        custom_error_message="Input should be true or false, or 1 or 0",
    )


def _plain_key(name: str) -> str:
    if any(character in '"\\' or character < " " for character in name):
        raise ValueError("a name cannot hold a quote, a backslash or a control character; rename it")
    return name


Text = Annotated[
    str,
    Field(min_length=1, max_length=MAX_TEXT_LENGTH, coerce_numbers_to_str=True),
    _only("an integer or text", core_schema.str_schema(strict=True), core_schema.int_schema(strict=True)),
]
Amount = Annotated[
    float,
    Field(ge=-MAX_AMOUNT, le=MAX_AMOUNT, allow_inf_nan=False),
    _only("a number or text", core_schema.float_schema(strict=True), core_schema.str_schema(strict=True)),
]
Number = Annotated[float, Field(ge=-MAX_NUMBER, le=MAX_NUMBER, allow_inf_nan=False)]
Latitude = Annotated[float, Field(ge=-90, le=90, allow_inf_nan=False)]
Longitude = Annotated[float, Field(ge=-180, le=180, allow_inf_nan=False)]
Probability = Annotated[float, Field(ge=0, le=1)]
Flag = Annotated[bool, GetPydanticSchema(_flag)]
Time = datetime
Currency = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, pattern=r"^[A-Za-z]{3}$")]
FieldName = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH), AfterValidator(_plain_key)]
RunName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._:-]{1,64}$")]
