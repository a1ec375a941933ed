"""DuckDB, Python's own sqlite3, or Sortie's extension or wheel. Each line of input is a verb and its
argument, and gets a line of numbers."""

import os
import statistics
import sys
import time

import pyarrow
import pyarrow.compute

side, file = sys.argv[1:]
if side == "DuckDB":
    import duckdb

    db = duckdb.connect(config={"threads": os.cpu_count()})
    db.execute("SET enable_progress_bar = false")
else:
    import sqlite3

    import sortie_sqlite

    db = sqlite3.connect(file)
    sortie_sqlite.load(db)


def prepare(sql):
    """A function that runs a query."""
    if side == "DuckDB":
        return lambda: db.sql(sql).to_arrow_table()
    if side == "Python":
        return lambda: db.execute(sql).fetchall()
    if side == "wheel":
        return lambda: sortie_sqlite.arrow(db, sql, offload="require")
    quoted = sql.replace("'", "''")
    db.executescript(f"DROP TABLE IF EXISTS temp.q; CREATE VIRTUAL TABLE temp.q USING sortie('{quoted}', offload=require)")
    return lambda: db.execute("SELECT * FROM q").fetchall()


def digest(result):
    if isinstance(result, list):
        result = pyarrow.table({str(index): column for index, column in enumerate(zip(*result))})
    yield result.num_rows
    for column in result.columns:
        if not (pyarrow.types.is_integer(column.type) or pyarrow.types.is_floating(column.type) or pyarrow.types.is_decimal(column.type)):
            column = pyarrow.compute.binary_length(column.cast("string"))
        yield float(pyarrow.compute.sum(column).as_py() or 0)


def seconds(run):
    start = time.perf_counter()
    _result = run()
    return time.perf_counter() - start


for line in sys.stdin:
    verb, argument = line.rstrip("\n").split(" ", 1)
    numbers = [0]
    if verb == "raw":
        import numpy

        columns = {f"c{i}": numpy.memmap(f"{argument}/{i}", "i4" if i < 5 else "f8", "r") for i in range(8)}
        db.register("raw", pyarrow.table({"id": numpy.arange(1, len(columns["c0"]) + 1, dtype="i4"), **columns}))
    elif verb == "status":
        with open("/proc/self/status") as status:
            numbers = [row.split()[1] for row in status if row.startswith(argument)]
    elif verb == "do":
        db.execute(argument)
    elif verb == "check":
        run = prepare(argument)
        numbers = list(digest(run()))
    else:
        numbers = [statistics.median_high(seconds(run) for _ in range(int(argument)))]
    print(*numbers, flush=True)
