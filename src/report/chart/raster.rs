//! A chart as PNG, with a font of its own and nothing from the system.

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Options, Tree};
use std::sync::LazyLock;

/// A text chunk in every picture, which marks it as ours to replace.
pub(in crate::report) const PNG_MARK: &str = "Software\0retrylab";
const SCALE: f32 = 2.0;

static OPTIONS: LazyLock<Options<'static>> = LazyLock::new(|| {
    let mut options = Options::default();
    options.fontdb_mut().load_font_data(include_bytes!("font/Arimo-Regular.ttf").to_vec());
    options.fontdb_mut().load_font_data(include_bytes!("font/Arimo-Bold.ttf").to_vec());
    options
});

pub(in crate::report) fn png(svg: &str) -> Vec<u8> {
    let tree = Tree::from_str(svg, &OPTIONS).expect("our own SVG is well formed");
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (side * SCALE) as u32);
    let mut picture = Pixmap::new(width, height).expect("a chart has a size");
    resvg::render(&tree, Transform::from_scale(SCALE, SCALE), &mut picture.as_mut());
    encode(&picture).expect("writing to memory does not fail")
}

fn encode(picture: &Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width(), picture.height());
    // The background is opaque, so premultiplied colours are the colours.
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    let (keyword, text) = PNG_MARK.split_once('\0').expect("the mark is a keyword and its text");
    encoder.add_text_chunk(keyword.to_owned(), text.to_owned())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture.data())?;
    writer.finish()?;
    Ok(bytes)
}
