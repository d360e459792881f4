//! The formats whose text flows, and so has a structure and no layout to make sense of.

pub(crate) mod epub;
pub(crate) mod html;
pub(crate) mod mail;
pub(crate) mod odt;
pub(crate) mod office;
pub(crate) mod rtf;

mod equations;
mod numerals;
mod symbol_fonts;
