"""Runs SQLite queries on a GPU or on every core, with SQLite's answers."""

import sqlite3
from collections.abc import Mapping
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
    import pyarrow

    pairs = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters, 1)
    arguments = [sql, offload, *(part for pair in pairs for part in pair)]
    connection.execute(f"SELECT sortie_arrow({', '.join('?' * len(arguments))})", arguments).fetchall()
    # An ArrowArrayStream is five pointers.
    stream = _native.ffi.new("void *[5]")
    if not _native.lib.sortie_take_arrow(stream):
        raise sqlite3.InternalError("the query left no result")
    return pyarrow.RecordBatchReader._import_from_c(int(_native.ffi.cast("uintptr_t", stream))).read_all()
