//! Each format is recognised from its columns, and any other log is read by naming them.

use super::*;
use crate::traffic::trace::Provides;
use retrylab_mock::base::Span;

#[track_caller]
fn check(format: &str, text: &str) -> Trace {
    let trace = read(text, "");
    assert_eq!(trace.summary().format, format);
    assert_eq!(requests(&trace), [(0, 100, 10), (2_000, 200, 20)]);
    trace
}

#[test]
fn azure() {
    let text = "TIMESTAMP,NumImages,ContextTokens,GeneratedTokens\r\n\
                2026-03-01 23:59:59.1234567,0,100,10\r\n2026-03-02 00:00:01.1234568,1,200,20";
    let trace = check("azure", text);
    assert_eq!(trace.summary().span, Span(2_000_000_100));
    assert_eq!(
        trace.summary().to_string(),
        "log (azure): 2 rows over 2.001s, peak 2 RPM and 330 TPM"
    );
}

#[test]
fn mooncake_counts_milliseconds_and_qwen_seconds() {
    check(
        "mooncake",
        r#"{"timestamp": 5, "input_length": 100, "output_length": 10, "hash_ids": [1]}
           {"timestamp": 2005, "input_length": 200, "output_length": 20, "hash_ids": []}"#,
    );
    check(
        "qwen",
        r#"{"chat_id":1,"parent_chat_id":-1,"timestamp":5.1,"input_length":100,"output_length":10,"hash_ids":[]}
           {"chat_id":2,"parent_chat_id":1,"timestamp":7.1,"input_length":200,"output_length":20,"hash_ids":[]}"#,
    );
}

#[test]
fn burstgpt() {
    check(
        "burstgpt",
        "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n\
         7,GPT-4,100,10,110,API log\n9.0,ChatGPT,200,20,220,Conversation log\n",
    );
}

#[test]
fn a_log_of_several_models_says_so() {
    let csv = "time_s,model,input_tokens\n1,big,5\n2,,5\n3,small,5\n4,big,5\n";
    let batch = ["big", "small"]
        .map(|it| format!(r#"{{"custom_id":"a","body":{{"model":"{it}","input":"hello"}}}}"#));
    for text in [csv, &batch.join("\n")] {
        let summary = read(text, "").summary().to_string();
        assert!(summary.contains("big and small share one model's limits"), "{summary}");
    }
    assert_eq!(read(csv, "only.model = 'big'").summary().models, ["big"]);
}

#[test]
fn litellm_is_sorted_and_loses_its_cache_hits() {
    let trace = check(
        "litellm",
        "request_id,prompt_tokens,completion_tokens,startTime,endTime,cache_hit,messages\n\
         b,200,20,2026-03-01 10:00:02.5,2026-03-01 10:00:03,False,\"two\nlines, \"\"quoted\"\"\"\n\
         c,999,99,2026-03-01 09:00:00.0,2026-03-01 09:00:00,True,{}\n\
         a,100,10,2026-03-01 10:00:00.5,2026-03-01 10:00:09,None,{}\n",
    );
    assert_eq!([trace.summary().rows, trace.summary().jobs], [3, 2]);
    assert!(trace.summary().to_string().ends_with("left out 1 row served from LiteLLM's cache"));
}

const USAGE_CSV: &str = "\
start_time,end_time,start_time_iso,num_model_requests,input_tokens,output_tokens,input_cached_tokens,batch
1767225600,1767225660,2026-01-01T00:00:00,3.0,1000.0,100.0,500.0,
1767225600,1767225660,2026-01-01T00:00:00,2.0,40.0,4.0,0.0,False
1767225660,1767225720,2026-01-01T00:01:00,,,,,
1767225720,1767225780,2026-01-01T00:02:00,900.0,9000.0,900.0,0.0,True
1767225720,1767225780,2026-01-01T00:02:00,1.0,7.0,1.0,0.0,
";

#[test]
fn a_usage_export_keeps_its_totals_in_each_bucket() {
    let trace = read(USAGE_CSV, "");
    let summary = trace.summary();
    assert_eq!((summary.format.as_str(), summary.bucket), ("openai-usage", Some(Span::MINUTE)));
    assert_eq!((summary.jobs, summary.span), (6, Span::secs(180)));
    assert_eq!([summary.peak_rpm, summary.peak_tpm], [5, 1_144]);
    let mut minutes = [[0; 4]; 3];
    for Row { at, size } in rows(&trace, 7) {
        let totals = minutes[at.elapsed().as_minutes() as usize].iter_mut();
        totals.zip([1, size.input.0, size.output.0, size.cached.0]).for_each(|(t, n)| *t += n);
    }
    assert_eq!(minutes, [[5, 1_040, 104, 500], [0; 4], [1, 7, 1, 0]]);
}

#[test]
fn pages_of_the_usage_api_read_like_the_export() {
    let pages = r#"{
      "object": "page",
      "data": [
        {"start_time": 1767225600, "end_time": 1767225660, "results": [
          {"num_model_requests": 3, "input_tokens": 1000, "output_tokens": 100,
           "input_cached_tokens": 500, "batch": null},
          {"num_model_requests": 2, "input_tokens": 40, "output_tokens": 4, "batch": false}]},
        {"start_time": 1767225660, "end_time": 1767225720, "results": []}
      ]}
      {"data": [{"results": [{"num_model_requests": 1, "input_tokens": 7, "output_tokens": 1}],
                 "start_time": 1767225720, "end_time": 1767225780}]}
      {"data": []}"#;
    assert_eq!(rows(&read(pages, ""), 3), rows(&read(USAGE_CSV, ""), 3));
}

#[test]
fn a_batch_file_is_a_backlog_with_estimated_input() {
    let trace = read(
        r#"{"custom_id":"a","body":{"max_tokens":50,"messages":[{"role":"user","content":"123456789"}]}}
           {"custom_id":"b","body":{"instructions":"1234","input":"12345678","max_output_tokens":7}}
           {"custom_id":"c","body":{"input":[[5,6,7,8,9]]}}
           {"custom_id":"d","body":{"input":[{"content":[{"type":"input_text","text":"1234"},{"image_url":"data:AAAAAAAA"}]}]}}"#,
        "",
    );
    assert_eq!(requests(&trace), [(0, 3, 0), (0, 3, 0), (0, 5, 0), (0, 1 + 765, 0)]);
    assert_eq!(rows(&trace, 1).iter().map(|row| row.size.cap.0).collect::<Vec<_>>(), [50, 7, 0, 0]);
    let provides =
        Provides { input: true, output: false, cached: false, max_tokens: true, times: false };
    assert_eq!(trace.provides(), provides);
}

#[test]
fn logged_responses_of_both_apis_need_no_settings() {
    let trace = check(
        "log",
        r#"{"created":1767225600,"data":[{"index":0}],"usage":{"prompt_tokens":100,"completion_tokens":10}}
           {"created":1767225602,"usage":{"input_tokens":200,"output_tokens":20,"input_tokens_details":{"cached_tokens":64}}}"#,
    );
    assert_eq!(rows(&trace, 1)[1].size.cached.0, 64);
}

#[test]
fn a_column_name_can_state_the_unit() {
    check("log", "Time (ms),Input Tokens,Output Tokens\n0,100,10\n2000,200,20");
    check("log", "timestamp_s,prompt_tokens,completion_tokens\n-1,100,10\n1,200,20");
}

#[test]
fn date_and_time_may_be_two_columns() {
    check(
        "log",
        "Date,Time,tokens_in,tokens_out\n2026-01-31,23:59:59,100,10\n2026-02-01,0:00:01,200,20",
    );
}

#[test]
fn any_log_is_read_by_naming_its_columns() {
    let options = "time_unit = 'min'\ncolumns = { time = 'w', input_tokens = 'u.in' }";
    for text in ["u.in,w\n5,1\n6,1.5", "{\"w\":1,\"u\":{\"in\":5}}\n{\"u.in\":\"6\",\"w\":1.5}"] {
        let trace = read(text, options);
        assert_eq!(requests(&trace), [(0, 5, 0), (30_000, 6, 0)]);
        assert!(trace.provides().input && !trace.provides().output);
    }
}

#[test]
fn the_summary_is_json_with_seconds_and_a_hash_of_the_bytes() {
    let summary = serde_json::to_value(read(USAGE_CSV, "").summary()).unwrap();
    assert_eq!((&summary["span"], &summary["bucket"]), (&180.0.into(), &60.0.into()));
    let hash = xxhash_rust::xxh3::xxh3_128(USAGE_CSV.as_bytes());
    assert_eq!(summary["xxh128"], format!("{hash:032x}"));
}
