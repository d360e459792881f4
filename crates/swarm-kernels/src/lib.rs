//! The arithmetic of a transformer, on the vector instructions of x86 and Arm. It starts no thread and opens no file.
//!
//! Each kernel is written once, over the operations in `simd`, and compiled for every set of [`Instructions`]. All sets
//! give the same bits. A vector's result never depends on which others share its batch, so a seed gives the same reply
//! however calls happen to be grouped.
//!
//! This crate is a part of `swarm-brain` and has no stable interface of its own.

mod attention;
mod elementwise;
mod format;
mod inputs;
mod product;
mod simd;
mod unpacking;

pub use attention::{HeadPage, LINE, MOST_TOGETHER, Pages, Query, attend};
pub use elementwise::{Activation, add, normalise};
pub use format::{Format, STRIP};
pub use inputs::{GROUP, Inputs};
pub use product::Strips;
pub use simd::Instructions;
