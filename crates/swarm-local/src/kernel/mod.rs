//! Holds matrices of weights, and spreads the work of `swarm-kernels` on them over all cores.

mod matrix;
mod packed;
mod threads;

pub(crate) use self::matrix::{Linear, Matrix, apply_all};
pub(crate) use self::packed::{Packed, format_of};
pub(crate) use self::threads::{in_parallel, on_own_threads};
