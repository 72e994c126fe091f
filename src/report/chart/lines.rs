//! Lines, areas and dots, in one panel or in several on shared axes.

use super::canvas::{Canvas, Font, Pen, Point};
use super::{Axis, Colour, Key, Layout};

const TICK_LABELS: f64 = 48.0;
const GUTTER: f64 = 22.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::report) enum Mark {
    Line,
    Dashed,
    /// Filled down to the axis.
    Area,
    /// A line with a dot on each point, where there is room for them.
    Trail,
    Dots,
    Rings,
}

#[derive(Clone)]
pub(in crate::report) struct Series {
    mark: Mark,
    colour: Colour,
    /// A missing value breaks the line.
    pub(in crate::report) points: Vec<(f64, Option<f64>)>,
}

impl Series {
    pub(in crate::report) fn new(
        mark: Mark,
        colour: Colour,
        points: Vec<(f64, Option<f64>)>,
    ) -> Self {
        Self { mark, colour, points }
    }
}

pub(in crate::report) struct Panel {
    pub(in crate::report) title: String,
    /// A figure beside the title.
    pub(in crate::report) note: String,
    /// From back to front.
    pub(in crate::report) series: Vec<Series>,
}

impl Panel {
    /// The most that a chart shows.
    pub(in crate::report) const MOST: usize = 32;

    /// Curves with their labels and notes: in one panel with a legend while their colours differ,
    /// and otherwise each in its own.
    pub(in crate::report) fn overlay(
        curves: Vec<(String, String, Series)>,
    ) -> (Vec<Key>, Vec<Self>) {
        let repeats =
            |at: usize| curves[..at].iter().any(|earlier| earlier.2.colour == curves[at].2.colour);
        if curves.len() > Colour::DISTINCT || (0..curves.len()).any(repeats) {
            let panels = curves.into_iter().map(|(title, note, series)| Self {
                title,
                note,
                series: vec![series],
            });
            return (Vec::new(), panels.collect());
        }
        let keyed = curves
            .into_iter()
            .map(|(label, note, it)| (Key { mark: it.mark, colour: it.colour, label, note }, it));
        let (legend, mut series): (_, Vec<Series>) = keyed.unzip();
        // The best is drawn last, but under a dashed reference, which it would hide.
        series.reverse();
        series.sort_by_key(|series| series.mark == Mark::Dashed);
        (legend, vec![Self { title: String::new(), note: String::new(), series }])
    }

    pub(in crate::report) fn heights(panels: &[Self]) -> impl Iterator<Item = f64> {
        panels
            .iter()
            .flat_map(|panel| &panel.series)
            .flat_map(|series| &series.points)
            .filter_map(|point| point.1)
    }
}

/// An incident.
pub(in crate::report) struct Band {
    pub(in crate::report) from: f64,
    pub(in crate::report) to: f64,
    pub(in crate::report) cause: String,
}

pub(in crate::report) struct Lines {
    pub(in crate::report) x: Axis,
    pub(in crate::report) y: Axis,
    pub(in crate::report) panels: Vec<Panel>,
    pub(in crate::report) bands: Vec<Band>,
}

/// The place of one panel's data.
#[derive(Clone, Copy)]
struct Frame {
    left: f64,
    bottom: f64,
    width: f64,
    height: f64,
}

impl Lines {
    fn visible_bands(&self) -> impl Iterator<Item = &Band> {
        self.bands.iter().filter(|band| self.x.covers(band.from))
    }

    /// The legend's entry for the incidents.
    pub(super) fn shading(&self) -> Option<Key> {
        let mut causes: Vec<&str> = self.visible_bands().map(|band| band.cause.as_str()).collect();
        causes.sort_unstable();
        causes.dedup();
        (!causes.is_empty()).then(|| {
            Key::new(Mark::Area, Colour::SHADE, format!("incident: {}", causes.join(", ")))
        })
    }

    /// Returns where it ends.
    pub(super) fn draw(&self, canvas: &Canvas<'_>, layout: Layout, top: f64) -> f64 {
        let columns = layout.columns(self.panels.len());
        let left = layout.margin + TICK_LABELS;
        let across = layout.inner() - TICK_LABELS - 14.0;
        let width = (across + GUTTER) / columns as f64 - GUTTER;
        let height = match (layout == Layout::NARROW, self.panels.len().div_ceil(columns)) {
            (true, ..=1) => 240.0,
            (true, _) => 96.0,
            (false, ..=1) if columns == 1 => 340.0,
            (false, ..=1) => 270.0,
            (false, 2) => 145.0,
            (false, _) => 104.0,
        };
        // A note goes under its title unless every one fits beside it.
        let is_tight =
            |it: &Panel| Font::PANEL.width(&it.title) + Font::SMALL.width(&it.note) + 8.0 > width;
        let heading = match self.panels.iter().all(|panel| panel.title.is_empty()) {
            true => 4.0,
            false if self.panels.iter().any(is_tight) => 40.0,
            false => 25.0,
        };
        canvas.text(&self.y.title, Font::NOTE, (layout.margin, top + 9.0));
        let mut y = top + 22.0;
        for row in self.panels.chunks(columns) {
            for (column, panel) in row.iter().enumerate() {
                let frame = Frame {
                    left: left + column as f64 * (width + GUTTER),
                    bottom: y + heading + height,
                    width,
                    height,
                };
                canvas.text(
                    &Font::PANEL.fit(&panel.title, width),
                    Font::PANEL,
                    (frame.left, y + 11.0),
                );
                let beside = (frame.left + Font::PANEL.width(&panel.title) + 8.0, y + 11.0);
                canvas.text(
                    &panel.note,
                    Font::SMALL,
                    if heading > 25.0 { (frame.left, y + 27.0) } else { beside },
                );
                self.draw_axes(canvas, frame, column == 0);
                panel.series.iter().for_each(|series| self.draw_series(canvas, frame, series));
            }
            y += heading + height + 28.0;
        }
        canvas.text(
            &Font::NOTE.fit(&self.x.title, across),
            Font::NOTE.centred(),
            (left + across / 2.0, y + 4.0),
        );
        y + 14.0
    }

    fn draw_axes(&self, canvas: &Canvas<'_>, frame: Frame, labelled: bool) {
        let Frame { left, bottom, width, height } = frame;
        let mut bands: Vec<[f64; 2]> = self
            .visible_bands()
            .map(|it| [it.from, it.to].map(|x| left + self.x.share(x) * width))
            .collect();
        bands.sort_by(|a, b| a[0].total_cmp(&b[0]));
        bands.dedup_by(|next, last| {
            (next[0] <= last[1] + 2.0).then(|| last[1] = last[1].max(next[1])).is_some()
        });
        for [from, to] in bands {
            canvas.block((from, bottom - height), (to.max(from + 1.5), bottom), Colour::SHADE);
        }
        for (up, label) in self.y.marks(height, true) {
            canvas.line(
                &[(left, bottom - up), (left + width, bottom - up)],
                Pen::solid(Colour::GRID, 1.0),
            );
            if labelled {
                canvas.text(&label, Font::SMALL.right(), (left - 7.0, bottom - up));
            }
        }
        canvas.line(&[(left, bottom), (left + width, bottom)], Pen::solid(Colour::GREY, 1.0));
        for (along, label) in self.x.marks(width, false) {
            canvas.line(
                &[(left + along, bottom), (left + along, bottom + 4.0)],
                Pen::solid(Colour::GREY, 1.0),
            );
            let half = Font::SMALL.width(&label) / 2.0;
            let inside = along.min(width + 10.0 - half).max(half - 10.0);
            canvas.text(&label, Font::SMALL.centred(), (left + inside, bottom + 14.0));
        }
    }

    fn draw_series(&self, canvas: &Canvas<'_>, frame: Frame, series: &Series) {
        let place = |&(x, y): &(f64, Option<f64>)| -> Option<Point> {
            Some((
                frame.left + self.x.share(x) * frame.width,
                frame.bottom - self.y.share(y?) * frame.height,
            ))
        };
        let stroke = if series.colour == Colour::INK { 1.25 } else { 2.25 };
        let has_room = series.points.len() as f64 * 9.0 < frame.width;
        for stretch in series.points.split(|point| point.1.is_none()) {
            let points: Vec<Point> = stretch.iter().filter_map(place).collect();
            let (Some(first), Some(last)) = (points.first(), points.last()) else { continue };
            match series.mark {
                Mark::Line | Mark::Trail => canvas.line(&points, Pen::solid(series.colour, stroke)),
                Mark::Dashed => canvas.line(&points, Pen::dashed(series.colour, stroke)),
                Mark::Area => canvas.shape(
                    &[&points[..], &[(last.0, frame.bottom), (first.0, frame.bottom)]].concat(),
                    series.colour,
                ),
                Mark::Dots | Mark::Rings => {}
            }
            if matches!(series.mark, Mark::Dots | Mark::Rings)
                || (series.mark == Mark::Trail && (has_room || points.len() == 1))
            {
                points.iter().for_each(|&point| {
                    canvas.dot(point, series.colour, series.mark != Mark::Rings)
                });
            }
        }
    }
}
