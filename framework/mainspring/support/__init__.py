"""Small things that the framework and starters both need: text, tasks, logs and masking."""

from mainspring.support.imports import import_object, lazy_exports
from mainspring.support.log import Log, fields_of
from mainspring.support.redaction import CONTEXT_CHARS, MASK, MASK_FOR_MODEL, whereabouts
from mainspring.support.schema import TAGGED_CALLS
from mainspring.support.secret_fields import has_secret_fields, secrets_in
from mainspring.support.tasks import Uncancellable, awaited, cancel_and_wait, uninterrupted
from mainspring.support.text import defuse, from_json, to_json, well_formed
from mainspring.support.validation import InvalidArguments, SchemaCheck

__all__ = [
    "CONTEXT_CHARS",
    "MASK",
    "MASK_FOR_MODEL",
    "TAGGED_CALLS",
    "InvalidArguments",
    "Log",
    "SchemaCheck",
    "Uncancellable",
    "awaited",
    "cancel_and_wait",
    "defuse",
    "fields_of",
    "from_json",
    "has_secret_fields",
    "import_object",
    "lazy_exports",
    "secrets_in",
    "to_json",
    "uninterrupted",
    "well_formed",
    "whereabouts",
]
