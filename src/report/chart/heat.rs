//! Heat maps, one panel for each policy.

use super::canvas::{Canvas, Font, Pen};
use super::{Axis, Colour, Layout};

const GUTTER: f64 = 18.0;

pub(in crate::report) struct Tile {
    /// From 0 for the palest to 1 for the darkest; `None` for no value.
    pub(in crate::report) heat: Option<f64>,
    /// Lines of text, shown where they fit.
    pub(in crate::report) figures: Vec<String>,
    /// Marked with a cross.
    pub(in crate::report) failed: bool,
}

pub(in crate::report) struct HeatPanel {
    pub(in crate::report) title: String,
    /// Under the title.
    pub(in crate::report) note: String,
    /// Column by column, each from the bottom.
    pub(in crate::report) tiles: Vec<Tile>,
}

pub(in crate::report) struct Heat {
    /// A title, and a label for each column.
    pub(in crate::report) x: (String, Vec<String>),
    /// A title, and a label for each row.
    pub(in crate::report) y: (String, Vec<String>),
    pub(in crate::report) panels: Vec<HeatPanel>,
}

impl Heat {
    /// Returns where it ends.
    pub(super) fn draw(&self, canvas: &Canvas<'_>, layout: Layout, top: f64) -> f64 {
        let (across, up) = (self.x.1.len(), self.y.1.len());
        let columns = layout.columns(self.panels.len()).min(if across > 4 { 2 } else { 3 });
        let height = (up as f64 * 36.0).min(320.0);
        let rows = Axis::tiles(&self.y.1).marks(height, true);
        let left = layout.margin
            + 8.0
            + rows.iter().map(|(_, label)| Font::SMALL.width(label)).fold(0.0, f64::max);
        let span = layout.width - layout.margin - left;
        let width = (span + GUTTER) / columns as f64 - GUTTER;
        let size = (width / across as f64, height / up as f64);
        canvas.text(
            &Font::NOTE.fit(&self.y.0, layout.inner()),
            Font::NOTE,
            (layout.margin, top + 9.0),
        );
        let mut y = top + 22.0;
        for row in self.panels.chunks(columns) {
            let bottom = y + 40.0 + height;
            rows.iter().for_each(|(at, label)| {
                canvas.text(label, Font::SMALL.right(), (left - 7.0, bottom - at))
            });
            for (column, panel) in row.iter().enumerate() {
                let left = left + column as f64 * (width + GUTTER);
                canvas.text(&Font::PANEL.fit(&panel.title, width), Font::PANEL, (left, y + 11.0));
                canvas.text(&panel.note, Font::SMALL, (left, y + 27.0));
                for (at, tile) in panel.tiles.iter().enumerate() {
                    tile.draw(
                        canvas,
                        (left + (at / up) as f64 * size.0, bottom - (at % up + 1) as f64 * size.1),
                        size,
                    );
                }
                for (along, label) in Axis::tiles(&self.x.1).marks(width, false) {
                    canvas.text(&label, Font::SMALL.centred(), (left + along, bottom + 12.0));
                }
            }
            y = bottom + 28.0;
        }
        canvas.text(
            &Font::NOTE.fit(&self.x.0, span),
            Font::NOTE.centred(),
            (left + span / 2.0, y + 4.0),
        );
        y + 14.0
    }
}

impl Tile {
    fn draw(&self, canvas: &Canvas<'_>, (x, y): (f64, f64), (width, height): (f64, f64)) {
        canvas.block(
            (x, y),
            (x + width - 1.0, y + height - 1.0),
            self.heat.map_or(Colour::WHITE, Colour::heat),
        );
        let ink = if self.heat > Some(0.6) { Colour::WHITE } else { Colour::INK };
        let font = Font::SMALL.centred().coloured(ink);
        let tall = self.figures.len() as f64 * 14.0;
        if tall + 4.0 <= height
            && self.figures.iter().all(|figure| font.width(figure) + 4.0 <= width)
        {
            for (line, figure) in self.figures.iter().enumerate() {
                canvas.text(
                    figure,
                    font,
                    (x + width / 2.0, y + (height - tall) / 2.0 + 7.0 + line as f64 * 14.0),
                );
            }
        }
        if self.failed {
            let side = 5.0_f64.min(width - 3.0).min(height - 3.0).max(1.0);
            let (x, y) = (x + 2.0, y + 2.0);
            canvas.line(
                &[
                    (x, y),
                    (x + side, y + side),
                    (x + side / 2.0, y + side / 2.0),
                    (x, y + side),
                    (x + side, y),
                ],
                Pen::solid(ink, 1.0),
            );
        }
    }
}
