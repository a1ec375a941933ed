//! What is asked.

use crate::workload;

#[derive(Clone)]
pub struct Query {
    pub name: String,
    pub sql: String,
    /// The same for DuckDB.
    pub standard: String,
    /// Which geometric mean it counts towards, besides that of all.
    pub group: &'static str,
}

/// The queries of Bakkum and Skadron (2010), and four more: a name, the outputs and the rest.
const SCANS: &str = "\
1 | id, uniformi, normali5 | WHERE uniformi > 60 AND normali5 < 0
2 | id, uniformf, normalf5 | WHERE uniformf > 60 AND normalf5 < 0
3 | id, uniformi, normali5 | WHERE uniformi > -60 AND normali5 < 5
4 | id, uniformf, normalf5 | WHERE uniformf > -60 AND normalf5 < 5
5 | id, normali5, normali20 | WHERE (normali20 + 40) > (uniformi - 10)
6 | id, normalf5, normalf20 | WHERE (normalf20 + 40) > (uniformf - 10)
7 | id, normali5, normali20 | WHERE normali5 * normali20 BETWEEN -5 AND 5
8 | id, normalf5, normalf20 | WHERE normalf5 * normalf20 BETWEEN -5 AND 5
9 | id, uniformi, normali5, normali20 | WHERE NOT uniformi OR NOT normali5 OR NOT normali20
10 | id, uniformf, normalf5, normalf20 | WHERE NOT uniformf OR NOT normalf5 OR NOT normalf20
11 | sum(normalf20) |
12 | avg(uniformi) | WHERE uniformi > 0
13 | max(normali5), min(normali5) |
199 groups | uniformi, count(*), sum(normalf20) | GROUP BY uniformi
10^6 groups | account, count(*), sum(normali20) | GROUP BY account
top 10 | id, normalf20 | ORDER BY normalf20 DESC, id LIMIT 10
text filter | count(*), sum(normali5) | WHERE name LIKE '%77%'";

/// Statements that SQLite is quick at, or that a device may be slow at.
const AWKWARD: &str = "\
one key | * | WHERE id = 77
1,000 keys | sum(uniformi) | WHERE id < 1000
first 5 | id | WHERE uniformi = 7 LIMIT 5
first 5 texts | upper(name) | WHERE name LIKE '%7%' AND normalf5 > 1.5 LIMIT 5
count | count(*) |
join | sum(u.normali5) | JOIN test u ON u.id = test.account % 1000 WHERE test.uniformi > 50
range join | sum(u.normali5) | JOIN test u ON u.id BETWEEN test.id AND test.id + 2 WHERE test.uniformi > 90";

/// These also take turns on one connection.
const MIXED: [&str; 4] = ["one key", "1,000 keys", "first 5", "11"];

fn parse(lines: &str) -> Vec<Query> {
    let query = |(index, line): (usize, &str)| {
        let parts = Vec::from_iter(line.split('|').map(str::trim));
        let sql = format!("SELECT {} FROM test {}", parts[1], parts[2]);
        Query {
            name: parts[0].into(),
            standard: sql.clone(),
            sql,
            group: if index < 10 { "1 to 10" } else { "the rest" },
        }
    };
    lines.lines().enumerate().map(query).collect()
}

pub fn scans() -> Vec<Query> {
    parse(SCANS)
}

/// Those of the scans that have these names.
pub fn named(names: &[&str]) -> Vec<Query> {
    let all = scans().into_iter();
    all.filter(|query| names.contains(&&*query.name)).collect()
}

pub fn for_auto() -> Vec<Query> {
    let scans = named(&["1", "11", "199 groups", "text filter"]);
    let mut all = [parse(AWKWARD), scans].concat();
    // What is done for a slow statement must not delay the quick ones after it.
    let parts = all.iter().filter(|query| MIXED.contains(&&*query.name));
    let sql = Vec::from_iter(parts.map(|query| &*query.sql)).join(";");
    all.push(Query {
        name: "mixed".into(),
        sql,
        ..all[0].clone()
    });
    all
}

/// Queries with small results, so that reading the table is all that is timed.
pub fn for_layouts() -> Vec<Query> {
    let all = "six columns | sum(uniformi + normali5 + normali20), max(uniformf + normalf5 + normalf20) |";
    [parse(all), named(&["10", "11", "12", "13", "199 groups"])].concat()
}

pub fn tpch(scale: f64) -> Vec<Query> {
    let query = |number: usize| Query {
        name: number.to_string(),
        sql: workload::for_sqlite(number, scale),
        standard: workload::standard(number, scale),
        group: "all",
    };
    (1..=22).map(query).collect()
}
