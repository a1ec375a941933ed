//! Kernels in ordinary Rust against hand-written twins, and what the host pays to run them.

mod duel;
mod overheads;
mod peer;
mod pictures;
mod programs;
mod rust;
mod stream;

fn main() -> anyhow::Result<()> {
    let tables = [
        stream::rows,
        pictures::rows,
        programs::rows,
        overheads::rows,
    ];
    sortie_bench::run(|family| tables.iter().flat_map(|rows| rows(family)).collect())
}
