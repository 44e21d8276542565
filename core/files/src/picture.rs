//! A photo or a screenshot, upright and at the size that models look at.

use std::io::Cursor;

use baton_ports::tool::Image;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgb, RgbImage};

/// Providers scale a larger image down to about this, after it has been sent.
const MAX_PIXELS: f64 = 1_150_000.0;
/// The strictest of them refuses a longer side in a request with many images.
const MAX_SIDE: f64 = 2000.0;
/// Before scaling. At four bytes each, they are within the reader's memory.
const MOST_PIXELS_READ: u64 = 110_000_000;
/// A PNG up to this size stays one, as its small print is sharper.
const KEPT_PNG_BYTES: usize = 300 << 10;
const QUALITY: u8 = 80;

pub(crate) fn is_one(body: &[u8]) -> bool {
    image::guess_format(body).is_ok() || is_heif(body)
}

fn is_heif(body: &[u8]) -> bool {
    matches!(body.get(4..12), Some(b"ftypheic" | b"ftypheix" | b"ftypmif1"))
}

pub(crate) fn read(body: &[u8]) -> Result<Image, String> {
    scale(body).map_err(|error| match error {
        ImageError::Unsupported(_) => {
            "it is an image in a form other than JPEG, PNG, GIF, WebP, BMP and TIFF".to_owned()
        }
        ImageError::Limits(_) => {
            format!("the image has more than {} megapixels", MOST_PIXELS_READ / 1_000_000)
        }
        error => format!("the image is damaged ({error})"),
    })
}

fn scale(body: &[u8]) -> Result<Image, ImageError> {
    let format = image::guess_format(body)?;
    let mut decoder = ImageReader::with_format(Cursor::new(body), format).into_decoder()?;
    let ((width, height), orientation) = (decoder.dimensions(), decoder.orientation()?);
    if u64::from(width) * u64::from(height) > MOST_PIXELS_READ {
        return Err(ImageError::Limits(image::error::LimitError::from_kind(
            image::error::LimitErrorKind::DimensionError,
        )));
    }
    let mut picture = DynamicImage::from_decoder(decoder)?;
    let (width, height) = (f64::from(width), f64::from(height));
    let factor = (MAX_PIXELS / (width * height)).sqrt().min(MAX_SIDE / width.max(height));
    if factor < 1.0 {
        picture =
            picture.thumbnail_exact((width * factor).max(1.0) as u32, (height * factor).max(1.0) as u32);
    } else if format == ImageFormat::Png
        && orientation == Orientation::NoTransforms
        && body.len() <= KEPT_PNG_BYTES
    {
        return Ok(Image { media_type: "image/png".to_owned(), bytes: body.to_vec().into() });
    }
    picture.apply_orientation(orientation);
    // Writing it anew also leaves behind where the photo was taken.
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&on_white(picture))?;
    Ok(Image { media_type: "image/jpeg".to_owned(), bytes: jpeg.into() })
}

/// JPEG has no transparency, and dark lines on a clear ground would be lost in black.
fn on_white(picture: DynamicImage) -> RgbImage {
    let clear = picture.into_rgba8();
    RgbImage::from_fn(clear.width(), clear.height(), |x, y| {
        let [red, green, blue, alpha] = clear.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|colour| ((colour * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}
