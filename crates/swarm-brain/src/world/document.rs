//! The text of a file or a page, be it plain text, HTML or PDF.

use std::cell::Cell;
use std::io::Read;
use std::path::Path;
use std::sync::{Once, mpsc};
use std::time::Duration;

use dom_smoothie::{Config, Readability, TextMode};

use super::pdf;
use super::piece::too_large;
use crate::{Problem, text};

const LONGEST_PARSE: Duration = Duration::from_secs(120);
/// The parsers recurse as deeply as a document nests.
const PARSER_STACK: usize = 256 << 20;
/// The search for a page's main text takes time by the square of its depth. A deeper page is read whole.
const DEEPEST_SEARCH: usize = 128;

/// Reads a file of at most `largest` bytes. It blocks, and its problems do not name the file.
pub(crate) fn read(path: &Path, largest: usize) -> Result<String, Problem> {
    let unreadable =
        |error: std::io::Error| Problem::new(error.to_string(), "check the file, its name and its permissions");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Problem::new("this is not a file", "name a file"));
    }
    if metadata.len() > largest as u64 {
        return Err(too_large(largest));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    text::open(path).and_then(|file| file.take(largest as u64 + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    if bytes.len() > largest {
        return Err(too_large(largest));
    }
    if ending == "pdf" || is_pdf(&bytes) {
        return pdf(bytes, largest);
    }
    refuse_binary(&bytes)?;
    let text = text::decode(bytes).map_err(|error| Problem::new(error.to_string(), "save it as UTF-8"))?;
    if ["html", "htm", "xhtml"].iter().any(|known| ending == *known) {
        html(text)
    } else {
        Ok(text.replace("\r\n", "\n"))
    }
}

pub(super) fn is_pdf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"%PDF-")
}

pub(super) fn refuse_binary(bytes: &[u8]) -> Result<(), Problem> {
    if bytes.contains(&0) {
        Err(Problem::new("it is binary, and not text, HTML or PDF", "save it in one of those forms"))
    } else {
        Ok(())
    }
}

/// A page's title and main text.
pub(super) fn html(source: String) -> Result<String, Problem> {
    let parse = move || {
        let config = Config { text_mode: TextMode::Formatted, ..Config::default() };
        let mut page = Readability::new(source, None, Some(config)).ok()?;
        let (title, text) =
            if page.doc.root().descendants_it().any(|node| node.ancestors_it(None).nth(DEEPEST_SEARCH).is_some()) {
                page.doc.select("script, style").remove();
                (page.get_article_title().into(), page.doc.select("body").formatted_text())
            } else {
                page.parse().map(|article| (article.title, article.text_content)).ok()?
            };
        let title = title.trim();
        let text = text.trim();
        (!text.is_empty()).then(|| if text.starts_with(title) { text.into() } else { format!("{title}\n\n{text}") })
    };
    contained(parse).flatten().ok_or_else(|| {
        Problem::new("no text can be read from its HTML", "if scripts fill the page in, save it from a browser")
    })
}

pub(super) fn pdf(bytes: Vec<u8>, largest: usize) -> Result<String, Problem> {
    contained(move || pdf::text(&bytes, largest)).ok_or_else(pdf::damaged)?
}

/// Runs a parser that may panic, or never end, on a thread of its own. Its panic prints nothing.
fn contained<T: Send + 'static>(parse: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    thread_local!(static QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !QUIET.get() {
                usual(panic);
            }
        }));
    });
    let (sender, parsed) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(PARSER_STACK).spawn(move || {
        QUIET.set(true);
        drop(sender.send(parse()));
    });
    thread.ok().and_then(|_| parsed.recv_timeout(LONGEST_PARSE).ok())
}
