//! Reads files that other programs wrote. `fixtures/make.py` says which.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod bad_files;
mod html;
mod pdf;
mod pictures;
mod prose;
mod support;
mod workbooks;
