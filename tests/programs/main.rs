//! Runs every file of `$SORTIE_SHARED/programs`, unchanged, as a module of tests. Without the
//! variable the package is empty. `SORTIE_PROGRAM` keeps only the files whose names contain it.
//!
//! ```text
//! SORTIE_SHARED=../shared SORTIE_DEVICE=opencl cargo test -p sortie-programs
//! ```

#![allow(clippy::all, reason = "the programs are not ours to change")]

include!(concat!(env!("OUT_DIR"), "/programs.rs"));
