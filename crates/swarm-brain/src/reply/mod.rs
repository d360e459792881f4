//! Reads what models write. Layers, judges, scorers, built-in functions and streams all read here, and so agree.
//!
//! Nothing is guessed: what can be taken in two ways is given as unreadable, and the caller asks again or refuses.

pub(crate) mod json;
pub(crate) mod likelihood;
pub(crate) mod number;
pub(crate) mod quotation;
pub(crate) mod reasoning;
pub(crate) mod tool_calls;
pub(crate) mod verdict;
