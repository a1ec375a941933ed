//! All of TPC-H runs on the device.

mod workload;

use sortie_sql::rusqlite::params_from_iter;
use tpchgen::distribution::Distributions;
use tpchgen::text::TextPool;

use crate::judge::check;
use crate::{database, effort};

#[test]
fn the_22_queries() {
    let (db, scale) = (database("BEGIN"), if effort() > 1 { 0.02 } else { 0.002 });
    let text = TextPool::new(1 << 18, Distributions::static_default());
    for (table, columns) in workload::TABLES {
        db.sqlite()
            .execute_batch(&format!("CREATE TABLE {table} ({columns})"))
            .unwrap();
        let lines = workload::rows(table, scale, (0, 1), &text);
        let places = vec!["?"; lines.lines().next().unwrap().matches('|').count()].join(", ");
        // At small scales, a part may be given one supplier twice.
        let mut insert = db
            .sqlite()
            .prepare(&format!("INSERT OR IGNORE INTO {table} VALUES ({places})"))
            .unwrap();
        for line in lines.lines() {
            insert
                .execute(params_from_iter(line.split_terminator('|')))
                .unwrap();
        }
    }
    db.sqlite()
        .execute_batch(&format!("{} COMMIT", workload::INDEXES))
        .unwrap();
    let queries = Vec::from_iter((1..=22).map(|number| workload::for_sqlite(number, scale)));
    check(&db, &Vec::from_iter(queries.iter().map(String::as_str)));
}
