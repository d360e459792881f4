//! Turns the bytes of a file into text with its places, into a sheet of cells, or into a picture that a model takes.
//!
//! This crate knows nothing of brains, opens no file and starts no program. [`read`] gives any document as Markdown,
//! page by page. [`Workbook`] gives cells as a spreadsheet shows them, and [`WorkbookWriter`] writes them.
//! [`Picture`] and [`PdfPages`] make what a vision model or an OCR program is shown.
//!
//! It is no stable interface: use `swarm-brain`.

mod archive;
mod contained;
mod document;
mod encoding;
mod error;
mod format;
mod markdown;
mod pdf;
mod picture;
mod prose;
mod reading;
mod workbook;

pub use self::document::{Document, Options, Part, Place, listed_pages};
pub use self::encoding::Encoding;
pub use self::error::{Error, ErrorKind};
pub use self::format::is_picture;
pub use self::pdf::PdfPages;
pub use self::picture::{Picture, Viewer};
pub use self::reading::{read, read_served};
pub use self::workbook::{Merge, Sheet, Value, Workbook, WorkbookWriter};
