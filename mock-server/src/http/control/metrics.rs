//! The totals in Prometheus's text format.

use super::Stats;
use std::fmt::Display;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) fn render(stats: &Stats) -> String {
    let mut text = String::new();
    let mut family = |name: &str, help: &str, samples: Vec<String>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP retrylab_{name} {help}\n# TYPE retrylab_{name} {kind}\n");
        text.extend(samples.iter().map(|sample| format!("retrylab_{name}{sample}\n")));
    };
    let only = |value: &dyn Display| vec![format!(" {value}")];
    let replies = stats.replies.iter().map(|(kind, count)| format!("{{reply=\"{kind}\"}} {count}"));
    family("requests_total", "API requests, by reply.", replies.collect());
    let by_model = stats.models.iter().flat_map(|(model, replies)| {
        let model = model.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let seen = replies.iter().filter(|(_, count)| *count > 0);
        seen.map(move |(kind, count)| format!("{{model=\"{model}\",reply=\"{kind}\"}} {count}"))
    });
    family("model_requests_total", "Requests that reached a model.", by_model.collect());
    family("input_tokens_total", "Input of the requests served.", only(&stats.input_tokens));
    family("output_tokens_total", "Output produced.", only(&stats.output_tokens));
    family("cost_dollars_total", "US dollars billed.", only(&stats.cost.dollars()));
    family("open_connections", "Connections that are open.", only(&stats.connections));
    family("replies_in_flight", "Replies being delayed or streamed.", only(&stats.in_flight));
    family("clock_seconds", "The mock's time since its last reset.", only(&stats.time.as_secs()));
    text
}
