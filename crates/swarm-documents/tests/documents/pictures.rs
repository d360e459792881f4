//! Pictures on their way to a model.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageEncoder, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use swarm_documents::{Error, ErrorKind, Options, Picture, Viewer};

use crate::support::*;

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn prepared(file: Vec<u8>) -> Result<Picture, Error> {
    Picture::prepare(file, Viewer::Model, &OPTIONS)
}

fn pixels(picture: &Picture) -> RgbImage {
    image::load_from_memory(&picture.bytes).unwrap().into_rgb8()
}

#[test]
fn a_small_plain_picture_is_sent_as_it_is() {
    for (format, media_type) in [(ImageFormat::Png, "image/png"), (ImageFormat::Jpeg, "image/jpeg")] {
        let bytes = saved(RgbImage::new(30, 20), format);
        assert_eq!(prepared(bytes.clone()), Ok(Picture { media_type, bytes }));
    }
}

#[test]
fn formats_that_some_hosts_lack_become_png() {
    for format in [ImageFormat::WebP, ImageFormat::Gif] {
        let red = RgbImage::from_pixel(30, 20, Rgb([255, 0, 0]));
        let picture = prepared(saved(red.clone(), format)).unwrap();
        assert_eq!(picture.media_type, "image/png");
        assert_eq!(pixels(&picture), red);
    }
}

#[test]
fn a_photo_is_turned_upright_without_its_cameras_data() {
    let turn_right = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let dark_on_the_left = RgbImage::from_fn(64, 32, |column, _| Rgb([if column < 32 { 0 } else { 255 }; 3]));
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(turn_right.into()).unwrap();
    dark_on_the_left.write_with_encoder(encoder).unwrap();

    let picture = prepared(file).unwrap();
    let upright = pixels(&picture);
    assert_eq!(upright.dimensions(), (32, 64));
    assert!(upright[(16, 8)].0[0] < 30 && upright[(16, 56)].0[0] > 225);
    assert!(!picture.bytes.windows(4).any(|bytes| bytes == b"Exif"));
}

#[test]
fn a_large_picture_is_scaled_down_in_proportion() {
    let picture = prepared(saved(RgbImage::new(4000, 200), ImageFormat::Png)).unwrap();
    assert_eq!(pixels(&picture).dimensions(), (2000, 100));
}

#[test]
fn even_noise_is_made_small_enough_for_a_message_to_a_worker() {
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = RgbImage::from_fn(1500, 1200, |_, _| Rgb([rng.u8(..), rng.u8(..), rng.u8(..)]));
    assert!(prepared(saved(noise, ImageFormat::Jpeg)).unwrap().bytes.len() <= 700_000);
}

#[test]
fn what_is_transparent_becomes_white() {
    let picture = prepared(saved(RgbaImage::from_pixel(4, 4, Rgba([0; 4])), ImageFormat::Png)).unwrap();
    assert_eq!(pixels(&picture)[(0, 0)], Rgb([255; 3]));
}

#[test]
fn a_picture_that_unpacks_far_past_the_limit_is_refused() {
    let file = saved(image::GrayImage::new(1000, 1000), ImageFormat::Png);
    let options = Options { largest: 100_000, ..OPTIONS };
    assert!(file.len() < options.largest);
    assert_eq!(Picture::prepare(file, Viewer::Model, &options).unwrap_err().kind, ErrorKind::TooLarge);
}

#[test]
fn half_a_picture_is_refused() {
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = RgbImage::from_fn(200, 200, |_, _| Rgb([rng.u8(..); 3]));
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let mut file = saved(noise.clone(), format);
        file.truncate(file.len() / 2);
        assert_has(&prepared(file).map(|_| format).unwrap_err().message, &["damaged"]);
    }
}
