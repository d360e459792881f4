//! A quantised matrix in the layout of our kernels.

use std::io;

use candle_core::quantized::GgmlDType;
use memmap2::{Mmap, MmapMut};
use swarm_kernels::{Format, STRIP, Strips};

/// None if we have no kernel for it.
pub(crate) fn format_of(kind: GgmlDType) -> Option<Format> {
    Some(match kind {
        GgmlDType::Q4_0 => Format::Q4_0,
        GgmlDType::Q4_1 => Format::Q4_1,
        GgmlDType::Q5_0 => Format::Q5_0,
        GgmlDType::Q5_1 => Format::Q5_1,
        GgmlDType::Q8_0 => Format::Q8_0,
        GgmlDType::Q4K => Format::Q4K,
        GgmlDType::Q5K => Format::Q5K,
        GgmlDType::Q6K => Format::Q6K,
        _ => return None,
    })
}

pub(crate) struct Packed {
    bytes: Mmap,
    is_in_file: bool,
    format: Format,
    pub rows: usize,
    width: usize,
}

fn large_pages(bytes: usize) -> io::Result<MmapMut> {
    let pages = MmapMut::map_anon(bytes)?;
    // They are only a speed-up, so a refusal does not matter.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}

impl Packed {
    /// `next_rows` gives so many more rows, as a file has them.
    pub fn read(
        format: Format,
        (rows, width): (usize, usize),
        mut next_rows: impl FnMut(usize) -> candle_core::Result<Vec<u8>>,
    ) -> candle_core::Result<Self> {
        let strip_bytes = STRIP * format.row_bytes(width);
        let mut bytes = large_pages(rows.div_ceil(STRIP) * strip_bytes)?;
        for (strip, first) in bytes.chunks_exact_mut(strip_bytes).zip((0..rows).step_by(STRIP)) {
            format.pack(&next_rows(STRIP.min(rows - first))?, strip);
        }
        Ok(Self { bytes: bytes.make_read_only()?, is_in_file: false, format, rows, width })
    }

    /// From a file that has it in this layout. None if the bytes cannot be that.
    pub fn mapped(format: Format, (rows, width): (usize, usize), bytes: Mmap) -> Option<Self> {
        let fits = rows.is_multiple_of(STRIP) && bytes.len() == rows * format.row_bytes(width);
        let is_aligned = bytemuck::try_cast_slice::<u8, u32>(&bytes).is_ok();
        (fits && is_aligned).then_some(Self { bytes, is_in_file: true, format, rows, width })
    }

    /// Moves it from its file's small pages into large ones, which are faster to read.
    pub fn settle(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_in_file) {
            let mut bytes = large_pages(self.bytes.len())?;
            bytes.copy_from_slice(&self.bytes);
            self.bytes = bytes.make_read_only()?;
        }
        Ok(())
    }

    pub fn strips(&self) -> Strips<'_> {
        Strips { format: self.format, width: self.width, words: bytemuck::cast_slice(&self.bytes) }
    }

    /// Its strips in pieces of up to so many bytes, or of one strip, each with its number of rows.
    pub fn pieces(&self, most_bytes: usize) -> impl Iterator<Item = (Strips<'_>, usize)> {
        let row_bytes = self.format.row_bytes(self.width);
        let rows = STRIP * (most_bytes / (STRIP * row_bytes)).max(1);
        let all = self.strips();
        let pieces = all.words.chunks(rows * row_bytes / size_of::<u32>()).zip((0..self.rows).step_by(rows));
        pieces.map(move |(words, first)| (Strips { words, ..all }, rows.min(self.rows - first)))
    }
}
