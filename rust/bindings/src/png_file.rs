//! The `png` crate, which gives samples as they are stored: Pillow rescales or cuts some depths.

use crate::arrays::{In, slice};
use crate::errors::data_error;
use numpy::{PyArray1, PyArrayMethods};
use png::{BitDepth, ColorType};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::borrow::Cow;

/// The packed rows, and the chunks of the palette, the transparency and EXIF.
type Decoded<'py> = (Bound<'py, PyArray1<u8>>, Chunk, Chunk, Chunk);
type Chunk = Option<Vec<u8>>;

/// `allocate(rows, columns, channels, bits)` returns the buffer, or raises if the size is too
/// large.
#[pyfunction]
pub fn decode_png<'py>(file: &[u8], allocate: &Bound<'py, PyAny>) -> PyResult<Decoded<'py>> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(data_error)?;
    let info = reader.info();
    let palette = info.palette.clone().filter(|_| info.color_type == ColorType::Indexed);
    let transparency = info.trns.clone().map(Cow::into_owned);
    let layout = (info.height, info.width, info.color_type.samples(), info.bit_depth as u8);
    let buffer = allocate.call1(layout)?.cast_into::<PyArray1<u8>>()?;
    let mut borrowed = buffer.try_readwrite()?;
    let rows = borrowed.as_slice_mut()?;
    if reader.info().interlaced {
        // The crate ORs the samples of an interlaced picture into whatever the buffer holds.
        rows.fill(0);
    }
    allocate.py().detach(|| reader.next_frame(rows)).map_err(data_error)?;
    // EXIF may follow the pixels. The pixels are complete, so errors after them are ignored.
    let _ = reader.finish();
    let exif = reader.info().exif_metadata.clone().map(Cow::into_owned);
    Ok((buffer, palette.map(Cow::into_owned), transparency, exif))
}

/// `rows` holds big-endian samples. `clear` is the level, of every channel, that is transparent.
#[pyfunction]
pub fn encode_png<'py>(
    py: Python<'py>,
    rows: In<u8>,
    layout: [u32; 4],
    clear: Option<u16>,
    palette: Option<Vec<u8>>,
    software: String,
) -> PyResult<Bound<'py, PyBytes>> {
    let [height, width, channels, bits] = layout;
    let (rows, mut file) = (slice(&rows)?, Vec::new());
    py.detach(|| {
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(match channels {
            1 if palette.is_some() => ColorType::Indexed,
            1 => ColorType::Grayscale,
            2 => ColorType::GrayscaleAlpha,
            3 => ColorType::Rgb,
            _ => ColorType::Rgba,
        });
        encoder.set_depth(if bits == 16 { BitDepth::Sixteen } else { BitDepth::Eight });
        encoder.set_deflate_compression(png::DeflateCompression::FdeflateUltraFast);
        if let Some(level) = clear {
            encoder.set_trns(match palette {
                Some(_) => (0..=level).map(|index| if index == level { 0 } else { 255 }).collect(),
                None => level.to_be_bytes().repeat(channels as usize),
            });
        }
        if let Some(palette) = palette {
            encoder.set_palette(palette);
        }
        encoder.add_text_chunk("Software".into(), software)?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(rows)?;
        writer.finish()
    })
    .map_err(data_error)?;
    Ok(PyBytes::new(py, &file))
}
