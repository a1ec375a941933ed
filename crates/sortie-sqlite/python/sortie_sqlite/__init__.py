"""Runs SQLite queries on a GPU or on every core, with SQLite's answers."""

import sqlite3
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from . import _native

__all__ = ["arrow", "load", "path"]


def path():
    """The path of the loadable extension."""
    files = Path(_native.__file__).parent.iterdir()
    return str(next(file for file in files if file.suffix in (".so", ".dylib", ".dll")))


def load(connection):
    """Adds the `sortie` virtual table to a `sqlite3.Connection`."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError("this Python's sqlite3 was built without loadable extensions")
    connection.enable_load_extension(True)
    try:
        connection.load_extension(path())
    finally:
        connection.enable_load_extension(False)


def arrow(connection, sql, parameters=(), *, offload="auto"):
    """Runs a query on a connection that `load` has been given, and returns a `pyarrow.Table`.

    `parameters` is a sequence or a mapping, as for `execute`. `offload` is "auto", "prefer",
    "require" or "never".
    """
    arguments = [sql, offload]
    if parameters:
        for pair in parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters, 1):
            arguments += pair
    importer = _importer()
    connection.execute(_call(len(arguments)), arguments).fetchall()
    return importer(_native.lib.sortie_arrow_stream()).read_all()


@cache
def _importer():
    import pyarrow

    return pyarrow.RecordBatchReader._import_from_c


@cache
def _call(arguments):
    return f"SELECT sortie_arrow({', '.join('?' * arguments)})"
