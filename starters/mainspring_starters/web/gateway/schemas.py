"""A client's schemas."""

from mainspring import InputError
from mainspring.messages import Schema
from mainspring.support import SchemaCheck


def check_of(schema: Schema, owner: str) -> SchemaCheck:
    try:
        return SchemaCheck(schema)
    except ValueError as error:
        problem = str(error).partition("\n")[0]
        raise InputError(f"{owner} has no usable JSON Schema: {problem}") from None
