"""What several endpoints take."""

from datetime import MAXYEAR, MINYEAR, datetime
from typing import Annotated

from fastapi import Query, Request
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict

from mainspring.agent.agent import MAX_ID_CHARS


def _in_every_zone(moment: datetime) -> datetime:
    if moment.year in (MINYEAR, MAXYEAR):
        raise ValueError(f"the year must be after {MINYEAR} and before {MAXYEAR}")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_in_every_zone)]
Limit = Annotated[int, Query(ge=1, le=1000)]
# No NUL, which a database may refuse to compare with anything.
Name = Annotated[str | None, Query(max_length=MAX_ID_CHARS, pattern=r"^[^\x00]*$")]


class Body(BaseModel):
    """A mistyped field is refused, and `"approved": "no"` is not read as anything."""

    model_config = ConfigDict(extra="forbid", strict=True)


def accepts(request: Request, media_type: str) -> bool:
    return media_type in request.headers.get("accept", "").lower()
