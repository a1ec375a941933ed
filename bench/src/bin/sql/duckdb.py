"""DuckDB as a peer. Each line of input is a verb and its argument, and gets a line of numbers."""

import os
import sys
import time

import duckdb
import numpy
import pyarrow
import pyarrow.compute

db = duckdb.connect(config={"threads": os.cpu_count()})


def total(column):
    if pyarrow.types.is_string(column.type) or pyarrow.types.is_date(column.type):
        column = pyarrow.compute.binary_length(column.cast("string"))
    return float(pyarrow.compute.sum(column).as_py() or 0)


for line in sys.stdin:
    verb, argument = line.rstrip("\n").split(" ", 1)
    start = time.perf_counter()
    if verb == "raw":
        columns = {f"c{i}": numpy.memmap(f"{argument}/{i}", "i4" if i < 5 else "f8", "r") for i in range(8)}
        db.register("raw", pyarrow.table({"id": numpy.arange(1, len(columns["c0"]) + 1, dtype="i4"), **columns}))
    elif verb == "do":
        db.execute(argument)
    else:
        result = db.sql(argument).to_arrow_table()
    numbers = [time.perf_counter() - start]
    if verb == "check":
        numbers += [result.num_rows, *map(total, result.columns)]
    result = None
    print(*numbers, flush=True)
