//! Reads a file in every way that it could be meant, and accepts it if the ways that work agree.
//! Most files give no cause for doubt, and are read once.

use super::collect::{Collected, Collector};
use super::config::{DateOrder, DecimalMark, TraceConfig};
use super::json;
use super::mapping::Mapping;
use super::source::{Fault, Source};
use super::table::Table;
use super::values::{Doubts, Reading, Values};
use retrylab_mock::base::Problem;
use xxhash_rust::xxh3::Xxh3;

/// Enough to hold any title and the header.
const HEAD: u64 = 1 << 16;

pub(super) struct Reader<'a> {
    config: &'a TraceConfig,
    source: &'a Source<'a>,
    /// None for JSON.
    table: Option<Table>,
    pub(super) mapping: Mapping,
}

impl<'a> Reader<'a> {
    pub(super) fn new(config: &'a TraceConfig, source: &'a Source<'a>) -> Result<Self, Problem> {
        let head = source.head(HEAD)?;
        if !json::is_json(&head) {
            let (table, mapping) = Table::find(config, source, &head)?;
            return Ok(Self { config, source, table: Some(table), mapping });
        }
        let names = json::names(source.open(&mut Xxh3::new())?);
        let names = names.map_err(|fault| source.explain(&fault))?;
        Problem::require(!names.is_empty(), "file", &format!("{} is empty", config.file))?;
        Ok(Self { config, source, table: None, mapping: Mapping::new(config, &names, true)? })
    }

    pub(super) fn read(&self) -> Result<Collected, Problem> {
        let config = self.config;
        let mut readings = vec![Reading {
            order: config.date_order.unwrap_or(DateOrder::DayFirst),
            mark: config.decimal.unwrap_or(DecimalMark::Point),
        }];
        let mut accepted: Option<(Reading, Collected)> = None;
        let mut furthest: Option<Fault> = None;
        let mut next = 0;
        while let Some(&reading) = readings.get(next) {
            next += 1;
            let (outcome, doubts) = self.read_as(reading)?;
            let others = [
                (config.date_order.is_none() && doubts.order.is_some())
                    .then_some(Reading { order: DateOrder::MonthFirst, ..reading }),
                (config.decimal.is_none() && doubts.mark.is_some())
                    .then_some(Reading { mark: DecimalMark::Comma, ..reading }),
            ];
            for other in others.into_iter().flatten() {
                if !readings.contains(&other) {
                    readings.push(other);
                }
            }
            match (outcome, &accepted) {
                (Ok(collected), None) => accepted = Some((reading, collected)),
                (Ok(collected), Some((first, known))) if collected.entries != known.entries => {
                    let doubt = if first.mark == reading.mark { doubts.order } else { doubts.mark };
                    return Err(self.source.explain(&doubt.expect("a doubt led to this reading")));
                }
                (Err(fault), _) if furthest.as_ref().is_none_or(|f| f.offset < fault.offset) => {
                    furthest = Some(fault);
                }
                _ => {}
            }
        }
        match accepted {
            Some((_, collected)) => Ok(collected),
            None => Err(self.source.explain(&furthest.expect("every reading failed"))),
        }
    }

    fn read_as(&self, reading: Reading) -> Result<(Result<Collected, Fault>, Doubts), Problem> {
        let expects_point = self.table.as_ref().is_none_or(|table| table.separator == b',');
        let values = Values::new(self.config, &self.mapping, reading, expects_point);
        let mut collector = Collector::new(self.config, &self.mapping, values);
        let mut hash = Xxh3::new();
        let text = self.source.open(&mut hash)?;
        let outcome = match &self.table {
            Some(table) => table.read(text, &self.mapping, |row, at| collector.take(row, at)),
            None => json::read(text, &self.mapping, |row, at| collector.take(row, at)),
        };
        let Collector { values, mut collected, .. } = collector;
        if let Err(fault) = outcome {
            return Ok((Err(fault), values.doubts));
        }
        collected.entries.sort();
        collected.hash = hash.digest128();
        collected.lacks_seconds = values.lacks_seconds();
        collected.time_unit = values.time_unit();
        Ok((Ok(collected), values.doubts))
    }
}
