//! A document as GitHub's Markdown, for a pull request or a job summary.

use super::document::{Align, Block, Document, Table, printable};
use std::fmt::Write;

/// Opens every summary, and marks it as ours to replace.
pub(super) const MARK: &str = "<!-- Written by retrylab -->";

pub(super) fn render(document: &Document) -> String {
    let mut text =
        format!("{MARK}\n## {}\n\n{}\n\n", escape(&document.title), escape(&document.context));
    blocks(&document.blocks, &mut text);
    text
}

fn blocks(all: &[Block], text: &mut String) {
    for block in all {
        let paragraph = match block {
            Block::Heading(title) => format!("### {}", escape(title)),
            Block::Caption(title) => bold(title),
            Block::Verdict(headline, reasons) => {
                format!("{} {}", bold(&format!("{headline}.")), escape(&reasons.join(" ")))
            }
            Block::Text(words) => escape(words),
            Block::Note(words) => format!("<sub>{}</sub>", escape(words)),
            Block::Failure(words) => format!(":x: {}", escape(words)),
            Block::Findings(findings) => {
                let items = findings.iter().map(|it| {
                    let rest =
                        format!("{} {}", it.evidence, it.advice.as_deref().unwrap_or_default());
                    format!("- {} {}", bold(&format!("{}.", it.title)), escape(&rest))
                });
                items.collect::<Vec<_>>().join("\n")
            }
            Block::Table(content) => table(content),
            // Its one line starts with a word, so nothing in it can close the fence.
            Block::Command(command) => format!("```sh\n{command}\n```"),
            Block::Folded(title, inner) => {
                let mut folded = format!(
                    "<details><summary>{}</summary>\n\n",
                    maud::html!((printable(title))).0
                );
                blocks(inner, &mut folded);
                folded + "</details>"
            }
            Block::Listing(_) | Block::Chart(_) => continue,
        };
        _ = write!(text, "{paragraph}\n\n");
    }
}

fn bold(text: &str) -> String {
    format!("**{}**", escape(text))
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header = table.columns.iter().map(|(title, _)| escape(title));
    let rule = table
        .columns
        .iter()
        .map(|(_, align)| if *align == Align::Left { ":--" } else { "--:" }.to_owned());
    let body = table.rows.iter().map(|row| {
        row.iter()
            .map(|cell| if cell.alarming { bold(&cell.text) } else { escape(&cell.text) })
            .collect()
    });
    [header.collect(), rule.collect()]
        .into_iter()
        .chain(body)
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Escapes only what could be read as markup, so that the source stays readable.
fn escape(text: &str) -> String {
    let characters: Vec<char> = printable(text).trim().chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| characters.get(at)).is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (at, &c) in characters.iter().enumerate() {
        let next = characters.get(at + 1);
        let opens_list = next == Some(&' ') && characters[..at].iter().all(char::is_ascii_digit);
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            '-' | '+' | '.' | ')' if opens_list => escaped.extend(['\\', c]),
            ':' if next == Some(&'/') => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
