//! A document as plain text, within 100 columns.

use super::document::{Align, Block, Document, Table, printable};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

const WIDTH: usize = 100;
const GAP: usize = 2;
const NARROWEST: usize = 8;

pub(super) fn render(document: &Document) -> String {
    let mut lines = wrap(&document.title, "", "");
    lines.extend(wrap(&document.context, "", ""));
    blocks(&document.blocks, &mut lines);
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn blocks(all: &[Block], lines: &mut Vec<String>) {
    let mut previous = None;
    for block in all {
        let follows_on = matches!(
            (previous.replace(block), block),
            (Some(Block::Caption(_) | Block::Heading(_)), _)
                | (_, Block::Command(_) | Block::Folded(..))
                | (None, Block::Failure(_))
                | (Some(Block::Failure(_) | Block::Command(_) | Block::Text(_)), Block::Failure(_))
                | (Some(Block::Text(_)), Block::Text(_))
        );
        if !follows_on {
            lines.push(String::new());
        }
        match block {
            Block::Heading(text) | Block::Caption(text) | Block::Text(text) | Block::Note(text) => {
                lines.extend(wrap(text, "", ""));
            }
            Block::Failure(text) => lines.extend(wrap(text, "", "  ")),
            Block::Verdict(headline, reasons) => {
                lines.extend(wrap(&format!("Verdict: {headline}."), "", "  "));
                lines.extend(reasons.iter().flat_map(|reason| wrap(reason, "  ", "  ")));
            }
            Block::Findings(findings) => lines.extend(findings.iter().flat_map(|it| {
                let advice = it.advice.as_deref().unwrap_or_default();
                wrap(&format!("{}. {} {advice}", it.title, it.evidence), "- ", "  ")
            })),
            Block::Table(content) => lines.extend(table(content)),
            Block::Command(command) => {
                lines.extend(command.lines(WIDTH - 4).iter().map(|it| format!("    {it}")))
            }
            Block::Folded(_, inner) => blocks(inner, lines),
            Block::Listing(_) | Block::Chart(_) => {}
        }
    }
}

fn fill(text: &str, options: Options<'_>) -> Vec<String> {
    let options = options.word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

fn wrap(text: &str, first: &str, rest: &str) -> Vec<String> {
    fill(text, Options::new(WIDTH).initial_indent(first).subsequent_indent(rest))
}

/// Words wrap inside their column, so that no name is cut short.
fn table(table: &Table) -> Vec<String> {
    let header = table.columns.iter().map(|(title, _)| printable(title)).collect();
    let body = table.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text)).collect());
    let rows: Vec<Vec<_>> = [header].into_iter().chain(body).collect();
    let widest = |at: usize| rows.iter().filter_map(|row| Some(display_width(row.get(at)?))).max();
    let mut widths: Vec<usize> =
        (0..table.columns.len()).map(|at| widest(at).unwrap_or(0).clamp(1, WIDTH)).collect();
    while widths.iter().map(|width| width + GAP).sum::<usize>() > WIDTH + GAP {
        let columns = widths.iter_mut().zip(&table.columns);
        let give = columns.max_by_key(|(width, (_, align))| {
            (*align == Align::Left && **width > NARROWEST, **width)
        });
        let Some((width @ 3.., _)) = give else { break };
        *width -= 1;
    }
    let mut lines = Vec::new();
    for row in &rows {
        let cells: Vec<Vec<String>> =
            row.iter().zip(&widths).map(|(text, &width)| fill(text, Options::new(width))).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let padded =
                cells.iter().zip(&widths).zip(&table.columns).map(|((cell, width), (_, align))| {
                    let text = cell.get(line).map_or("", String::as_str);
                    let padding = " ".repeat(width.saturating_sub(display_width(text)));
                    if *align == Align::Left { format!("{text}{padding}") } else { padding + text }
                });
            lines.push(padded.collect::<Vec<_>>().join(&" ".repeat(GAP)));
        }
    }
    lines
}
