import json
from typing import Annotated, Generic, Literal, Optional, TypeVar

import pytest
from pydantic import BaseModel, Field

from mainspring import InputError, tool
from mainspring_starters.temporal.references import refer_to, resolve
from tests.support.refunds import Clerk, Count, refund, today

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]


@pytest.mark.parametrize(
    "code",
    [
        *(today, refund, Count, int, Page[Count]),
        *(list[Count], dict[str, tuple[int, ...]], Count | None, Optional[Literal["a", 1]]),  # noqa: UP045
    ],
    ids=lambda code: getattr(code, "__name__", "union"),
)
def test_what_can_be_imported_arrives_as_itself(code):
    assert resolve(json.loads(json.dumps(refer_to(code, "output"))), "output") == code


@pytest.mark.parametrize(
    "code",
    [
        lambda: None,
        Clerk(),
        Clerk().call,
        tool(approval=True)(refund),  # its name leads to the function as it was first marked
        Annotated[int, Field(gt=0)],
        type("Script", (), {"__module__": "__main__"}),
    ],
    ids=["lambda", "instance", "method", "marked again", "annotated", "main"],
)
def test_what_a_worker_would_not_get_exactly_is_refused(code):
    with pytest.raises(InputError, match="tools=: a worker could not import"):
        refer_to(code, "tools")
