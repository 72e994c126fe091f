//! Bad input names its file, line and cause, and shows nothing private.

use super::*;

const HEADER: &str = "time_s,input_tokens,output_tokens,prompt";

#[test]
fn a_bad_row_is_reported_by_line_whatever_the_line_ends() {
    for (row, cause) in [
        ("1,NaN,1,x", "`NaN` in `input_tokens` is not a number"),
        ("1,-5,1,x", "`-5` in `input_tokens` is negative"),
        ("1,5,2.5,x", "`2.5` in `output_tokens` is not a whole number"),
        ("1,5000000000,1,x", "`5000000000` in `input_tokens` is too many tokens"),
        ("1,,1,x", "`input_tokens` has no value"),
        (",10,2,", "`time_s` has no value"),
        ("Total,10,2,", "`Total` in `time_s` is not a number"),
        ("1,1,200,1,x", "the header has 4 columns, but this row has 5"),
        ("1,5", "the header has 4 columns, but this row has 2"),
        ("1,5,1,\"open", "a quote opens in this row and never closes"),
    ] {
        for end in ["\n", "\r\n", "\r"] {
            let lines = ["Title", HEADER, "0,5,1,\"two", "lines\"", "", row, "2,5,1,x"];
            assert_starts(&refusal(lines.join(end), ""), &format!("file: log, line 6: {cause}"));
        }
    }
}

#[test]
fn bad_json_is_reported_by_line() {
    let good = r#"{"time_s":0,"input_tokens":5}"#;
    for (row, cause) in [
        (r#"{"time_s":1,"input_to"#, "this row is not valid JSON"),
        (r#"{"time_s":1,"input_tokens":5} {}"#, "this row is not valid JSON: trailing characters"),
        ("7", "this row is not valid JSON: expected an object"),
        (r#"{"time_s":1,"input_tokens":null}"#, "`input_tokens` has no value"),
        (r#"{"time_s":1,"input_tokens":true}"#, "the value in `input_tokens` is not a number"),
    ] {
        let error = refusal([good, "", row, good].join("\r\n"), "");
        assert_starts(&error, &format!("file: log, line 3: {cause}"));
    }
    let list = format!("[\n{good},\n{{\"time_s\":1}}\n]");
    assert_starts(&refusal(list, ""), "file: log, line 3: `input_tokens` has no value");
}

#[test]
fn inconsistent_rows_are_refused() {
    for (text, start) in [
        ("time\n2026-01-01T00:00:00Z\n2026-01-01T00:00:01", "file: log, line 3:"),
        ("time\n2026-02-30 00:00:00", "file: log, line 2:"),
        ("time\n17:04.0", "file: log, line 2: `17:04.0` in `time` has no date"),
        ("time_s,input_tokens,cached_tokens\n0,5,6", "file: log, line 2: `6` in `cached_tokens`"),
        ("time_s,input_tokens,input_tokens\n0,5,6", "file: log, line 1: two columns are named"),
        ("time_s,requests\n0,5", "spread: log, line 2: this row is a total"),
        ("time_s,end_time,requests\n9,9,5", "file: log, line 2: `9` in `end_time` is not after"),
    ] {
        assert_starts(&refusal(text, ""), start);
    }
}

#[test]
fn columns_that_are_not_understood_are_listed() {
    let error = refusal("Report\nwhen,n_in,n_out\n0,1,2", "");
    assert_starts(&error, "file: cannot tell which column of log holds the time\nit has: when, n");
    let error = refusal("time_s,n_in,n_out\n0,1,2", "");
    assert_starts(&error, "file: cannot tell which column of log holds the input tokens");
    let error = refusal("time_s,input_tokens,reply_tokens\n0,1,2", "");
    assert_starts(&error, "file: cannot tell which column of log holds the output tokens");
    assert_eq!(
        refusal("when,n_in\n0,1", "columns.time = 'whem'"),
        "columns.time: log has no column `whem`\ndid you mean `when`?"
    );
    assert_eq!(
        refusal("time\n0", "format = 'azur'"),
        "format: unknown trace format `azur`\ndid you mean `azure`?"
    );
}

#[test]
fn no_error_shows_a_prompt_or_an_identity() {
    for text in [
        format!("{HEADER}\n0,secret words,1,x"),
        format!("{HEADER}\n0,sk-secret123,1,x"),
        format!("{HEADER}\n0,1,1,secret,secret"),
        "0,5,secret\n1,5,secret".to_owned(),
        "a;0;5;one, secret, two".to_owned(),
        "0,5,\"first line\nsecret, secret, secret, secret\nlast\"".to_owned(),
        "Export\n{\"prompt\":\"one, secret, two\"}".to_owned(),
        "{\"time_s\":0}\n\"secret\"".to_owned(),
        "{\"time_s\":0,\"input_tokens\":{\"secret\":1}}".to_owned(),
        "{\"users\":{\"secret\":1}}".to_owned(),
    ] {
        let error = refusal(&text, "");
        assert!(!error.contains("secret"), "{error}");
    }
}

#[test]
fn a_file_without_requests_is_refused() {
    for text in ["", " \n\n", "[]"] {
        assert_eq!(refusal(text, ""), "file: log is empty");
    }
    assert_eq!(refusal(HEADER, ""), "file: log has no requests");
}

#[test]
fn a_missing_file_suggests_the_nearest() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["monday.csv", "other.jsonl", "monday.xlsx"] {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    let error = |file| read_in(folder.path(), file, "").unwrap_err().to_string();
    assert_eq!(
        error("mondy.csv"),
        "file: the trace mondy.csv does not exist\ndid you mean `monday.csv`?"
    );
    assert_starts(&error("monday.xlsx"), "file: monday.xlsx is not a text file");
    assert_starts(&error("."), "file: `.` is not an ordinary file");
}

#[test]
fn limits_are_named() {
    let error = refusal("time_s,requests\n0,2000000001", "spread = '1m'");
    assert_starts(&error, "file: log, line 2: the trace passes the limit of 2,000,000,000");
    let error = refusal("time\n2026-01-01\n1970-01-01\n2026-01-02", "");
    assert!(error.contains("366 days\nits earliest time is on line 3 and its latest on line 4"));
    assert_starts(&refusal("time_s\n0", "speed = 0"), "speed: ");
}

/// The files are sparse: zeros that take no room.
#[cfg(unix)]
#[test]
fn an_oversized_file_or_row_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let error = |start: &str, length| {
        let path = folder.path().join("log");
        std::fs::write(&path, start).unwrap();
        std::fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
        read_in(folder.path(), "log", "").unwrap_err().to_string()
    };
    assert_starts(&error("", 17 << 30), "file: log is larger than the limit of 16 GiB");
    for start in ["time_s\n0\n", "\n{\"time_s\":0}\n"] {
        let expected = "file: log, line 3: this row is longer than the limit of 64 MiB";
        assert_eq!(error(start, 1 << 30), expected);
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let nested = format!("{}1{}", "{\"data\":[".repeat(20_000), "]}".repeat(20_000));
    let row = format!("{{\"time_s\":0,\"input_tokens\":5,\"usage\":{nested}}}");
    assert_eq!(requests(&read(row, "")), [(0, 5, 0)]);
    assert!(try_read(&nested, "").is_err());
    assert!(try_read(format!("{{\"custom_id\":1,\"body\":{{\"input\":{nested}}}}}"), "").is_err());
}

#[test]
fn a_large_file_keeps_its_order_and_reports_its_first_bad_row() {
    let padding = "x".repeat(900);
    let row = |n| format!("{{\"time_s\":0,\"prompt\":\"{padding}\",\"input_tokens\":{n}}}\n");
    let mut lines: Vec<String> = (0..3_000).map(row).collect();
    assert!(requests(&read(lines.concat(), "")).iter().map(|request| request.1).eq(0..3_000));
    (lines[2_500], lines[2_900]) = (row(-1), "{\n".to_owned());
    assert_starts(&refusal(lines.concat(), ""), "file: log, line 2501: `-1`");
}
