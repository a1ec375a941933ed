"""The installed wheel, from Python and from the sqlite3 shell, with a writer in another process."""

import os
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path

import sortie_sqlite

TOTALS = "SELECT region, sum(total) AS total FROM sales WHERE total > :least GROUP BY 1"


class Extension(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = str(Path(folder.name) / "db")
        self.shell("CREATE TABLE sales(region TEXT, total REAL); INSERT INTO sales VALUES ('n', 5), ('s', 20), ('n', 1.5)")
        self.db = sqlite3.connect(self.file, isolation_level=None)
        self.addCleanup(self.db.close)
        sortie_sqlite.load(self.db)

    def shell(self, *commands):
        done = subprocess.run(["sqlite3", self.file, *commands], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def rows(self, sql):
        return self.db.execute(sql).fetchall()

    def test_the_shell_loads_it_and_closes_cleanly(self):
        create = f"CREATE VIRTUAL TABLE temp.q USING sortie('{TOTALS}', offload=require)"
        output = self.shell(f".load {sortie_sqlite.path()}", create, "SELECT * FROM q(2)", "SELECT sortie_placement()")
        self.assertTrue(output.startswith("n|5.0\ns|20.0\ndevice: " + os.environ.get("SORTIE_DEVICE", "")), output)

    def test_each_read_sees_another_process(self):
        self.db.execute(f"CREATE VIRTUAL TABLE temp.q USING sortie('{TOTALS}', offload=require)")
        for mode in ["delete", "wal"]:
            self.rows(f"PRAGMA journal_mode = {mode}")
            for least in range(3):
                self.shell("INSERT INTO sales VALUES ('e', 1.25); UPDATE sales SET total = total + 1")
                self.assertEqual(self.rows(f"SELECT * FROM q WHERE least = {least}"), self.db.execute(TOTALS, {"least": least}).fetchall())
        self.db.executescript("BEGIN; DELETE FROM sales WHERE region <> 's'")
        self.assertEqual(self.rows("SELECT region, least FROM q(0)"), [("s", 0)])

    def test_a_join_gives_it_arguments(self):
        self.db.execute(f"CREATE VIRTUAL TABLE temp.q USING sortie('{TOTALS}', offload=prefer)")
        self.assertEqual(self.rows("SELECT count(*) FROM sales s, q WHERE least = s.total"), [(3,)])

    def test_what_the_device_lacks_runs_in_sqlite(self):
        self.db.execute("CREATE VIRTUAL TABLE temp.q USING sortie('SELECT rank() OVER (ORDER BY total), ''a'', ''a'' FROM sales', offload=prefer)")
        self.assertEqual(self.rows("SELECT * FROM q"), [(rank, "a", "a") for rank in (1, 2, 3)])
        self.assertEqual(self.rows("SELECT sortie_placement()"), [("sqlite: it has a window function",)])

    def test_mistakes_are_errors(self):
        for script in [
            "CREATE VIRTUAL TABLE main.q USING sortie('SELECT 1')",
            "CREATE VIRTUAL TABLE temp.q USING sortie()",
            "CREATE VIRTUAL TABLE temp.q USING sortie('DELETE FROM sales RETURNING 1')",
            "CREATE VIRTUAL TABLE temp.q USING sortie('SELECT 1', offload=often)",
            "CREATE VIEW v AS SELECT sortie_arrow('SELECT 1', 'auto'); SELECT * FROM v",
            "CREATE VIRTUAL TABLE temp.sales USING sortie('SELECT * FROM sales'); SELECT * FROM sales",
        ]:
            with self.subTest(script), self.assertRaises(sqlite3.OperationalError):
                self.db.executescript(script)

    def test_a_log_and_a_database_in_memory(self):
        fill = "WITH s(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM s LIMIT 30000) INSERT INTO sales SELECT i % 7, i FROM s"
        self.db.executescript(f"PRAGMA journal_mode = wal; PRAGMA wal_autocheckpoint = 0; {fill}")
        memory = sqlite3.connect(":memory:")
        self.db.backup(memory)
        sortie_sqlite.load(memory)
        for db in [self.db, memory]:
            db.execute(f"CREATE VIRTUAL TABLE temp.q USING sortie('{TOTALS}', offload=require)")
            self.assertEqual(db.execute("SELECT * FROM q(9)").fetchall(), db.execute(TOTALS, {"least": 9}).fetchall())
        memory.close()

    def test_the_shell_closes_cleanly_with_no_table(self):
        call = "SELECT sortie_arrow('SELECT region FROM sales', 'require')"
        self.assertEqual(self.shell(f".load {sortie_sqlite.path()}", call, call), "3\n3\n")

    def test_one_table_reads_another_and_a_parameter_is_not_kept(self):
        script = f"""CREATE VIRTUAL TABLE temp.q USING sortie('{TOTALS}', offload=require);
            CREATE VIRTUAL TABLE temp.r USING sortie('SELECT count(*) FROM q(2)');
            SELECT * FROM r; SELECT count(*) FROM q; SELECT sortie_arrow('SELECT * FROM r', 'prefer')"""
        self.assertEqual(self.shell(f".load {sortie_sqlite.path()}", script), "2\n0\n1\n")

    def test_arrow(self):
        twice = TOTALS.replace(":least", ":least AND total > $least")
        for sql, parameters in [(twice, {"least": 2, "spare": 0}), (TOTALS.replace(":least", "?"), [2])]:
            table = sortie_sqlite.arrow(self.db, sql, parameters, offload="require")
            self.assertEqual(table.to_pydict(), {"region": ["n", "s"], "total": [5.0, 20.0]})
        for parameters in [{"most": 2}, [], [1, 2]]:
            with self.subTest(parameters), self.assertRaises(sqlite3.OperationalError):
                sortie_sqlite.arrow(self.db, TOTALS, parameters)


if __name__ == "__main__":
    unittest.main()
