//! Writes a quantised copy of a model's safetensors, a few rows at a time.
//!
//! It is a GGUF file with no configuration. Its tensors keep their names, and most lie as the kernels read them.

use std::fs::{self, File};
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use candle_core::DType;
use candle_core::quantized::GgmlDType;
use swarm_kernels::STRIP;
use swarm_models::Fault;

use crate::error::AtPath;
use crate::gguf::bytes_of;
use crate::kernel::{format_of, on_own_threads};
use crate::precision::{Precision, quantise_rows};
use crate::weights::{LAYOUT, LAYOUT_KEY, PACKED, map_safetensors};

/// Of each tensor's start, which is then that of a line in the processor's cache.
const ALIGNMENT: u32 = 64;

/// The formats that a [`Precision`] chooses among, by their numbers in a file.
const KINDS: [(u32, GgmlDType); 5] =
    [(0, GgmlDType::F32), (2, GgmlDType::Q4_0), (8, GgmlDType::Q8_0), (12, GgmlDType::Q4K), (14, GgmlDType::Q6K)];

struct Planned {
    name: String,
    shape: Vec<usize>,
    kind: GgmlDType,
    /// From the end of the header.
    offset: u64,
    original_bytes: u64,
}

impl Planned {
    /// A strip that is not full would take more room than its rows.
    fn is_packed(&self) -> bool {
        format_of(self.kind).is_some() && self.shape[0].is_multiple_of(STRIP)
    }
}

/// `target` appears only when it is whole. `progress` is told the bytes read, and those in all.
pub(crate) fn write(
    folder: &Path,
    target: &Path,
    precision: Precision,
    progress: impl Fn(u64, u64) + Sync,
) -> Result<(), Fault> {
    let tensors = plan(folder, precision)?;
    let header = header(&tensors);
    let part = target.with_extension("part");
    fs::write(&part, &header).writing(&part)?;
    let open = || File::options().write(true).open(&part).writing(&part);

    let total = tensors.iter().map(|tensor| tensor.original_bytes).sum();
    let done = AtomicU64::new(0);
    on_own_threads(tensors.iter(), |tensor| {
        let mut output = BufWriter::with_capacity(1 << 20, open()?);
        output.seek(SeekFrom::Start(header.len() as u64 + tensor.offset)).writing(&part)?;
        convert(folder, tensor, |bytes| output.write_all(bytes).writing(&part))?;
        progress(done.fetch_add(tensor.original_bytes, Ordering::Relaxed) + tensor.original_bytes, total);
        output.flush().writing(&part)
    })?;
    open()?.sync_all().writing(&part)?;
    fs::rename(&part, target).writing(target)
}

fn plan(folder: &Path, precision: Precision) -> Result<Vec<Planned>, Fault> {
    let source = map_safetensors(folder)?;
    let mut views = source.tensors();
    views.sort_by(|one, other| one.0.cmp(&other.0));
    let mut tensors = Vec::new();
    let mut offset = 0;
    for (name, view) in views.into_iter().filter(|(_, view)| !view.data().is_empty()) {
        let shape = view.shape().to_vec();
        let kind = precision.kind_for(&name, &shape);
        let bytes = bytes_of(kind, &shape).unwrap_or(0);
        tensors.push(Planned { name, shape, kind, offset, original_bytes: view.data().len() as u64 });
        offset = (offset + bytes).next_multiple_of(ALIGNMENT.into());
    }
    Ok(tensors)
}

fn convert(folder: &Path, tensor: &Planned, mut write: impl FnMut(&[u8]) -> Result<(), Fault>) -> Result<(), Fault> {
    // With a map for each tensor, what has been read is no longer counted as this process's memory.
    let source = map_safetensors(folder)?;
    let view = source.get(&tensor.name).reading(folder)?;
    let from = DType::try_from(view.dtype()).reading(folder)?;
    let row_bytes = view.data().len() / tensor.shape.first().unwrap_or(&1);
    for floats in view.data().chunks(STRIP * row_bytes.max(1)) {
        let rows = quantise_rows(floats, from, tensor.kind).reading(folder)?;
        match format_of(tensor.kind).filter(|_| tensor.is_packed()) {
            Some(format) => {
                let mut strip = vec![0; rows.len()];
                format.pack(&rows, &mut strip);
                write(&strip)?;
            }
            None => write(&rows)?,
        }
    }
    Ok(())
}

/// candle writes GGUF only from tensors that are all in memory.
fn header(tensors: &[Planned]) -> Vec<u8> {
    const VERSION: u32 = 3;
    const IS_A_NUMBER: u32 = 4;
    const IS_A_TEXT: u32 = 8;
    let short = |number: u32| number.to_le_bytes().to_vec();
    let long = |number: u64| number.to_le_bytes().to_vec();
    let text = |text: &str| [&long(text.len() as u64), text.as_bytes()].concat();

    let metadata = [
        [text("general.alignment"), short(IS_A_NUMBER), short(ALIGNMENT)].concat(),
        [text(LAYOUT_KEY), short(IS_A_TEXT), text(LAYOUT)].concat(),
    ];
    let mut parts = vec![b"GGUF".to_vec(), short(VERSION), long(tensors.len() as u64), long(metadata.len() as u64)];
    parts.extend(metadata);
    for tensor in tensors {
        parts.push(text(&format!("{}{}", tensor.name, if tensor.is_packed() { PACKED } else { "" })));
        parts.push(short(tensor.shape.len() as u32));
        parts.extend(tensor.shape.iter().rev().map(|size| long(*size as u64)));
        parts.extend(KINDS.iter().find(|(_, kind)| *kind == tensor.kind).map(|(number, _)| short(*number)));
        parts.push(long(tensor.offset));
    }
    let mut header = parts.concat();
    header.resize(header.len().next_multiple_of(ALIGNMENT as usize), 0);
    header
}
