//! TPC-H's tables and queries, from `tpchgen`, as SQLite takes them. The benchmark uses this too.

use tpchgen::distribution::Distributions;
use tpchgen::generators::*;
use tpchgen::text::TextPool;

/// Each table's name and columns. A first column that is the only key is the rowid.
pub const TABLES: [(&str, &str); 8] = [
    (
        "region",
        "r_regionkey INTEGER PRIMARY KEY, r_name TEXT, r_comment TEXT",
    ),
    (
        "nation",
        "n_nationkey INTEGER PRIMARY KEY, n_name TEXT, n_regionkey INTEGER, n_comment TEXT",
    ),
    (
        "supplier",
        "s_suppkey INTEGER PRIMARY KEY, s_name TEXT, s_address TEXT, s_nationkey INTEGER, s_phone TEXT, \
        s_acctbal REAL, s_comment TEXT",
    ),
    (
        "customer",
        "c_custkey INTEGER PRIMARY KEY, c_name TEXT, c_address TEXT, c_nationkey INTEGER, c_phone TEXT, \
        c_acctbal REAL, c_mktsegment TEXT, c_comment TEXT",
    ),
    (
        "part",
        "p_partkey INTEGER PRIMARY KEY, p_name TEXT, p_mfgr TEXT, p_brand TEXT, p_type TEXT, p_size INTEGER, \
        p_container TEXT, p_retailprice REAL, p_comment TEXT",
    ),
    (
        "partsupp",
        "ps_partkey INTEGER, ps_suppkey INTEGER, ps_availqty INTEGER, ps_supplycost REAL, ps_comment TEXT, \
        PRIMARY KEY (ps_partkey, ps_suppkey)",
    ),
    (
        "orders",
        "o_orderkey INTEGER PRIMARY KEY, o_custkey INTEGER, o_orderstatus TEXT, o_totalprice REAL, \
        o_orderdate TEXT, o_orderpriority TEXT, o_clerk TEXT, o_shippriority INTEGER, o_comment TEXT",
    ),
    (
        "lineitem",
        "l_orderkey INTEGER, l_partkey INTEGER, l_suppkey INTEGER, l_linenumber INTEGER, l_quantity REAL, \
        l_extendedprice REAL, l_discount REAL, l_tax REAL, l_returnflag TEXT, l_linestatus TEXT, l_shipdate TEXT, \
        l_commitdate TEXT, l_receiptdate TEXT, l_shipinstruct TEXT, l_shipmode TEXT, l_comment TEXT, \
        PRIMARY KEY (l_orderkey, l_linenumber)",
    ),
];

/// Indexes on the foreign keys that no primary key starts with.
pub const INDEXES: &str = "
    CREATE INDEX supplier_nation ON supplier (s_nationkey);
    CREATE INDEX customer_nation ON customer (c_nationkey);
    CREATE INDEX partsupp_supplier ON partsupp (ps_suppkey);
    CREATE INDEX orders_customer ON orders (o_custkey);
    CREATE INDEX lineitem_partsupp ON lineitem (l_partkey, l_suppkey);
    CREATE INDEX lineitem_supplier ON lineitem (l_suppkey);
    ANALYZE;";

/// One of some parts of a table, as lines with a `|` after each value.
pub fn rows(table: &str, scale: f64, (part, parts): (i32, i32), text: &TextPool) -> String {
    use std::fmt::Write;
    let (choices, mut lines) = (Distributions::static_default(), String::new());
    macro_rules! add {
        ($generator:ident $(, $argument:expr)*) => {{
            let generator = $generator::new_with_distributions_and_text_pool($($argument,)* choices, text);
            generator.iter().for_each(|row| writeln!(lines, "{row}").unwrap())
        }};
    }
    match table {
        "region" | "nation" if part > 0 => {}
        "region" => add!(RegionGenerator),
        "nation" => add!(NationGenerator),
        "supplier" => add!(SupplierGenerator, scale, part + 1, parts),
        "customer" => add!(CustomerGenerator, scale, part + 1, parts),
        "part" => add!(PartGenerator, scale, part + 1, parts),
        "partsupp" => {
            let generator = PartSuppGenerator::new_with_text_pool(scale, part + 1, parts, text);
            generator
                .iter()
                .for_each(|row| writeln!(lines, "{row}").unwrap());
        }
        "orders" => add!(OrderGenerator, scale, part + 1, parts),
        _ => add!(LineItemGenerator, scale, part + 1, parts),
    }
    lines
}

/// The specification's validation parameters, and the limit of rows.
const PARAMETERS: [(&str, usize); 22] = [
    ("90", 0),
    ("15,BRASS,EUROPE", 100),
    ("BUILDING,1995-03-15", 10),
    ("1993-07-01", 0),
    ("ASIA,1994-01-01", 0),
    ("1994-01-01,0.06,24", 0),
    ("FRANCE,GERMANY", 0),
    ("BRAZIL,AMERICA,ECONOMY ANODIZED STEEL", 0),
    ("green", 0),
    ("1993-10-01", 20),
    ("GERMANY,FRACTION", 0),
    ("MAIL,SHIP,1994-01-01", 0),
    ("special,requests", 0),
    ("1995-09-01", 0),
    ("1996-01-01", 0),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", 0),
    ("Brand#23,MED BOX", 0),
    ("300", 100),
    ("Brand#12,Brand#23,Brand#34,1,10,20", 0),
    ("forest,1994-01-01,CANADA", 0),
    ("SAUDI ARABIA", 100),
    ("13,31,23,29,30,18,17", 0),
];

/// A query, from 1 to 22, in standard SQL.
pub fn standard(number: usize, scale: f64) -> String {
    let template = tpchgen::q_and_a::queries::query(number as i32).unwrap();
    let lines = template
        .lines()
        .filter(|line| !line.trim_start().starts_with("--"));
    let mut sql = Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ");
    let (parameters, limit) = PARAMETERS[number - 1];
    for (index, value) in Vec::from_iter(parameters.split(',').enumerate())
        .into_iter()
        .rev()
    {
        sql = sql.replace(&format!(":{}", index + 1), value);
    }
    let fraction = format!("{:.8}", 0.0001 / scale);
    let changes = [
        ("FRACTION", &*fraction),
        (" day (3)", " day"),
        // As reals, these would miss the bounds.
        ("0.06 - 0.01 and 0.06 + 0.01", "0.05 and 0.07"),
        (" drop view revenue:s;", ""),
        (
            "create view revenue:s (supplier_no, total_revenue) as",
            "with revenue:s (supplier_no, total_revenue) as (",
        ),
        ("l_suppkey; select", "l_suppkey) select"),
        (":s", "0"),
        (
            "count(o_orderkey) from",
            "count(o_orderkey) as c_count from",
        ),
        (" (c_custkey, c_count)", ""),
        (";", ""),
    ];
    let sql = changes
        .iter()
        .fold(sql, |sql, (from, to)| sql.replace(from, to));
    if limit > 0 {
        format!("{sql} limit {limit}")
    } else {
        sql
    }
}

/// The same for SQLite, where dates are text.
pub fn for_sqlite(number: usize, scale: f64) -> String {
    let standard =
        standard(number, scale).replace("substring(c_phone from 1 for 2)", "substr(c_phone, 1, 2)");
    let (words, mut sql) = (Vec::from_iter(standard.split(' ')), Vec::new());
    let mut rest = &words[..];
    while let [word, after @ ..] = rest {
        let (text, after) = match rest {
            ["date", day, sign, "interval", count, unit, after @ ..] => (
                format!("date({day}, '{sign}{} {unit}')", count.trim_matches('\'')),
                after,
            ),
            ["date", day, after @ ..] => (day.to_string(), after),
            ["extract(year", "from", column, after @ ..] => {
                (format!("cast(strftime('%Y', {column} as integer)"), after)
            }
            _ => (word.to_string(), after),
        };
        sql.push(text);
        rest = after;
    }
    sql.join(" ")
}
