//! Decoding a picture.

use crate::error::{Context, error};
use dimwise::Result;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Rgb, RgbImage};
use std::io::{BufRead, Cursor, Seek};
use std::{borrow::Cow, fmt, path::Path};

/// A decoded picture, the right way up. It converts from the `DynamicImage` of the crate `image`.
#[derive(Clone)]
pub struct Picture(DynamicImage);

impl Picture {
    /// Reads a JPEG or PNG file by its contents, whatever its name, and turns it as its EXIF data says.
    ///
    /// # Errors
    /// If it cannot be read or decoded, or its pixels would take over 512 MiB.
    pub fn open(file: impl AsRef<Path>) -> Result<Picture> {
        let what = format!("cannot read {} as JPEG or PNG", file.as_ref().display());
        upright(ImageReader::open(&file).context(&what)?).context(&what)
    }

    /// As [`Picture::open`], from a file's bytes.
    ///
    /// # Errors
    /// As for [`Picture::open`].
    pub fn decode(bytes: &[u8]) -> Result<Picture> {
        upright(ImageReader::new(Cursor::new(bytes))).context("cannot read the bytes as JPEG or PNG")
    }

    /// Takes each pixel's red, green and blue, row by row.
    ///
    /// # Errors
    /// If there are not three values for each pixel.
    pub fn from_rgb(width: u32, height: u32, values: Vec<u8>) -> Result<Picture> {
        let count = values.len();
        let picture = RgbImage::from_raw(width, height, values).filter(|picture| picture.pixels().len() * 3 == count);
        let mismatch = || error!(Value, "{count} values are not three for each of {width} by {height} pixels");
        Ok(Picture(picture.ok_or_else(mismatch)?.into()))
    }

    /// Its width in pixels.
    pub fn width(&self) -> usize {
        self.0.width() as usize
    }

    /// Its height in pixels.
    pub fn height(&self) -> usize {
        self.0.height() as usize
    }

    /// Any alpha is dropped, unless the picture is to be laid on white.
    pub(super) fn rgb(&self, on_white: bool) -> Cow<'_, RgbImage> {
        if on_white && self.0.has_alpha() {
            let layer = self.0.to_rgba8();
            return Cow::Owned(RgbImage::from_fn(layer.width(), layer.height(), |x, y| {
                let [red, green, blue, alpha] = layer.get_pixel(x, y).0.map(u32::from);
                Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha) + 127) / 255) as u8))
            }));
        }
        self.0.as_rgb8().map_or_else(|| Cow::Owned(self.0.to_rgb8()), Cow::Borrowed)
    }
}

fn upright(reader: ImageReader<impl BufRead + Seek>) -> ImageResult<Picture> {
    let mut decoder = reader.with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(Picture(picture))
}

impl From<DynamicImage> for Picture {
    fn from(picture: DynamicImage) -> Picture {
        Picture(picture)
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Picture({} by {}, {:?})", self.width(), self.height(), self.0.color())
    }
}
