//! Reads tensors from safetensors or from our quantised copy, and makes that copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::quantized::{GgmlDType, QMatMul, QTensor, gguf_file};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use swarm_models::Fault;

use crate::error::{AtPath, read_json};
use crate::kernel::Matrix;

pub(crate) const SINGLE_FILE: &str = "model.safetensors";
pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";

pub(crate) struct Weights {
    path: PathBuf,
    source: Source,
}

enum Source {
    Safetensors(MmapedSafetensors),
    Gguf(gguf_file::Content, File),
}

/// The names of a model's safetensors files.
pub(crate) fn shards(folder: &Path) -> Result<BTreeSet<String>, Fault> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = folder.join(SHARD_INDEX);
    if !path.exists() {
        return Ok([SINGLE_FILE.into()].into());
    }
    let names: BTreeSet<_> = read_json::<Index>(&path)?.weight_map.into_values().collect();
    match names.iter().find(|name| name.contains(['/', '\\']) || !name.ends_with(".safetensors")) {
        Some(name) => Err(format!("`{name}` is not the name of a safetensors file")).reading(&path),
        None => Ok(names),
    }
}

#[expect(unsafe_code, reason = "mapping a file has no safe form")]
fn map_safetensors(folder: &Path) -> Result<MmapedSafetensors, Fault> {
    let paths: Vec<_> = shards(folder)?.iter().map(|name| folder.join(name)).collect();
    // SAFETY: the store never changes a file that has its final name, and the map lasts only while loading.
    unsafe { MmapedSafetensors::multi(&paths) }.reading(folder)
}

/// Writes the model in `folder` to `target` as q8_0. `target` appears only when it is whole.
pub(crate) fn quantise(folder: &Path, target: &Path, progress: impl Fn(u64, u64)) -> Result<(), Fault> {
    let source = map_safetensors(folder)?;
    let sizes: Vec<_> = source.tensors().into_iter().map(|(name, view)| (name, view.data().len() as u64)).collect();
    let total = sizes.iter().map(|(_, size)| size).sum();
    let (mut tensors, mut done) = (Vec::new(), 0);
    for (name, size) in &sizes {
        let tensor = source.load(name, &Device::Cpu).reading(folder)?;
        let blocks = matches!(tensor.dims(), [_, width] if width.is_multiple_of(GgmlDType::Q8_0.block_size()));
        tensors
            .push(QTensor::quantize(&tensor, if blocks { GgmlDType::Q8_0 } else { GgmlDType::F32 }).reading(folder)?);
        done += size;
        progress(done, total);
    }
    let named: Vec<_> = sizes.iter().map(|(name, _)| name.as_str()).zip(&tensors).collect();
    let part = target.with_extension("part");
    let mut output = BufWriter::new(File::create(&part).writing(&part)?);
    gguf_file::write(&mut output, &[], &named).writing(&part)?;
    output.into_inner().writing(&part)?.sync_all().writing(&part)?;
    fs::rename(&part, target).writing(target)
}

impl Weights {
    pub fn safetensors(folder: &Path) -> Result<Self, Fault> {
        Ok(Self { path: folder.into(), source: Source::Safetensors(map_safetensors(folder)?) })
    }

    pub fn gguf(path: &Path) -> Result<Self, Fault> {
        let file = File::open(path).reading(path)?;
        let content = gguf_file::Content::read(&mut BufReader::new(&file)).reading(path)?;
        Ok(Self { path: path.into(), source: Source::Gguf(content, file) })
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.source {
            Source::Safetensors(file) => file.get(name).is_ok(),
            Source::Gguf(content, _) => content.tensor_infos.contains_key(name),
        }
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>, Fault> {
        self.tensor(name, &[length]).and_then(|tensor| tensor.to_vec1()).reading(&self.path)
    }

    pub fn matrix(&self, name: &str, rows: usize, width: usize) -> Result<Matrix, Fault> {
        let matrix = match &self.source {
            Source::Gguf(content, file)
                if content.tensor_infos.get(name).is_some_and(|t| t.ggml_dtype == GgmlDType::Q8_0) =>
            {
                let info = &content.tensor_infos[name];
                check_shape(name, info.shape.dims(), &[rows, width]).and_then(|()| {
                    let mut file = file;
                    file.seek(SeekFrom::Start(content.tensor_data_offset.saturating_add(info.offset)))?;
                    Matrix::q8(rows, width, |buffer| file.read_exact(buffer))
                })
            }
            _ => self.tensor(name, &[rows, width]).map(|tensor| Matrix::Candle(QMatMul::Tensor(tensor))),
        };
        matrix.reading(&self.path)
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> candle_core::Result<Tensor> {
        let tensor = match &self.source {
            Source::Safetensors(file) => file.load(name, &Device::Cpu)?.to_dtype(DType::F32)?,
            Source::Gguf(content, file) => content.tensor(&mut &*file, name, &Device::Cpu)?.dequantize(&Device::Cpu)?,
        };
        check_shape(name, tensor.dims(), shape).map(|()| tensor)
    }
}

fn check_shape(name: &str, found: &[usize], expected: &[usize]) -> candle_core::Result<()> {
    if found != expected {
        candle_core::bail!("`{name}` has the shape {found:?}, but the configuration needs {expected:?}");
    }
    Ok(())
}
