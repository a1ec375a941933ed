//! The syntax tree that the macros embed and the front end lowers.
