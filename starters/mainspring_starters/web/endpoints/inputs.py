"""What several endpoints take."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict

from mainspring.agent import MAX_ID_CHARS

Limit = Annotated[int, Query(ge=1, le=1000)]
"""A query parameter for the length of a list."""

Cursor = Annotated[str | None, Query(max_length=4000, description="The last item's `cursor`.")]
"""A query parameter for the next page of a list."""

# No NUL, which a database may refuse to compare with anything.
Name = Annotated[str | None, Query(max_length=MAX_ID_CHARS, pattern=r"^[^\x00]*$")]
"""An optional query parameter for a name or an id."""


class Body(BaseModel):
    """A mistyped field is refused, and `"approved": "no"` is not read as anything."""

    model_config = ConfigDict(extra="forbid", strict=True)


def accepts(request: Request, media_type: str) -> bool:
    return media_type in request.headers.get("accept", "").lower()
