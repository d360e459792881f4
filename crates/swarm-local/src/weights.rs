//! Reads tensors from safetensors or GGUF.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::TensorInfo;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor, ggml_file};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use swarm_models::Fault;

use crate::error::{AtPath, read_json};
use crate::gguf::{Gguf, bytes_of};
use crate::kernel::{Matrix, Packed, format_of};
use crate::precision::{Precision, quantise_rows};

pub(crate) const SINGLE_FILE: &str = "model.safetensors";
pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";

/// Ends the name of a tensor in our quantised copy that is laid out as the kernels read it, and needs no loading.
pub(crate) const PACKED: &str = ".packed";
/// A copy names that layout. Those of the first release do not, and have the same.
pub(crate) const LAYOUT_KEY: &str = "swarm.layout";
pub(crate) const LAYOUT: &str = "strips of 32 rows";

/// candle keeps a second copy of weights in the formats for which we have no kernel.
const GROWTH_IN_CANDLE: f64 = 2.3;

pub(crate) struct Weights {
    path: PathBuf,
    source: WeightsFile,
}

enum WeightsFile {
    Safetensors(MmapedSafetensors),
    /// With what its unquantised matrices become as they are loaded.
    Gguf(Gguf, Precision),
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
pub(crate) fn map_safetensors(folder: &Path) -> Result<MmapedSafetensors, Fault> {
    let paths: Vec<_> = shards(folder)?.iter().map(|name| folder.join(name)).collect();
    // SAFETY: the store never changes a file that has its final name, and the map lasts only while loading.
    unsafe { MmapedSafetensors::multi(&paths) }.reading(folder)
}

fn floats_of(kind: GgmlDType) -> Option<DType> {
    match kind {
        GgmlDType::F32 => Some(DType::F32),
        GgmlDType::F16 => Some(DType::F16),
        GgmlDType::BF16 => Some(DType::BF16),
        _ => None,
    }
}

/// The format that a tensor has once it is loaded.
fn kind_in_memory(name: &str, tensor: &TensorInfo, precision: Precision) -> GgmlDType {
    floats_of(tensor.ggml_dtype).map_or(tensor.ggml_dtype, |_| precision.kind_for(name, tensor.shape.dims()))
}

/// The memory that a file's tensors take once they are loaded.
pub(crate) fn bytes_in_memory(file: &Gguf, precision: Precision) -> f64 {
    let sizes = file.tensors().map(|(name, tensor)| {
        let kind = kind_in_memory(name, tensor, precision);
        let growth = if kind == GgmlDType::F32 || format_of(kind).is_some() { 1.0 } else { GROWTH_IN_CANDLE };
        growth * bytes_of(kind, tensor.shape.dims()).unwrap_or(0) as f64
    });
    sizes.sum()
}

impl Weights {
    pub fn safetensors(folder: &Path) -> Result<Self, Fault> {
        Ok(Self { path: folder.into(), source: WeightsFile::Safetensors(map_safetensors(folder)?) })
    }

    /// `precision` is for the matrices that are not quantised yet.
    pub fn gguf(path: &Path, precision: Precision) -> Result<Self, Fault> {
        let file = Gguf::open(path)?;
        if let Some(other) = file.get(LAYOUT_KEY).as_str().filter(|layout| *layout != LAYOUT) {
            return Err(format!("a later version has laid it out in \"{other}\"")).reading(path);
        }
        Ok(Self { path: path.into(), source: WeightsFile::Gguf(file, precision) })
    }

    pub fn file(&self) -> Option<&Gguf> {
        if let WeightsFile::Gguf(file, _) = &self.source { Some(file) } else { None }
    }

    /// The memory that they take once loaded. Whatever is not quantised becomes f32.
    pub fn bytes(&self) -> f64 {
        match &self.source {
            WeightsFile::Safetensors(file) => {
                file.tensors().iter().map(|(_, view)| 4.0 * view.shape().iter().product::<usize>() as f64).sum()
            }
            WeightsFile::Gguf(file, precision) => bytes_in_memory(file, *precision),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.source {
            WeightsFile::Safetensors(file) => file.get(name).is_ok(),
            WeightsFile::Gguf(file, _) => file.tensor(name).or(file.tensor(&format!("{name}{PACKED}"))).is_some(),
        }
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>, Fault> {
        let tensor = match &self.source {
            WeightsFile::Safetensors(file) => plain(file, name, &[length]),
            WeightsFile::Gguf(file, _) => {
                for_candle(file, name, &[length]).and_then(|tensor| tensor.dequantize(&Device::Cpu))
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
            WeightsFile::Gguf(file, _) if file.tensor(&format!("{name}{PACKED}")).is_some() => {
                mapped(file, &format!("{name}{PACKED}"), rows, width)
            }
            WeightsFile::Gguf(file, precision) => read(file, name, rows, width, *precision),
        };
        load().reading(&self.path)
    }
}

fn plain(file: &MmapedSafetensors, name: &str, shape: &[usize]) -> candle_core::Result<Tensor> {
    check_shape(name, file.get(name)?.shape(), shape)?;
    file.load(name, &Device::Cpu)?.to_dtype(DType::F32)
}

fn find<'a>(file: &'a Gguf, name: &str, shape: &[usize]) -> candle_core::Result<&'a TensorInfo> {
    let Some(tensor) = file.tensor(name) else { candle_core::bail!("it has no tensor `{name}`") };
    check_shape(name, tensor.shape.dims(), shape)?;
    if !shape.last().is_some_and(|width| width.is_multiple_of(tensor.ggml_dtype.block_size())) {
        candle_core::bail!("the rows of `{name}` do not fit its format");
    }
    Ok(tensor)
}

fn mapped(file: &Gguf, name: &str, rows: usize, width: usize) -> candle_core::Result<Matrix> {
    let tensor = find(file, name, &[rows, width])?;
    let bytes = file.map(tensor)?;
    match format_of(tensor.ggml_dtype).and_then(|format| Packed::mapped(format, (rows, width), bytes)) {
        Some(matrix) => Ok(Matrix::Packed(matrix)),
        None => candle_core::bail!("`{name}` is not laid out as its name says"),
    }
}

fn read(file: &Gguf, name: &str, rows: usize, width: usize, precision: Precision) -> candle_core::Result<Matrix> {
    let tensor = find(file, name, &[rows, width])?;
    let kind = kind_in_memory(name, tensor, precision);
    let Some(format) = format_of(kind) else {
        return QMatMul::from_qtensor(for_candle(file, name, &[rows, width])?).map(Matrix::Candle);
    };
    let mut reader = file.reader(tensor)?;
    let next_rows = |count| {
        let mut bytes = vec![0; bytes_of(tensor.ggml_dtype, &[count, width]).unwrap_or(0) as usize];
        reader.read_exact(&mut bytes)?;
        match floats_of(tensor.ggml_dtype) {
            Some(floats) => quantise_rows(&bytes, floats, kind),
            None => Ok(bytes),
        }
    };
    Packed::read(format, (rows, width), next_rows).map(Matrix::Packed)
}

fn for_candle(file: &Gguf, name: &str, shape: &[usize]) -> candle_core::Result<QTensor> {
    let tensor = find(file, name, shape)?;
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
