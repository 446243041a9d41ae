"""Routes calls on Spark Connect's objects through PySpark's public classes.

Programs patch `pyspark.sql.DataFrameWriter` and test for it with `isinstance`, but the objects that
they get are Spark Connect's. So each public method forwards to Connect's, and Connect's objects
inherit the public methods.
"""

from __future__ import annotations

import functools
import importlib
from types import FunctionType
from typing import Any, Callable

# By their module, which has the same name in `pyspark.sql` and `pyspark.sql.connect`.
_CLASSES = {
    "catalog": "Catalog",
    "column": "Column",
    "dataframe": "DataFrame DataFrameNaFunctions DataFrameStatFunctions",
    "group": "GroupedData PandasCogroupedOps",
    "merge": "MergeIntoWriter",
    "observation": "Observation",
    "readwriter": "DataFrameReader DataFrameWriter DataFrameWriterV2",
    "tvf": "TableValuedFunction",
    "udf": "UDFRegistration",
    "udtf": "UDTFRegistration",
    "window": "WindowSpec",
}
_ATTRIBUTES = (property, functools.cached_property)

# For each public class: its module, the class that Connect's must inherit, and the names that it
# forwards. They are noted before the program can replace any.
_forwarding: dict[type, tuple[str, type, list[str]]] = {}


def forward(public: type, name: str, call: Callable[..., Any]) -> None:
    """Replaces a method or a property of the class by one of the same kind that runs `call`."""
    original = _member(public, name)
    if not isinstance(original, _ATTRIBUTES):
        setattr(public, name, functools.wraps(original)(call))
        return
    call.__doc__ = original.__doc__
    attribute = type(original)(call)
    if isinstance(attribute, functools.cached_property):
        attribute.__set_name__(public, name)
    setattr(public, name, attribute)


def _member(owner: type, name: str) -> Any:  # noqa: ANN401
    return next((vars(base)[name] for base in owner.__mro__ if name in vars(base)), None)


def _forward_to_connect(public: type, name: str) -> None:
    original = _member(public, name)
    is_attribute = isinstance(original, _ATTRIBUTES)

    def call(self: Any, /, *arguments: object, **named: object) -> object:  # noqa: ANN401
        owner = type(self)
        member, receiver = getattr(owner, "_connect_members", {}).get(name, original), self
        # Unlike classic's, Connect's `parquet` calls `save`. Such a call must not meet a patch.
        if plain_class := vars(owner).get("_connect_class"):
            receiver = object.__new__(plain_class)
            receiver.__dict__ = self.__dict__
        if is_attribute:
            return member.__get__(receiver, type(receiver))
        result = member(receiver, *arguments, **named)
        return self if result is receiver else result

    forward(public, name, call)


def install() -> None:
    """Makes the public classes forward. It runs before the program, and does not import Connect."""
    for module, names in _CLASSES.items():
        for class_name in names.split():
            home = "pandas.group_ops" if class_name == "PandasCogroupedOps" else module
            public = base = getattr(importlib.import_module(f"pyspark.sql.{home}"), class_name)
            forwarded = [
                name
                for name in dir(public)
                if name[0] != "_"
                and isinstance(_member(public, name), (FunctionType, *_ATTRIBUTES))
            ]
            for name in forwarded:
                _forward_to_connect(public, name)
            if class_name == "DataFrame":
                # Programs also patch this subclass, which is a DataFrame's own in classic PySpark.
                base = importlib.import_module("pyspark.sql.classic.dataframe").DataFrame
                _remove(base, forwarded)
            _forwarding[public] = module, base, forwarded


def _remove(owner: type, names: list[str]) -> None:
    for name in vars(owner).keys() & names:
        delattr(owner, name)


def adopt_connect() -> None:
    """Makes Connect's objects inherit from the public classes, once its own methods are final."""
    for public, (module, base, forwarded) in _forwarding.items():
        connect = getattr(importlib.import_module(f"pyspark.sql.connect.{module}"), public.__name__)
        members = {name: vars(connect)[name] for name in vars(connect).keys() & forwarded}
        if issubclass(connect, public):
            _remove(connect, forwarded)
            connect.__bases__, connect._connect_members = (base,), members
        else:
            _merge(public, connect, members)


def _merge(public: type, connect: Any, members: dict[str, object]) -> None:  # noqa: ANN401
    """Python cannot give `connect` a new base, so its instances get a subclass of both classes."""
    private = {
        name: _member(connect, name)
        for name in dir(connect)
        if name not in members and (name == "__init__" or not name.startswith("__"))
    }
    namespace = private | {
        "__module__": public.__module__,
        "_connect_class": connect,
        "_connect_members": members,
    }
    merged = type(public.__name__, (public, connect), namespace)
    connect.__new__ = staticmethod(lambda *_, **__: object.__new__(merged))
