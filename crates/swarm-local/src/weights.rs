//! Reads tensors from safetensors or GGUF, and makes a quantised copy of the former.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::path::{Path, PathBuf};

use candle_core::quantized::{GgmlDType, QMatMul, QTensor, ggml_file, gguf_file};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use swarm_models::Fault;

use crate::error::{AtPath, read_json};
use crate::gguf::{self, Gguf};
use crate::kernel::Matrix;

pub(crate) const SINGLE_FILE: &str = "model.safetensors";
pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";

/// Ends the name of a tensor in our quantised copy that is laid out as the kernel reads it, and needs no loading.
const PACKED: &str = ".packed";

pub(crate) struct Weights {
    path: PathBuf,
    source: WeightsFile,
}

enum WeightsFile {
    Safetensors(MmapedSafetensors),
    Gguf(Gguf),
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
    let mut tensors = Vec::new();
    let mut done = 0;
    for (name, size) in &sizes {
        let tensor = source.load(name, &Device::Cpu).reading(folder)?;
        let blocks = matches!(tensor.dims(), [_, width] if width.is_multiple_of(GgmlDType::Q8_0.block_size()));
        let quantised =
            QTensor::quantize(&tensor, if blocks { GgmlDType::Q8_0 } else { GgmlDType::F32 }).reading(folder)?;
        tensors.push(match blocks.then(|| pack(&quantised)).transpose().reading(folder)?.flatten() {
            Some(packed) => (format!("{name}{PACKED}"), packed),
            None => (name.clone(), quantised),
        });
        done += size;
        progress(done, total);
    }
    let named: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let part = target.with_extension("part");
    let mut output = BufWriter::new(File::create(&part).writing(&part)?);
    gguf_file::write(&mut output, &[], &named).writing(&part)?;
    output.into_inner().writing(&part)?.sync_all().writing(&part)?;
    fs::rename(&part, target).writing(target)
}

fn pack(tensor: &QTensor) -> candle_core::Result<Option<QTensor>> {
    let (rows, width) = tensor.shape().dims2()?;
    let blocks = tensor.data()?;
    let mut unread = &blocks[..];
    let matrix = Matrix::q8(rows, width, |buffer| unread.read_exact(buffer))?;
    matrix
        .packed_bytes()
        .map(|bytes| ggml_file::qtensor_from_ggml(GgmlDType::Q8_0, bytes, vec![rows, width], &Device::Cpu))
        .transpose()
}

impl Weights {
    pub fn safetensors(folder: &Path) -> Result<Self, Fault> {
        Ok(Self { path: folder.into(), source: WeightsFile::Safetensors(map_safetensors(folder)?) })
    }

    pub fn gguf(path: &Path) -> Result<Self, Fault> {
        Ok(Self { path: path.into(), source: WeightsFile::Gguf(Gguf::open(path)?) })
    }

    pub fn file(&self) -> Option<&Gguf> {
        if let WeightsFile::Gguf(file) = &self.source { Some(file) } else { None }
    }

    /// The memory that they take once loaded. Whatever is not quantised becomes f32.
    pub fn bytes(&self) -> f64 {
        match &self.source {
            WeightsFile::Safetensors(file) => {
                file.tensors().iter().map(|(_, view)| 4.0 * view.shape().iter().product::<usize>() as f64).sum()
            }
            WeightsFile::Gguf(file) => {
                let sizes = file.tensors().map(|tensor| match tensor.ggml_dtype.block_size() {
                    1 => 4.0 * tensor.shape.elem_count() as f64,
                    _ => gguf::bytes(tensor).unwrap_or(0) as f64,
                });
                sizes.sum()
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.source {
            WeightsFile::Safetensors(file) => file.get(name).is_ok(),
            WeightsFile::Gguf(file) => file.tensor(name).or(file.tensor(&format!("{name}{PACKED}"))).is_some(),
        }
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>, Fault> {
        let tensor = match &self.source {
            WeightsFile::Safetensors(file) => plain(file, name, &[length]),
            WeightsFile::Gguf(file) => {
                quantised(file, name, &[length]).and_then(|tensor| tensor.dequantize(&Device::Cpu))
            }
        };
        tensor.and_then(|tensor| tensor.to_vec1()).reading(&self.path)
    }

    /// A vector that only some models have.
    pub fn optional(&self, name: &str, length: usize) -> Result<Option<Vec<f32>>, Fault> {
        self.has(name).then(|| self.vector(name, length)).transpose()
    }

    pub fn matrix(&self, name: &str, rows: usize, width: usize) -> Result<Matrix, Fault> {
        let load = || match &self.source {
            WeightsFile::Safetensors(file) => Ok(Matrix::Candle(QMatMul::Tensor(plain(file, name, &[rows, width])?))),
            WeightsFile::Gguf(file) if let Some(tensor) = file.tensor(&format!("{name}{PACKED}")) => {
                check_shape(name, tensor.shape.dims(), &[rows, width])?;
                Matrix::mapped(rows, width, file.map(tensor)?)
            }
            WeightsFile::Gguf(file) => match file.tensor(name) {
                Some(tensor)
                    if tensor.ggml_dtype == GgmlDType::Q8_0 && width.is_multiple_of(GgmlDType::Q8_0.block_size()) =>
                {
                    check_shape(name, tensor.shape.dims(), &[rows, width])?;
                    let mut reader = file.reader(tensor)?;
                    Matrix::q8(rows, width, |buffer| reader.read_exact(buffer))
                }
                _ => QMatMul::from_qtensor(quantised(file, name, &[rows, width])?).map(Matrix::Candle),
            },
        };
        load().reading(&self.path)
    }
}

fn plain(file: &MmapedSafetensors, name: &str, shape: &[usize]) -> candle_core::Result<Tensor> {
    check_shape(name, file.get(name)?.shape(), shape)?;
    file.load(name, &Device::Cpu)?.to_dtype(DType::F32)
}

fn quantised(file: &Gguf, name: &str, shape: &[usize]) -> candle_core::Result<QTensor> {
    let Some(tensor) = file.tensor(name) else { candle_core::bail!("it has no tensor `{name}`") };
    check_shape(name, tensor.shape.dims(), shape)?;
    let mut bytes = Vec::new();
    file.reader(tensor)?.read_to_end(&mut bytes)?;
    ggml_file::qtensor_from_ggml(tensor.ggml_dtype, &bytes, shape.into(), &Device::Cpu)
}

fn check_shape(name: &str, found: &[usize], expected: &[usize]) -> candle_core::Result<()> {
    if found != expected {
        candle_core::bail!("`{name}` has the shape {found:?}, but the configuration needs {expected:?}");
    }
    Ok(())
}
