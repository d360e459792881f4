//! Makes a picture fit for a vision model or an OCR program.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};

use crate::Options;
use crate::contained::contained;
use crate::error::{Error, Result};

/// In pixels. Every provider takes this, however many pictures a request has, and none looks at much more.
const LONGEST_SIDE_FOR_MODELS: u32 = 2000;
/// An A3 page at 300 dots an inch.
const LONGEST_SIDE_FOR_OCR: u32 = 5000;
/// In bytes. Providers take five times as much, and a message to a worker no more than this.
const LARGEST_SIZE: usize = 700_000;
const JPEG_QUALITIES: [u8; 3] = [88, 75, 60];

/// Who is to look at a picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    /// A vision model of any provider.
    Model,
    /// An OCR program, which wants all the detail and no colour.
    OcrProgram,
}

impl Viewer {
    pub(crate) fn longest_side(self) -> u32 {
        match self {
            Self::Model => LONGEST_SIDE_FOR_MODELS,
            Self::OcrProgram => LONGEST_SIDE_FOR_OCR,
        }
    }
}

/// A picture that is upright, opaque and not too large, and has no camera's data such as where it was taken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Picture {
    /// `image/png` or `image/jpeg`.
    pub media_type: &'static str,
    /// The file.
    pub bytes: Vec<u8>,
}

impl Picture {
    /// Reads a PNG, JPEG, WebP or GIF file. Of an animation it takes the first frame.
    ///
    /// # Errors
    /// If it is none of these, is damaged, or has too many pixels.
    pub fn prepare(bytes: Vec<u8>, viewer: Viewer, options: &Options) -> Result<Self> {
        if !crate::format::is_picture(&bytes) {
            return Err(Error::new("it is not a PNG, JPEG, WebP or GIF picture", "save it as one of these"));
        }
        let most_bytes = options.largest_unpacked() as u64;
        contained(move || {
            let (image, format, has_camera_data) = decode(&bytes, most_bytes).map_err(unreadable)?;
            if format == ImageFormat::Jpeg && !reaches_its_end(&bytes) {
                return Err(Error::damaged("the file ends before the picture does"));
            }
            let is_small = image.width().max(image.height()) <= viewer.longest_side() && bytes.len() <= LARGEST_SIZE;
            let is_plain = !has_camera_data && !image.color().has_alpha();
            let is_known_everywhere = matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
            if viewer == Viewer::Model && is_small && is_plain && is_known_everywhere {
                return Ok(Self { media_type: format.to_mime_type(), bytes });
            }
            Self::of_pixels(on_white(image), viewer, format == ImageFormat::Jpeg)
        })
    }

    pub(crate) fn of_pixels(pixels: RgbImage, viewer: Viewer, is_photo: bool) -> Result<Self> {
        let mut image = DynamicImage::from(pixels);
        let side = viewer.longest_side();
        if image.width().max(image.height()) > side {
            image = image.resize(side, side, FilterType::Triangle);
        }
        if viewer == Viewer::OcrProgram {
            return Self::png(&image.into_luma8().into(), CompressionType::Fast);
        }
        if !is_photo {
            let lossless = Self::png(&image, CompressionType::Default)?;
            if lossless.bytes.len() <= LARGEST_SIZE {
                return Ok(lossless);
            }
        }
        Self::jpeg(&image)
    }

    /// It gives up quality first, and pixels only then.
    fn jpeg(image: &DynamicImage) -> Result<Self> {
        for quality in JPEG_QUALITIES {
            let mut bytes = Vec::new();
            image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality)).map_err(unreadable)?;
            if bytes.len() <= LARGEST_SIZE {
                return Ok(Self { media_type: "image/jpeg", bytes });
            }
        }
        let side = image.width().max(image.height()) * 3 / 4;
        Self::jpeg(&image.resize(side, side, FilterType::Triangle))
    }

    fn png(image: &DynamicImage, compression: CompressionType) -> Result<Self> {
        let mut bytes = Vec::new();
        let encoder = PngEncoder::new_with_quality(&mut bytes, compression, PngFilter::Up);
        image.write_with_encoder(encoder).map_err(unreadable)?;
        Ok(Self { media_type: "image/png", bytes })
    }
}

/// The pixels turned upright, the file's format, and whether it has a camera's data.
fn decode(bytes: &[u8], most_bytes: u64) -> image::ImageResult<(DynamicImage, ImageFormat, bool)> {
    let format = image::guess_format(bytes)?;
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(most_bytes);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    // However few bytes a pixel has in the file, it has four on the way.
    limits.reserve(decoder.total_bytes().max(u64::from(width) * u64::from(height) * 4))?;
    let has_camera_data = decoder.exif_metadata()?.is_some();
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok((image, format, has_camera_data))
}

/// The decoder paints what a JPEG lacks grey, and does not say so.
fn reaches_its_end(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // The segments before the pixels may hold a thumbnail, which has an end of its own.
    let mut rest = &jpeg[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length = if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &END_OF_IMAGE).is_some()
}

/// Hosts that drop the transparency would show black letters on black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8).into()
    })
}

fn unreadable(error: ImageError) -> Error {
    match error {
        ImageError::Limits(_) => Error::too_large(),
        error => Error::damaged(error),
    }
}
