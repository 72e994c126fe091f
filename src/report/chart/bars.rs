//! Level bars with their figures, in groups on one scale.

use super::canvas::{Canvas, Font, Pen};
use super::{Axis, Colour, Layout};

const ROW: f64 = 40.0;
const FIGURE: f64 = 64.0;

/// A stretch of a bar.
pub(in crate::report) struct Piece {
    pub(in crate::report) from: f64,
    pub(in crate::report) to: f64,
    pub(in crate::report) colour: Colour,
    pub(in crate::report) thin: bool,
}

pub(in crate::report) struct Bar {
    pub(in crate::report) label: String,
    /// Under the label.
    pub(in crate::report) note: String,
    pub(in crate::report) pieces: Vec<Piece>,
    /// At the end of the bar.
    pub(in crate::report) figure: String,
}

/// Every group has bars with the same labels.
pub(in crate::report) struct BarGroup {
    pub(in crate::report) title: String,
    pub(in crate::report) bars: Vec<Bar>,
}

pub(in crate::report) struct Bars {
    pub(in crate::report) x: Axis,
    pub(in crate::report) groups: Vec<BarGroup>,
}

impl Bars {
    /// Returns where it ends.
    pub(super) fn draw(&self, canvas: &Canvas<'_>, layout: Layout, top: f64) -> f64 {
        let columns = if layout == Layout::NARROW { 1 } else { self.groups.len().max(1) };
        let bars = self.groups.iter().flat_map(|group| &group.bars);
        let widest = bars
            .map(|bar| Font::PANEL.width(&bar.label).max(Font::SMALL.width(&bar.note)))
            .fold(0.0, f64::max);
        let labels = widest.min(if layout == Layout::NARROW { 170.0 } else { 260.0 });
        let left = layout.margin + labels + 14.0;
        let pitch = (layout.width - layout.margin - left) / columns as f64;
        let mut y = top;
        for row in self.groups.chunks(columns) {
            let first = y + if row[0].title.is_empty() { 4.0 } else { 28.0 };
            for (at, bar) in row[0].bars.iter().enumerate() {
                let middle = first + (at as f64 + 0.5) * ROW;
                canvas.text(
                    &Font::PANEL.fit(&bar.label, labels),
                    Font::PANEL,
                    (layout.margin, middle - 8.0),
                );
                canvas.text(
                    &Font::SMALL.fit(&bar.note, labels),
                    Font::SMALL,
                    (layout.margin, middle + 8.0),
                );
            }
            for (column, group) in row.iter().enumerate() {
                let left = left + column as f64 * pitch;
                canvas.text(&group.title, Font::PANEL, (left, y + 14.0));
                self.draw_group(canvas, group, (left, first), pitch - FIGURE);
            }
            y = first + row[0].bars.len() as f64 * ROW + 28.0;
        }
        let middle = f64::midpoint(left, layout.width - layout.margin - FIGURE);
        canvas.text(&self.x.title, Font::NOTE.centred(), (middle, y + 4.0));
        y + 14.0
    }

    fn draw_group(
        &self,
        canvas: &Canvas<'_>,
        group: &BarGroup,
        (left, top): (f64, f64),
        width: f64,
    ) {
        let bottom = top + group.bars.len() as f64 * ROW;
        for (along, label) in self.x.marks(width, false) {
            let colour = if along == 0.0 { Colour::GREY } else { Colour::GRID };
            canvas.line(&[(left + along, top), (left + along, bottom)], Pen::solid(colour, 1.0));
            canvas.text(&label, Font::SMALL.centred(), (left + along, bottom + 12.0));
        }
        for (at, bar) in group.bars.iter().enumerate() {
            let (middle, mut end) = (top + (at as f64 + 0.5) * ROW, left);
            for piece in bar.pieces.iter().filter(|piece| piece.to > 0.0) {
                let [from, to] = [piece.from, piece.to].map(|x| left + self.x.share(x) * width);
                let (to, half) = (to.max(from + 1.5), if piece.thin { 2.0 } else { 10.0 });
                canvas.block((from, middle - half), (to, middle + half), piece.colour);
                end = end.max(to);
            }
            canvas.block(
                (end + 3.0, middle - 8.0),
                (end + 8.0 + Font::LABEL.width(&bar.figure), middle + 8.0),
                Colour::WHITE,
            );
            canvas.text(&bar.figure, Font::LABEL, (end + 6.0, middle));
        }
    }
}
