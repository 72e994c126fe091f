//! Figures for people: few digits, and never rounded into a different claim.

use retrylab_mock::base::Count;

/// What stands for a figure that does not exist.
pub(crate) const NONE: &str = "-";

/// A mean count: whole with separators, or with a decimal where it is small.
pub(crate) fn count(value: f64) -> String {
    match value {
        _ if value >= 100.0 || value.fract() == 0.0 => Count(value.round() as u64).to_string(),
        ..0.05 => "<0.1".to_owned(),
        _ => format!("{value:.1}"),
    }
}

/// In three digits and a suffix: `950`, `1.25M`.
pub(crate) fn compact(value: f64) -> String {
    let scales = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")];
    let (scale, suffix) =
        scales.into_iter().find(|(scale, _)| value >= scale * 0.9995).unwrap_or((1.0, ""));
    format!("{}{suffix}", three_digits(value / scale))
}

fn three_digits(value: f64) -> String {
    match value {
        99.95.. => format!("{value:.0}"),
        9.995.. => format!("{value:.1}").trim_end_matches(".0").to_owned(),
        _ => format!("{value:.2}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

/// A share. Only all of it is `100%`, and only none of it is `0%`.
pub(crate) fn percent(share: f64) -> String {
    match share {
        0.0 | 1.0 => format!("{}%", share * 100.0),
        0.9999..1.0 => ">99.99%".to_owned(),
        0.999..1.0 => format!("{:.2}%", share * 100.0),
        0.0..0.0005 => "<0.1%".to_owned(),
        _ => format!("{:.1}%", share * 100.0),
    }
}

/// Seconds as `450ms`, `12.3s`, `4m05s` or `2h10m`.
pub(crate) fn duration(seconds: f64) -> String {
    let (whole, minutes) = (seconds.round() as u64, (seconds / 60.0).round() as u64);
    match seconds {
        0.0 => "0s".to_owned(),
        ..0.9995 => format!("{}ms", three_digits(seconds * 1e3)),
        ..59.95 => format!("{}s", three_digits(seconds)),
        ..3599.5 => format!("{}m{:02}s", whole / 60, whole % 60),
        _ => format!("{}h{:02}m", minutes / 60, minutes % 60),
    }
}

/// Dollars, with cents where they matter.
pub(crate) fn dollars(amount: f64) -> String {
    match amount {
        0.0 => "$0".to_owned(),
        ..0.005 => "<$0.01".to_owned(),
        ..99.995 => format!("${amount:.2}"),
        _ => format!("${}", Count(amount.round() as u64)),
    }
}

/// A figure that may not exist.
pub(crate) fn or_none(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or(NONE.to_owned(), show)
}

/// A small ratio, such as attempts per job.
pub(crate) fn ratio(value: f64) -> String {
    if value < 100.0 { format!("{value:.2}") } else { count(value) }
}

/// A price that may be far below a cent.
pub(crate) fn price(amount: f64) -> String {
    match amount {
        0.0 | 1.0.. => dollars(amount),
        0.001.. => format!("${amount:.4}"),
        _ => format!("${amount:.6}"),
    }
}

/// A difference between shares, in percentage points.
pub(crate) fn points(share: f64) -> String {
    if share.abs() < 0.00095 {
        format!("{:.2}", share * 100.0)
    } else {
        format!("{:.1}", share * 100.0)
    }
}

/// A count with its noun: `1 seed`, `10 seeds`.
pub(crate) fn counted(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", Count(amount as u64), if amount == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`; a long list is cut short.
pub(crate) fn listed<T: AsRef<str>>(items: &[T]) -> String {
    const MOST: usize = 5;
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.as_slice() {
        [] => String::new(),
        [only] => (*only).to_owned(),
        _ if items.len() > MOST => {
            format!("{} and {} more", items[..MOST - 1].join(", "), items.len() - MOST + 1)
        }
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}
