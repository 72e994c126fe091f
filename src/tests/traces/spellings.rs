//! A file as Windows, a spreadsheet or a person saves it reads like the clean one.

use super::*;

const CSV: &str = "time_s,input_tokens,output_tokens\n0.5,1200,10\n2.25,30,4000\n";
const JSONL: &str = "{\"time_s\":0.5,\"input_tokens\":1200,\"output_tokens\":10}\n\
                     {\"time_s\":2.25,\"input_tokens\":30,\"output_tokens\":4000}\n";

#[track_caller]
fn check(text: impl AsRef<[u8]>) {
    let shown = String::from_utf8_lossy(text.as_ref()).into_owned();
    let read = try_read(text, "").map(|trace| requests(&trace));
    assert_eq!(read, Ok(vec![(0, 1_200, 10), (1_750, 30, 4_000)]), "{shown}");
}

#[test]
fn encodings_and_line_ends() {
    for clean in [CSV, JSONL] {
        let marked = format!("\u{feff}{clean}");
        check(&marked);
        check(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        check(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
        check(clean.trim_end());
        check(clean.to_uppercase());
        for end in ["\r\n", "\r", "\n\n", "  \n \n"] {
            check(clean.replace('\n', end));
        }
    }
    check(b"time_s,input_tokens,output_tokens,note\n0.5,1200,10,caf\xe9\n2.25,30,4000,\n");
    check([b"{\"note\":\"caf\xe9\",", &JSONL.as_bytes()[1..]].concat());
}

#[test]
fn layouts_of_a_table() {
    for separator in [";", "\t", "|", ", "] {
        check(CSV.replace(',', separator));
    }
    for above in
        ["Usage report\n\n", "sep=,\n", "\"Team A, \"\"prod\"\"\",,\nDate,2026-01-01,\n,,\n"]
    {
        check(format!("{above}{CSV}"));
    }
    check(CSV.replace('\n', ",\n,,,\n"));
    check(",Output Tokens,Time (s),input-tokens\n0,10,0.5,1200\n1,4000,2.25,30");
    check("\"time_s\", \"input_tokens\", \"output_tokens\"\n\"0.5\", \"1200\", 10\n2.25,30,4000");
    check(CSV.replace("2.25", "time_s,input_tokens,output_tokens\n2.25"));
}

#[test]
fn layouts_of_json() {
    let list = format!("[{}]", JSONL.trim_end().replace('\n', ","));
    check(&list);
    check(list.replace(',', ",\n  "));
    check(format!("{{\"total\":2,\"data\":{list}}}"));
    check(format!("// exported today\n{JSONL}"));
    check(JSONL.replace(',', ",\n"));
}

#[test]
fn spellings_of_numbers() {
    check(CSV.replace(',', ";").replace('.', ","));
    check(CSV.replace(',', ";").replace('.', ",").replace("1200", "1.200"));
    check(CSV.replace("0.5", "\"0,5\"").replace("2.25", "\"2,25\""));
    for spelling in ["1200.0", "1.2E+03", "12000e-1", "\"1,200\"", "1 200", "1\u{a0}200", "+1200"] {
        check(CSV.replace("1200", spelling));
    }
}

#[test]
fn spellings_of_dates() {
    // Each pair is 14 hours and 1.5 seconds apart, across the end of a month.
    for [first, second] in [
        ["2026-01-31T23:00:00Z", "2026-02-01T18:30:01.5+05:30"],
        ["2026-01-31 23:00:00+00", "2026-02-01 14:00:01,500+0100"],
        ["2026-01-31 23:00:00 UTC", "2026-02-01 13:00:01.5 UTC"],
        ["2026/01/31 23:00", "2026/2/1 13:00:01.5"],
        ["31/01/2026 23:00:00", "01/02/2026 13:00:01.5"],
        ["31.01.26 23:00:00", "01.02.26 13:00:01,5"],
        ["1/31/2026 11:00 PM", "2/1/2026 1:00:01.5 pm"],
        ["1/31/26, 11:00:00\u{202f}PM", "2/1/26, 1:00:01.5\u{202f}PM"],
        ["31 Jan 2026 23:00:00", "1 February 2026 13:00:01.5"],
        ["Jan 31, 2026 @ 23:00:00.000", "Feb 1, 2026 @ 13:00:01.500"],
        ["31/Jan/2026:23:00:00 +0000", "01/Feb/2026:08:00:01.5 -0500"],
        ["Sat, 31 Jan 2026 23:00:00 GMT", "Sun, 01 Feb 2026 13:00:01.5 GMT"],
        ["1769900400", "1769950801.5"],
        ["1769900400000", "1769950801500"],
        ["1769900400000000000", "1769950801500000000"],
    ] {
        let trace = try_read(format!("time;input_tokens\n{second};2\n{first};1"), "");
        let read = trace.map(|trace| requests(&trace));
        assert_eq!(read, Ok(vec![(0, 1, 0), (50_401_500, 2, 0)]), "{first}");
    }
}

#[test]
fn the_order_of_day_and_month_matters_only_if_it_changes_the_result() {
    let one_day = "time\n01/02/2026 10:00:00\n01/02/2026 10:00:05";
    assert_eq!(requests(&read(one_day, ""))[1].0, 5_000);

    let two_days = "time\n01/02/2026 10:00:00\n02/02/2026 10:00:00";
    assert_starts(&refusal(two_days, ""), "date_order: log, line 2: `01/02/2026 10:00:00` in");
    let days = |order| requests(&read(two_days, order))[1].0 / 86_400_000;
    assert_eq!([days("date_order = 'day-first'"), days("date_order = 'month-first'")], [1, 31]);

    let mixed = "time\n13/02/2026 10:00:00\n02/14/2026 10:00:00";
    assert_starts(&refusal(mixed, ""), "file: log, line 3:");
}

#[test]
fn a_mark_that_could_be_either_is_refused() {
    let text = "time_s;input_tokens\n0;5\n1,250;5";
    assert_starts(&refusal(text, ""), "decimal: log, line 3: `1,250` in `time_s`");
    assert_eq!(requests(&read(text, "decimal = 'comma'"))[1].0, 1_250);
    assert_eq!(requests(&read(text, "decimal = 'point'"))[1].0, 1_250_000);
}

#[test]
fn a_unit_that_could_be_either_is_refused() {
    for text in [
        "{\"timestamp\":3,\"input_length\":1,\"output_length\":1}",
        "{\"timestamp\":3.5,\"input_length\":1,\"output_length\":1,\"hash_ids\":[]}",
        "{\"timestamp\":1767225600,\"input_length\":1,\"output_length\":1,\"hash_ids\":[]}",
        "time\n46023.5",
        "time\n1767225600\n1767225601000",
    ] {
        assert_starts(&refusal(text, ""), "time_unit: log, line ");
    }
    assert_eq!(requests(&read("time\n46023.5\n46023.75", "time_unit = 'd'"))[1].0, 21_600_000);
}

#[test]
fn times_that_lost_their_seconds_are_not_taken_for_bursts() {
    let text = "time\n1/31/2026 18:17\n1/31/2026 18:17\n1/31/2026 18:18";
    assert_starts(&refusal(text, ""), "spread: the times in log have no seconds");
    assert_eq!(requests(&read(text, "spread = '0s'")), [(0, 0, 0), (0, 0, 0), (60_000, 0, 0)]);
}
