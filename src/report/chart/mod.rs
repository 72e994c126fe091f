//! Charts as plain data, and their drawing with plotters at any width.

mod axis;
mod bars;
mod canvas;
mod colour;
mod heat;
mod lines;
mod raster;

pub(super) use axis::{Axis, extremes};
pub(super) use bars::{Bar, BarGroup, Bars, Piece};
pub(super) use canvas::SVG_MARK;
pub(super) use colour::Colour;
pub(super) use heat::{Heat, HeatPanel, Tile};
pub(super) use lines::{Band, Lines, Mark, Panel, Series};
pub(super) use raster::{PNG_MARK, png};

use canvas::{Canvas, Font, Pen};

pub(super) struct Chart {
    /// Of its files.
    pub(super) name: String,
    pub(super) title: String,
    pub(super) subtitle: String,
    /// Where it comes from, for when it is pasted alone.
    pub(super) footer: String,
    pub(super) legend: Vec<Key>,
    pub(super) body: Body,
}

pub(super) enum Body {
    Lines(Lines),
    Bars(Bars),
    Heat(Heat),
}

/// An entry of a legend.
#[derive(Clone)]
pub(super) struct Key {
    mark: Mark,
    colour: Colour,
    label: String,
    /// Never cut short, however long the label is.
    note: String,
}

impl Key {
    pub(super) fn new(mark: Mark, colour: Colour, label: impl Into<String>) -> Self {
        Self { mark, colour, label: label.into(), note: String::new() }
    }
}

/// The room that a chart has. Its height follows from what it holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layout {
    width: f64,
    margin: f64,
}

impl Layout {
    /// For a slide or a desktop.
    pub(super) const WIDE: Self = Self { width: 960.0, margin: 20.0 };
    /// For a phone.
    pub(super) const NARROW: Self = Self { width: 380.0, margin: 2.0 };

    fn inner(self) -> f64 {
        self.width - 2.0 * self.margin
    }

    fn columns(self, panels: usize) -> usize {
        match panels {
            _ if self == Self::NARROW => 1,
            ..=1 => 1,
            2 | 4 => 2,
            3..=9 => 3,
            _ => 4,
        }
    }
}

impl Chart {
    pub(super) fn svg(&self, layout: Layout) -> String {
        canvas::draw(layout.width, &self.title, |canvas| {
            let mut y =
                canvas.paragraph(&self.title, Font::TITLE, (layout.margin, 14.0), layout.inner());
            y = canvas.paragraph(
                &self.subtitle,
                Font::NOTE,
                (layout.margin, y + 2.0),
                layout.inner(),
            );
            let shading = if let Body::Lines(lines) = &self.body { lines.shading() } else { None };
            y = legend(canvas, self.legend.iter().chain(&shading), layout, y + 6.0);
            y = match &self.body {
                Body::Lines(lines) => lines.draw(canvas, layout, y),
                Body::Bars(bars) => bars.draw(canvas, layout, y),
                Body::Heat(heat) => heat.draw(canvas, layout, y),
            };
            let footer = format!("{} · retrylab {}", self.footer, env!("CARGO_PKG_VERSION"));
            canvas.text(
                &Font::SMALL.fit(&footer, layout.inner()),
                Font::SMALL,
                (layout.margin, y + 14.0),
            );
            y + 30.0
        })
    }
}

/// In rows above the data. Returns where they end.
fn legend<'a>(
    canvas: &Canvas<'_>,
    keys: impl Iterator<Item = &'a Key>,
    layout: Layout,
    top: f64,
) -> f64 {
    const ROW: f64 = 21.0;
    const SAMPLE: f64 = 28.0;
    let (mut x, mut y) = (f64::INFINITY, top - ROW / 2.0);
    for key in keys {
        let note = if key.note.is_empty() { String::new() } else { format!(" · {}", key.note) };
        let label =
            Font::LABEL.fit(&key.label, layout.inner() - SAMPLE - Font::LABEL.width(&note)) + &note;
        let width = SAMPLE + Font::LABEL.width(&label);
        if x + width > layout.width - layout.margin {
            (x, y) = (layout.margin, y + ROW);
        }
        let ends = [(x, y), (x + 22.0, y)];
        match key.mark {
            Mark::Area => canvas.block((x + 6.0, y - 6.0), (x + 22.0, y + 6.0), key.colour),
            Mark::Line | Mark::Trail => canvas.line(&ends, Pen::solid(key.colour, 2.5)),
            Mark::Dashed => canvas.line(&ends, Pen::dashed(key.colour, 2.0)),
            Mark::Dots | Mark::Rings => {
                canvas.dot((x + 16.0, y), key.colour, key.mark == Mark::Dots)
            }
        }
        canvas.text(&label, Font::LABEL, (x + SAMPLE, y));
        x += width + 18.0;
    }
    y + ROW / 2.0 + 6.0
}
