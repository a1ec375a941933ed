//! Writes random schemas, values, writes and queries.

use fastrand::Rng;

const TYPES: &[&str] = &[
    "INTEGER",
    "INT",
    "REAL",
    "TEXT",
    "NUMERIC",
    "BLOB",
    "",
    "TEXT COLLATE NOCASE",
    "TEXT COLLATE RTRIM",
    "COLLATE NOCASE",
];
const SMALL: &[&str] = &["0", "1", "2", "3", "-1", "5", "7", "-4"];
const LARGE: &[&str] = &[
    "255",
    "256",
    "65536",
    "-129",
    "4294967296",
    "63",
    "64",
    "-64",
    "9007199254740993",
    "9007199254740992",
    "9223372036854775807",
    "-9223372036854775808",
    "-9223372036854775807",
    "3037000500",
];
const REALS: &[&str] = &[
    "0.0", "1.0", "2.0", "0.5", "-2.5", "3.25", "0.1", "-7.0", "100.75",
];
const WILD_REALS: &[&str] = &[
    "1e308",
    "-1e308",
    "9e999",
    "-9e999",
    "9007199254740992.0",
    "9223372036854775808.0",
    "1e-310",
];
const TEXTS: &[&str] = &[
    "''", "'a'", "'A'", "'a '", "'ab'", "'aB'", "'b'", "'Z'", "'é'", "'É'", "'_'", "'a%'",
];
const NUMERALS: &[&str] = &[
    "'1'",
    "'01'",
    "'2.0'",
    "' 3'",
    "'1e2'",
    "'5x'",
    "'-0.5'",
    "'2024-02-29'",
    "'9223372036854775808'",
];
const BLOBS: &[&str] = &["x''", "x'61'", "x'31'", "x'00ff'"];
const POOLS: &[&[&str]] = &[
    SMALL, SMALL, SMALL, LARGE, REALS, REALS, WILD_REALS, TEXTS, TEXTS, NUMERALS, BLOBS,
];

const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "+", "-", "*", "&", "|", "<<", ">>", "||",
];
const COMPARISONS: &[&str] = &["=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT"];
const UNARY: &[&str] = &[
    "(- #)",
    "(+ #)",
    "(~ #)",
    "typeof(#)",
    "length(#)",
    "upper(#)",
    "sign(#)",
    "round(#, 1)",
    "hex(#)",
    "date(#)",
    "CAST(# AS INTEGER)",
    "CAST(# AS REAL)",
    "CAST(# AS TEXT)",
    "CAST(# AS BLOB)",
    "(# COLLATE NOCASE)",
    "substr(#, 2)",
    "abs(# % 1000)",
];
const BINARY: &[&str] = &["coalesce", "nullif", "min", "max", "ifnull", "instr"];
const COLUMNS: [&str; 4] = ["a", "b", "c", "d"];
const TABLES: usize = 3;

pub struct Generator {
    rng: Rng,
    /// For each column of each table, the pools that its values are from.
    pools: Vec<Vec<&'static [&'static str]>>,
    /// The sources that are in reach, and how many have been named.
    sources: Vec<String>,
    named: usize,
    /// Whether queries may join and nest.
    pub is_whole: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            pools: Vec::new(),
            sources: Vec::new(),
            named: 0,
            is_whole: false,
        }
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.rng.usize(..from.len())]
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn list(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> String) -> Vec<String> {
        (0..self.rng.usize(1..=most)).map(|_| item(self)).collect()
    }

    pub fn schema(&mut self) -> String {
        let mut script = String::new();
        for table in 0..TABLES {
            let columns = COLUMNS
                .map(|column| format!("{column} {}", self.pick(TYPES)))
                .join(", ");
            let storage = if self.chance(15) { "WITHOUT ROWID" } else { "" };
            script +=
                &format!("CREATE TABLE t{table}(id INTEGER PRIMARY KEY, {columns}) {storage};\n");
            for _ in COLUMNS {
                let mut pools =
                    Vec::from_iter((0..self.pick(&[1, 1, 1, 2, 4])).map(|_| self.pick(POOLS)));
                pools.extend(self.chance(50).then_some(&["NULL"][..]));
                self.pools.push(pools);
            }
            for _ in 0..self.pick(&[0, 1, 5, 12, 12, 30]) {
                script += &self.insert(table);
            }
        }
        script
    }

    fn stored(&mut self, table: usize, column: usize) -> &'static str {
        let pool = self.pick(&self.pools[table * COLUMNS.len() + column].clone());
        self.pick(pool)
    }

    fn insert(&mut self, table: usize) -> String {
        let values = [0, 1, 2, 3]
            .map(|column| self.stored(table, column))
            .join(", ");
        let gap = if self.chance(5) { 3 } else { 1 };
        format!(
            "INSERT INTO t{table} VALUES((SELECT ifnull(max(id), -1) + {gap} FROM t{table}), {values});\n"
        )
    }

    pub fn write(&mut self) -> String {
        let (table, column, row) = (
            self.rng.usize(..TABLES),
            self.rng.usize(..4),
            self.rng.usize(..4),
        );
        match self.rng.usize(..6) {
            0 => self.insert(table),
            1 => format!("DELETE FROM t{table} WHERE id % 7 = {row};"),
            2 => "SAVEPOINT s;".into(),
            3 => self.pick(&["ROLLBACK TO s;", "RELEASE s;"]).into(),
            _ => format!(
                "UPDATE t{table} SET {} = {} WHERE id % 4 = {row};",
                COLUMNS[column],
                self.stored(table, column)
            ),
        }
    }

    fn literal(&mut self) -> String {
        let pool = if self.chance(8) {
            &["NULL"]
        } else {
            self.pick(POOLS)
        };
        format!("({})", self.pick(pool))
    }

    fn column_of(&mut self, source: usize) -> String {
        format!(
            "{1}.{0}",
            self.pick(&["a", "b", "c", "d", "id"]),
            self.sources[source]
        )
    }

    fn column(&mut self) -> String {
        let source = self.rng.usize(..self.sources.len());
        self.column_of(source)
    }

    fn value(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.chance(70)) else {
            return if self.chance(75) {
                self.column()
            } else {
                self.literal()
            };
        };
        match self.rng.usize(..10) {
            0..3 => format!(
                "({} {} {})",
                self.value(depth),
                self.pick(OPERATORS),
                self.value(depth)
            ),
            3..5 => self.pick(UNARY).replace('#', &self.value(depth)),
            5 => format!(
                "{}({}, {})",
                self.pick(BINARY),
                self.value(depth),
                self.value(depth)
            ),
            6 => format!(
                "CASE WHEN {} THEN {} ELSE {} END",
                self.test(depth),
                self.value(depth),
                self.value(depth)
            ),
            7 => format!(
                "CASE {} WHEN {} THEN {} END",
                self.value(depth),
                self.value(depth),
                self.value(depth)
            ),
            8 if self.is_whole => self.subquery(|this| {
                this.pick(&["count(*)", "count(DISTINCT #)", "max(+#)", "+#"])
                    .replace('#', &this.own())
            }),
            _ => self.test(depth),
        }
    }

    /// A column of the innermost source.
    fn own(&mut self) -> String {
        self.column_of(self.sources.len() - 1)
    }

    fn test(&mut self, depth: usize) -> String {
        let (not, inner) = (self.pick(&["", "", "NOT"]), depth.saturating_sub(1));
        let test = match self.rng.usize(..if self.is_whole { 13 } else { 11 }) {
            0 | 1 if depth > 0 => format!(
                "{not} {} {} {}",
                self.test(inner),
                self.pick(&["AND", "OR"]),
                self.test(inner)
            ),
            2 => format!(
                "{} {not} BETWEEN {} AND {}",
                self.value(depth),
                self.value(0),
                self.value(0)
            ),
            3 => format!(
                "{} {not} IN ({})",
                self.value(depth),
                self.list(3, |this| this.value(0)).join(", ")
            ),
            4 => format!(
                "{} {not} IN ({})",
                self.value(depth),
                self.list(24, Self::literal).join(", ")
            ),
            5 => format!(
                "{} {not} {}",
                self.value(depth),
                self.pick(&["LIKE 'a%'", "LIKE '_'", "GLOB '*1*'"])
            ),
            6 => format!(
                "{} IS {not} {}",
                self.value(depth),
                self.pick(&["NULL", "TRUE", "FALSE"])
            ),
            11 => format!("{not} EXISTS {}", self.subquery(|_| "*".into())),
            12 => format!("{} {not} IN {}", self.value(0), self.subquery(Self::own)),
            _ => format!(
                "{} {} {}",
                self.value(depth),
                self.pick(COMPARISONS),
                self.value(depth)
            ),
        };
        format!("({test})")
    }

    fn source(&mut self) -> String {
        let table = format!("t{}", self.rng.usize(..TABLES));
        let from = match self.rng.usize(..if self.is_whole { 8 } else { 1 }) {
            5 => format!("(SELECT * FROM {table} WHERE id % 3 ORDER BY id DESC LIMIT 7)"),
            6 => format!(
                "(SELECT id % 4 AS id, count(a) AS a, max(id) AS b, total(id) AS c, 'a' AS d FROM {table} GROUP BY 1)"
            ),
            7 => format!("(SELECT * FROM {table} UNION ALL SELECT * FROM {table} WHERE id < 2)"),
            _ => table,
        };
        self.named += 1;
        self.sources.push(format!("s{}", self.named));
        format!("{from} AS s{}", self.named)
    }

    /// A condition between the innermost source and another.
    fn link(&mut self) -> String {
        let other = self.rng.usize(..self.sources.len() - 1);
        let link = format!(
            "{} {} {}",
            self.own(),
            self.pick(&["=", "=", "=", "<"]),
            self.column_of(other)
        );
        match self.rng.usize(..4) {
            0 => format!("{link} AND {} = {}", self.own(), self.column_of(other)),
            1 => format!("{link} AND {}", self.test(0)),
            _ => link,
        }
    }

    fn subquery(&mut self, output: impl FnOnce(&mut Self) -> String) -> String {
        self.is_whole = self.sources.len() < 3;
        let from = self.source();
        let filter = if self.chance(60) {
            self.link()
        } else {
            format!("{} > {}", self.own(), self.literal())
        };
        let sql = format!("(SELECT {} FROM {from} WHERE {filter})", output(self));
        self.sources.pop();
        self.is_whole = true;
        sql
    }

    fn aggregate(&mut self) -> String {
        let function = self.pick(&["count", "sum", "total", "avg", "min", "max", "group_concat"]);
        let (distinct, argument) = (self.pick(&["", "", "DISTINCT"]), self.value(1));
        let filter = if self.chance(20) {
            format!("FILTER (WHERE {})", self.test(0))
        } else {
            String::new()
        };
        format!("{function}({distinct} {argument}) {filter}")
    }

    /// A key of `GROUP BY` or `ORDER BY`. A number alone would be a position.
    fn key(&mut self) -> String {
        let key = self.value(1);
        if key.contains(".a") || key.contains(".b") || key.contains(".id") {
            key
        } else {
            self.column()
        }
    }

    fn select(&mut self, columns: usize) -> (String, bool) {
        self.sources.clear();
        let mut from = self.source();
        while self.is_whole && self.sources.len() < 3 && self.chance(50) {
            from += &format!(
                " {} {} ON {}",
                self.pick(&["JOIN", "LEFT JOIN"]),
                self.source(),
                self.link()
            );
        }
        let filter = if self.chance(60) {
            format!("WHERE {}", self.test(2))
        } else {
            String::new()
        };
        let (mut outputs, mut grouping) = (Vec::new(), String::new());
        let groups = self.chance(40);
        if groups && self.chance(70) {
            outputs = self.list(2, Self::key);
            grouping = format!("GROUP BY {}", outputs.join(", "));
            grouping += &if self.chance(25) {
                format!(" HAVING count(*) > {}", self.pick(SMALL))
            } else {
                String::new()
            };
            outputs.truncate(columns - 1);
        }
        while outputs.len() < columns {
            let is_bare = !outputs.is_empty() && self.chance(10);
            outputs.push(if !groups {
                self.value(2)
            } else if is_bare {
                self.column()
            } else {
                self.aggregate()
            });
        }
        let distinct = self.pick(&["", "", "", "", "DISTINCT"]);
        (
            format!(
                "SELECT {distinct} {} FROM {from} {filter} {grouping}",
                outputs.join(", ")
            ),
            groups,
        )
    }

    /// A query, and whether the order of its rows is settled.
    pub fn query(&mut self) -> (String, bool) {
        let columns = self.rng.usize(1..4);
        let (mut sql, groups) = self.select(columns);
        if self.is_whole {
            if self.chance(15) {
                sql += &format!(
                    " {} {}",
                    self.pick(&["UNION", "UNION ALL", "EXCEPT", "INTERSECT"]),
                    self.select(columns).0
                );
            }
            return (sql, false);
        }
        // SQLite sorts no groups if the rowid is among their keys.
        if sql
            .split("GROUP BY")
            .nth(1)
            .is_some_and(|keys| keys.contains(".id"))
        {
            return (sql, false);
        }
        if self.chance(50) {
            let directions = ["", "DESC", "NULLS LAST", "DESC NULLS FIRST"];
            let terms = self.list(2, |this| {
                let key = if groups || this.chance(40) {
                    this.rng.usize(1..=columns).to_string()
                } else {
                    this.key()
                };
                format!("{key} {}", this.pick(&directions))
            });
            sql += &format!(" ORDER BY {}", terms.join(", "));
        }
        if self.chance(30) {
            sql += &format!(" LIMIT {} OFFSET {}", self.pick(SMALL), self.pick(SMALL));
        }
        (sql, true)
    }
}
