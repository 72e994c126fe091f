use proptest::prelude::*;
use retrylab_mock::base::{Count, Number, Rate, Share, Span, Tokens, Usd};

#[test]
fn reads_units_as_people_type_them() {
    for (text, seconds) in [
        ("500ms", 0.5),
        ("1h30m", 5400.0),
        ("1.5 s", 1.5),
        ("5M", 300.0),
        ("2 hours", 7200.0),
        ("0", 0.0),
    ] {
        assert_eq!(text.parse::<Span>().unwrap().as_secs(), seconds, "{text}");
    }
    for (text, per_minute) in
        [("100/s", 6000.0), ("600/MIN", 600.0), ("5 / 10s", 30.0), ("1.2k per hour", 20.0)]
    {
        assert_eq!(text.parse::<Rate>().unwrap().per_minute(), per_minute, "{text}");
    }
    assert_eq!("99.9%".parse(), Ok(Share(0.999)));
    assert_eq!("20 %".parse(), Ok(Share(0.2)));
    assert_eq!("1.1M".parse(), Ok(Count(1_100_000)));
    assert_eq!("128k".parse(), Ok(Tokens(128_000)));
    assert_eq!("$0.40".parse(), Ok(Usd(400_000_000)));
}

#[test]
fn refuses_what_could_be_misread() {
    for text in ["30", "-1s", "nan", "inf", "1,5s", "400d", ""] {
        assert!(text.parse::<Span>().is_err(), "{text}");
    }
    for text in ["100", "100/", "1/0s", "-1/s", "nan/s", "1,500/min"] {
        assert!(text.parse::<Rate>().is_err(), "{text}");
    }
    for text in ["0", "1.5", "1,000", "1e300", "-3"] {
        assert!(text.parse::<Count>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(3_000))]

    #[test]
    fn any_text_gives_a_usable_value_or_advice(text in "[-+$ 0-9.,_/%eEkKmsdhy]{0,24}|[0-9]{1,30}(ns|s|y)|\\PC{0,6}") {
        let usable = |number: f64| number.is_finite() && number.is_sign_positive();
        let outcomes = [
            text.parse().map(|span: Span| span <= Span::LONGEST),
            text.parse().map(|Number(number)| usable(number)),
            text.parse().map(|Share(share)| usable(share)),
            text.parse().map(|rate: Rate| usable(rate.per_second())),
            text.parse().map(|Count(count)| count > 0),
        ];
        for outcome in outcomes {
            prop_assert!(outcome.unwrap_or_else(|message| message.lines().count() >= 2));
        }
    }

    #[test]
    fn a_printed_duration_reads_back(microseconds in prop_oneof![0..5_000_000u64, 0..9_000_000_000_000u64]) {
        let span = Span(microseconds * 1_000);
        prop_assert_eq!(span.to_string().parse(), Ok(span));
    }
}
