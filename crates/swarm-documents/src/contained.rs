//! Runs parsers that may panic, recurse deeply or never end.

use std::cell::Cell;
use std::sync::{Once, mpsc};
use std::time::Duration;

use crate::error::{Error, Result};

const LONGEST_PARSE: Duration = Duration::from_secs(120);
/// The parsers recurse as deeply as a document nests.
const PARSER_STACK: usize = 256 << 20;

/// Runs a parser on a thread of its own, where a panic prints nothing.
pub(crate) fn contained<T: Send + 'static>(parse: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                usual(panic);
            }
        }));
    });
    let (sender, parsed) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(PARSER_STACK).spawn(move || {
        IS_QUIET.set(true);
        drop(sender.send(parse()));
    });
    thread.map_err(|error| Error::new(format!("no thread can be started to read it: {error}"), "free some memory"))?;
    parsed.recv_timeout(LONGEST_PARSE).unwrap_or_else(|error| match error {
        mpsc::RecvTimeoutError::Timeout => Err(Error::new("reading it takes more than two minutes", "split it")),
        mpsc::RecvTimeoutError::Disconnected => Err(Error::damaged("its structure cannot be followed")),
    })
}
