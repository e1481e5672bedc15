"""The application context: settings, beans, and the starters that declare them."""

from mainspring.context.beans.container import BeanInfo
from mainspring.context.beans.definition import BeanOptions, Definition, Dependency
from mainspring.context.beans.injection import Injector
from mainspring.context.config.binding import bind, mapping_at
from mainspring.context.config.placeholders import without_unresolved
from mainspring.context.config.settings import Settings
from mainspring.context.config.sources import Layer
from mainspring.context.config.untyped import from_variable
from mainspring.context.config.yaml_files import read_yaml

__all__ = [
    "BeanInfo",
    "BeanOptions",
    "Definition",
    "Dependency",
    "Injector",
    "Layer",
    "Settings",
    "bind",
    "from_variable",
    "mapping_at",
    "read_yaml",
    "without_unresolved",
]
