//! Drawing in fractions of a pixel, on plotters' SVG backend.

use super::Colour;
use crate::report::document::printable;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthChar;

/// In every chart's root element, and marks it as ours to replace.
pub(in crate::report) const SVG_MARK: &str = r#"<svg class="retrylab""#;
/// All of the same widths, so a layout holds wherever it is shown.
const FAMILY: &str = "Arial,Arimo,sans-serif";
/// plotters has whole coordinates, so it draws this many times too large.
const SCALE: f64 = 4.0;
/// plotters divides font sizes by this.
const FONT_SHRINK: f64 = 1.24;
const TALLEST: u32 = 1 << 20;

pub(super) type Point = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Font {
    size: f64,
    bold: bool,
    colour: Colour,
    anchor: HPos,
}

impl Font {
    pub(super) const TITLE: Self = Self { size: 20.0, bold: true, ..Self::LABEL };
    pub(super) const PANEL: Self = Self { bold: true, ..Self::LABEL };
    pub(super) const LABEL: Self =
        Self { size: 13.5, bold: false, colour: Colour::INK, anchor: HPos::Left };
    pub(super) const NOTE: Self = Self { colour: Colour::SOFT, ..Self::LABEL };
    pub(super) const SMALL: Self = Self { size: 12.0, ..Self::NOTE };

    pub(super) fn centred(self) -> Self {
        Self { anchor: HPos::Center, ..self }
    }

    pub(super) fn right(self) -> Self {
        Self { anchor: HPos::Right, ..self }
    }

    pub(super) fn coloured(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// A little more than the real width, whichever font the reader has.
    pub(super) fn width(self, text: &str) -> f64 {
        let ems = printable(text).chars().fold(0.0, |sum, c| {
            sum + match c {
                'i' | 'j' | 'l' | 'f' | 't' | ' ' | '.' | ',' | ':' | '·' | '/' | '|' | '\'' => {
                    0.28
                }
                'r' | '-' | '(' | ')' => 0.34,
                'm' | 'M' | 'W' | '%' | '@' | '…' => 0.92,
                _ if c == 'w' || c.is_uppercase() => 0.73,
                _ => 0.56 * c.width().unwrap_or(1) as f64,
            }
        });
        ems * self.size * if self.bold { 1.09 } else { 1.0 }
    }

    /// `text`, without its middle if it is too wide: long names tend to differ at one end.
    pub(super) fn fit(self, text: &str, width: f64) -> String {
        const LONGEST: usize = 200;
        let whole: Vec<char> = printable(text).chars().collect();
        let cut = |keep: usize| -> String {
            whole[..keep - keep / 2]
                .iter()
                .chain(&['…'])
                .chain(&whole[whole.len() - keep / 2..])
                .collect()
        };
        let mut tries = [String::from_iter(&whole)]
            .into_iter()
            .chain((0..whole.len().min(LONGEST)).rev().map(cut));
        tries.find(|text| self.width(text) <= width).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pen {
    colour: Colour,
    width: f64,
    dashed: bool,
}

impl Pen {
    pub(super) fn solid(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashed: false }
    }

    pub(super) fn dashed(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashed: true }
    }
}

fn rgb(Colour([red, green, blue]): Colour) -> RGBColor {
    RGBColor(red, green, blue)
}

fn scaled(length: f64) -> i32 {
    (length * SCALE).round() as i32
}

fn place((x, y): Point) -> (i32, i32) {
    (scaled(x), scaled(y))
}

/// Leaves out the points that lie on a level stretch, which most of a quiet timeline is.
fn outline(points: &[Point]) -> Vec<(i32, i32)> {
    let all: Vec<_> = points.iter().copied().map(place).collect();
    let is_level = |at: usize| {
        at > 0 && at + 1 < all.len() && all[at - 1].1 == all[at].1 && all[at].1 == all[at + 1].1
    };
    (0..all.len()).filter(|&at| !is_level(at)).map(|at| all[at]).collect()
}

pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// `content` returns the height that it used.
pub(super) fn draw(width: f64, title: &str, content: impl FnOnce(&Canvas<'_>) -> f64) -> String {
    let mut drawing = String::new();
    let area =
        SVGBackend::with_string(&mut drawing, (scaled(width) as u32, TALLEST)).into_drawing_area();
    let height = content(&Canvas(area)).ceil();
    // The height is known only now, so the root element is ours. It also states once what plotters
    // repeats on every element.
    let elements = drawing.split_once('>').map_or("", |(_, rest)| rest);
    let elements =
        elements.replace(r#" opacity="1""#, "").replace(&format!(r#" font-family="{FAMILY}""#), "");
    let (wide, tall, title) = (scaled(width), scaled(height), maud::html!((printable(title))).0);
    format!(
        "{SVG_MARK} xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {wide} {tall}\" font-family=\"{FAMILY}\" stroke-linejoin=\"round\">\n\
         <title>{title}</title>\n<rect width=\"{wide}\" height=\"{tall}\" fill=\"#fff\"/>{elements}"
    )
}

const IN_MEMORY: &str = "drawing to a string does not fail";

impl Canvas<'_> {
    /// `at` is halfway up the line.
    pub(super) fn text(&self, text: &str, font: Font, at: Point) {
        let weight = if font.bold { FontStyle::Bold } else { FontStyle::Normal };
        let style =
            FontDesc::new(FontFamily::Name(FAMILY), font.size * SCALE * FONT_SHRINK, weight);
        let style = style.color(&rgb(font.colour)).pos(Pos::new(font.anchor, VPos::Center));
        if !text.is_empty() {
            self.0.draw_text(&printable(text), &style, place(at)).expect(IN_MEMORY);
        }
    }

    /// Wraps `text` below `corner`, and returns where it ends.
    pub(super) fn paragraph(&self, text: &str, font: Font, (x, mut y): Point, width: f64) -> f64 {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace().take(80) {
            match lines.last_mut() {
                Some(line) if font.width(&format!("{line} {word}")) <= width => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(font.fit(word, width)),
            }
        }
        for line in lines {
            self.text(&line, font, (x, y + font.size * 0.7));
            y += font.size * 1.4;
        }
        y
    }

    pub(super) fn line(&self, points: &[Point], pen: Pen) {
        let style = rgb(pen.colour).stroke_width(scaled(pen.width) as u32);
        let drawn = match pen.dashed {
            true => self.0.draw(&DashedPathElement::new(
                outline(points),
                scaled(6.0),
                scaled(4.0),
                style,
            )),
            false => self.0.draw(&PathElement::new(outline(points), style)),
        };
        drawn.expect(IN_MEMORY);
    }

    pub(super) fn shape(&self, points: &[Point], colour: Colour) {
        self.0.draw(&Polygon::new(outline(points), rgb(colour).filled())).expect(IN_MEMORY);
    }

    pub(super) fn block(&self, corner: Point, opposite: Point, colour: Colour) {
        self.0
            .draw(&Rectangle::new([place(corner), place(opposite)], rgb(colour).filled()))
            .expect(IN_MEMORY);
    }

    pub(super) fn dot(&self, at: Point, colour: Colour, filled: bool) {
        if !filled {
            self.dot(at, Colour::WHITE, true);
        }
        let style = if filled {
            rgb(colour).filled()
        } else {
            rgb(colour).stroke_width(scaled(1.25) as u32)
        };
        self.0.draw(&Circle::new(place(at), scaled(3.5), style)).expect(IN_MEMORY);
    }
}
