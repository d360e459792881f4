//! Keeps one row of a file from filling the memory.

use std::cell::Cell;
use std::io::{self, Read};

use crate::text::size;

pub(super) const LARGEST_ROW: usize = 32 << 20;

/// Bytes read since the last row ended.
#[derive(Default)]
pub(super) struct Meter(Cell<usize>);

impl Meter {
    pub fn row_ended(&self) {
        self.0.set(0);
    }

    pub fn on<'a>(&'a self, source: impl Read + 'a) -> impl Read + 'a {
        Metered { meter: self, source }
    }
}

struct Metered<'a, R> {
    meter: &'a Meter,
    source: R,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.0.get() > LARGEST_ROW {
            return Err(io::Error::other(format!("a row is larger than {}", size(LARGEST_ROW))));
        }
        self.source.read(buffer).inspect(|read| self.meter.0.set(self.meter.0.get() + read))
    }
}
