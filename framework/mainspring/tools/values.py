"""A call's validated values: as the tool gets them, as people see them, and as an identity."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from decimal import Decimal
from enum import Enum
from functools import cached_property
from operator import itemgetter
from typing import Any

from pydantic import BaseModel, RootModel, Secret, SecretBytes, SecretStr
from pydantic_core import PydanticSerializationError, to_jsonable_python

from mainspring.messages.runs import Decision
from mainspring.support.redaction import MASK

_MAX_INTEGER_DIGITS = 100
_PLAIN = frozenset((str, int, bool, type(None)))
_TIME = re.compile(r'(?<=")\d{4}-[\d:.TZ+-]+(?=")')
_canonical = json.JSONEncoder(sort_keys=True, default=repr).encode


class Validated:
    """`values` go to the tool. `data` is the same as JSON, with defaults, less secret types."""

    def __init__(
        self,
        given: dict[str, Any],
        validate: Callable[[Any], dict[str, Any]],
        *,
        fixed_defaults: bool = False,
    ) -> None:
        self._given, self._validate, self._fixed_defaults = given, validate, fixed_defaults
        self.values = validate(given)
        self.secrets: list[Any] = []
        self._instants: dict[str, str] = {}  # each time as it is shown, and in UTC
        self.data: dict[str, Any] = self._as_data(self.values, given)

    @cached_property
    def identities(self) -> set[str]:
        """Two calls that share one are the same, however they spell a value or a default.

        A default can be made afresh for each call, as an id is. Validating again shows which.
        """
        views = [self.data]
        if not self._fixed_defaults and self.data != self._given:
            again = Validated(self._given, self._validate).data
            chosen = {name: value for name, value in self.data.items() if name in self._given}
            views += [chosen, _common(self.data, again)]
        identities = {_canonical([view, self.secrets]) for view in views}
        if not self._instants:
            return identities
        return {_TIME.sub(lambda t: self._instants.get(t[0], t[0]), text) for text in identities}

    def digest(self) -> str:
        return hashlib.sha256(_canonical([self.data, self.secrets]).encode()).hexdigest()

    def _as_data(self, value: Any, given: Any) -> Any:
        """Field by field, since a model's own serialisers can leave out what the tool gets."""
        if type(value) in _PLAIN:
            return value
        if isinstance(value, dict | Mapping):
            known = given if isinstance(given, dict) else {}
            keys = [key if type(key) is str else str(self._as_data(key, None)) for key in value]
            pairs = sorted(zip(keys, value.values(), strict=True), key=itemgetter(0))
            data = {key: self._as_data(item, known.get(key)) for key, item in pairs}
            return {key: data[key] for key in (*known, *data) if key in data}
        if isinstance(value, list | tuple):
            sent = given if isinstance(given, list) and len(given) == len(value) else None
            return [self._as_data(item, sent and sent[i]) for i, item in enumerate(value)]
        if isinstance(value, Set):
            return sorted((self._as_data(item, None) for item in value), key=_canonical)
        if isinstance(value, SecretStr | SecretBytes | Secret):
            self.secrets.append(value.get_secret_value())
            return MASK
        if isinstance(value, datetime) and value.tzinfo and MINYEAR < value.year < MAXYEAR:
            self._instants[_scalar(value)] = _scalar(value.astimezone(UTC))
        if (parts := _parts_of(value)) is not value:
            return self._as_data(parts, given)
        try:
            return _scalar(value)
        except PydanticSerializationError:  # an object that a validator made
            return type(value).__name__ if given is None else given


def spelling(arguments: dict[str, Any]) -> str:
    """The identity of arguments as they were written."""
    return _canonical(arguments)


def with_earlier_defaults(given: Any, earlier: Any, now: Any) -> Any:
    """`given`, and from `earlier` each default that is another one `now`."""
    if isinstance(given, dict) and isinstance(earlier, dict) and isinstance(now, dict):
        return given | {
            key: with_earlier_defaults(given[key], value, now.get(key)) if key in given else value
            for key, value in earlier.items()
            if value != now.get(key)
        }
    lists = [each for each in (given, earlier, now) if isinstance(each, list)]
    if len(lists) == 3 and len(given) == len(earlier) == len(now):
        return [*map(with_earlier_defaults, *lists)]
    return given


def _common(one: Any, other: Any) -> Any:
    """What two validations of the same arguments agree on."""
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _common(value, other.get(key)) for key, value in one.items()}
    if isinstance(one, list) and isinstance(other, list):
        return [*map(_common, one, other)]
    return one if one == other else None


def _parts_of(value: Any) -> Any:
    if isinstance(value, RootModel):
        return value.root
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        aliases = {
            n: f.validation_alias for n, f in fields.items() if type(f.validation_alias) is str
        }
        return {aliases.get(name, name): item for name, item in value}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return value.value if isinstance(value, Enum) else value


def _scalar(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return _number(Decimal(str(value)))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return to_jsonable_python(value)


def _number(number: Decimal) -> int | float | str:
    """5, 5.0 and 5.00 are one amount. It stays text if a JSON number would change it."""
    if not number.is_finite() or abs(number.adjusted()) > _MAX_INTEGER_DIGITS:
        return str(number)
    if number == number.to_integral_value():
        return int(number)
    return float(number) if Decimal(str(float(number))) == number else f"{number:f}".rstrip("0")


@dataclass(frozen=True, slots=True)
class Clearance:
    """A valid call's values, and the terms on which it may run."""

    validated: Validated
    decision: Decision | None = None  # given while the run was paused
    preview: str | None = None  # taken when approval was first asked for
    warning: str | None = None  # why a person must approve it
    refusal: str | None = None  # why it must not run, as the model is told
