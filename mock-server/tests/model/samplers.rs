use retrylab_mock::base::{Distribution, Span, Stream, Tokens};

fn sorted_draws(distribution: Distribution<Span>) -> Vec<f64> {
    let mut stream = Stream::new(1, &["test"]);
    let mut draws: Vec<f64> =
        (0..200_000).map(|_| distribution.sample(&mut stream).as_secs()).collect();
    draws.sort_by(f64::total_cmp);
    draws
}

#[test]
fn distributions_have_the_median_and_p99_that_they_state() {
    for (distribution, median, p99) in [
        (Distribution::lognormal(Span::secs(2), Span::secs(30)), 2.0, 30.0),
        (
            Distribution::Exponential(Span::SECOND),
            std::f64::consts::LN_2,
            2.0 * std::f64::consts::LN_10,
        ),
        (Distribution::Uniform(Span::secs(10), Span::secs(20)), 15.0, 19.9),
    ] {
        let draws = sorted_draws(distribution);
        let mean = draws.iter().sum::<f64>() / 200_000.0;
        assert!((draws[100_000] / median - 1.0).abs() < 0.01, "{distribution}");
        assert!((draws[198_000] / p99 - 1.0).abs() < 0.03, "{distribution}");
        assert!((mean * 1e9 / distribution.mean() - 1.0).abs() < 0.015, "{distribution}");
    }
}

#[test]
fn the_normal_has_its_tabulated_tails() {
    const DRAWS: usize = 2_000_000;
    let mut stream = Stream::new(1, &["test"]);
    let draws: Vec<f64> = (0..DRAWS).map(|_| stream.normal()).collect();
    for (beyond, share) in
        [(0.1, 0.460_172), (1.0, 0.158_655), (2.0, 0.022_750), (3.0, 0.001_350), (3.9, 0.000_048_1)]
    {
        for side in [1.0, -1.0] {
            let (count, expected) =
                (draws.iter().filter(|&x| x * side > beyond).count(), share * DRAWS as f64);
            assert!(
                (count as f64 - expected).abs() < 4.0 * expected.sqrt(),
                "{count} beyond {beyond}"
            );
        }
    }
}

/// Computed apart from this crate, with SHA-256, ChaCha8 and the samplers' formulas in Python.
/// If one of these moves, every stored result stops repeating.
#[test]
fn golden_values() {
    let stream = || Stream::new(1, &["golden"]);
    let draws = |distribution: Distribution<Span>| {
        let mut stream = stream();
        [(); 3].map(|()| distribution.sample(&mut stream).0)
    };
    assert_eq!(stream().bits(), 0xbc8d6965e00555cf);
    assert_eq!(
        draws(Distribution::Uniform(Span::SECOND, Span::MINUTE)),
        [44_455_433_517, 10_361_951_598, 17_608_303_484]
    );
    assert_eq!(
        draws(Distribution::Exponential(Span::SECOND)),
        [1_333_826_289, 172_779_799, 330_584_938]
    );
    assert_eq!(
        draws(Distribution::lognormal(Span::millis(600), Span::secs(3))),
        [419_945_622, 859_795_308, 731_683_412]
    );
    assert_eq!(Distribution::lognormal(Tokens(1_200), Tokens(9_000)).sample(&mut stream()).0, 768);
}
