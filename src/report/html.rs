//! A document as one page that needs nothing else: no script, no font and no request.

use super::chart::Layout;
use super::document::{Align, Block, Document, Table, printable};
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// In the head of every page, and marks it as ours to replace.
pub(super) const MARK: &str = r#"<meta name="generator" content="retrylab">"#;
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
/// A scenario that is longer than this is cut short on the page.
const LONGEST_LISTING: usize = 50_000;

/// Bytes in a page, so that it can be attached anywhere.
const LARGEST: usize = 2_000_000;

/// What a page may spend on each chart and table.
#[derive(Clone, Copy)]
struct Room {
    /// Whether charts are drawn a second time, for phones.
    narrow_charts: bool,
    rows: usize,
}

pub(super) fn render(document: &Document) -> String {
    let full = page(document, Room { narrow_charts: true, rows: usize::MAX });
    if full.len() < LARGEST {
        full
    } else {
        page(document, Room { narrow_charts: false, rows: 32 })
    }
}

fn page(document: &Document, room: Room) -> String {
    let headings = document.blocks.iter().filter_map(|block| match block {
        Block::Heading(title) => Some(title),
        _ => None,
    });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (PreEscaped(MARK))
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (printable(&document.title)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { (printable(&document.title)) }
                    p.note { (printable(&document.context)) }
                    nav { @for title in headings { a href={ "#" (anchor(title)) } { (title) } } }
                }
                main { (blocks(&document.blocks, room)) }
            }
        }
    };
    page.0 + "\n"
}

fn anchor(title: &str) -> String {
    title.to_lowercase().replace(' ', "-")
}

fn blocks(all: &[Block], room: Room) -> Markup {
    html! {
        @for block in all {
            @match block {
                Block::Heading(title) => h2 id=(anchor(title)) { (title) },
                Block::Caption(title) => h3 { (printable(title)) },
                Block::Verdict(headline, reasons) => section.verdict {
                    p.headline { (printable(headline)) }
                    @for reason in reasons { p { (printable(reason)) } }
                },
                Block::Text(words) => p { (printable(words)) },
                Block::Note(words) => p.note { (printable(words)) },
                Block::Failure(words) => p.failure { (printable(words)) },
                Block::Findings(findings) => ul.findings {
                    @for finding in findings {
                        li {
                            strong { (printable(&finding.title)) }
                            p { (printable(&finding.evidence)) }
                            @if let Some(advice) = &finding.advice { p.advice { (printable(advice)) } }
                        }
                    }
                },
                Block::Table(content) => (table(content, room.rows)),
                Block::Command(command) => pre { (command.to_string()) },
                Block::Listing(text) => pre { (listing(text)) },
                Block::Chart(chart) => figure role="img" aria-label=(printable(&chart.title)) {
                    div.wide[room.narrow_charts] { (PreEscaped(chart.svg(Layout::WIDE))) }
                    @if room.narrow_charts { div.narrow { (PreEscaped(chart.svg(Layout::NARROW))) } }
                },
                Block::Folded(title, inner) => details { summary { (printable(title)) } (blocks(inner, room)) },
            }
        }
    }
}

fn listing(text: &str) -> String {
    let shown: String = text.chars().take(LONGEST_LISTING).collect();
    let lines = shown.lines().map(|line| printable(&line.replace('\t', "    ")).into_owned());
    lines
        .chain((shown.len() < text.len()).then(|| "# (cut short here)".to_owned()))
        .collect::<Vec<_>>()
        .join("\n")
}

fn table(table: &Table, rows: usize) -> Markup {
    let class = |at: usize| {
        table.columns.get(at).filter(|(_, align)| *align == Align::Left).map(|_| "words")
    };
    html! {
        div.table tabindex="0" {
            table {
                thead { tr { @for (at, (title, _)) in table.columns.iter().enumerate() {
                    th class=[class(at)] { (printable(title)) }
                } } }
                tbody { @for row in table.rows.iter().take(rows) { tr { @for (at, cell) in row.iter().enumerate() {
                    td class=[cell.colour.map(|_| "words policy").or(class(at))] {
                        @if let Some(colour) = cell.colour { i style={ "background:" (colour.to_string()) } {} }
                        @if cell.alarming { b { (printable(&cell.text)) } } @else { (printable(&cell.text)) }
                        @if let Some(detail) = &cell.detail { small { (printable(detail)) } }
                    }
                } } } }
            }
        }
        @if table.rows.len() > rows { p.note { "The first " (rows) " rows. The JSON has them all." } }
    }
}
