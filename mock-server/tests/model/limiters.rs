use proptest::prelude::*;
use retrylab_mock::base::{Limiter, LimiterKind, Quota, Span, Time};

fn quota() -> impl Strategy<Value = Quota> {
    (1..5_000u64, prop::sample::select(vec![1, 7, 10, 60, 90]))
        .prop_map(|(limit, seconds)| Quota::per_minute(limit, Span::secs(seconds)))
}

/// Gaps in milliseconds, and sizes as thousandths of the limit.
fn demands() -> impl Strategy<Value = Vec<(u64, u64)>> {
    prop::collection::vec(
        (prop_oneof![Just(0), 0..400u64, 0..40_000u64], prop_oneof![1..30u64, 1..1_000u64]),
        1..120,
    )
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn admissions_never_exceed_the_bound(
        kind in prop::sample::select(LimiterKind::ALL),
        quota in quota(),
        demands in demands(),
    ) {
        let (mut limiter, mut now) = (Limiter::new(kind, quota), Time::ZERO);
        let mut admitted = Vec::new();
        for (gap, size) in demands {
            now += Span::millis(gap);
            let units = (quota.limit * size).div_ceil(1_000);
            if limiter.wait(now, units) == Span::ZERO {
                limiter.take(now, units);
                admitted.push((now, units));
            }
        }
        let allowance = |span: Span| quota.limit as f64 * span.as_minutes();
        let (window, capacity) = (quota.window.0, allowance(quota.window));
        for (first, &(start, _)) in admitted.iter().enumerate() {
            let mut earlier = 0.0;
            for &(end, units) in &admitted[first..] {
                let refilled = match kind {
                    LimiterKind::Bucket => end - start,
                    LimiterKind::FixedWindow => quota.window * (end.0 / window - start.0 / window),
                    LimiterKind::SlidingWindow => quota.window * ((end - start).0 / window),
                };
                // Only the last request of a stretch may run into debt.
                prop_assert!(earlier + capacity.min(units as f64) <= capacity + allowance(refilled) + 1e-6);
                earlier += units as f64;
            }
        }
    }

    #[test]
    fn a_wait_is_exact_to_the_nanosecond_under_debts_and_refunds(
        kind in prop::sample::select(LimiterKind::ALL),
        quota in quota(),
        demands in demands(),
    ) {
        let (mut limiter, mut now) = (Limiter::new(kind, quota), Time::ZERO);
        let mut unsettled = None;
        for (gap, size) in demands {
            now += Span::millis(gap);
            let units = (quota.limit * size).div_ceil(1_000);
            if let Some((taken_at, taken)) = unsettled.take() {
                limiter.settle(now, taken_at, taken, units);
            }
            let wait = limiter.wait(now, units);
            prop_assert_eq!(limiter.clone().wait(now + wait, units), Span::ZERO);
            if wait == Span::ZERO {
                limiter.take(now, units);
                unsettled = Some((now, units));
            } else {
                prop_assert_eq!(limiter.clone().wait(now + (wait - Span::NANOSECOND), units), Span::NANOSECOND);
            }
            let reset = limiter.gauge(now).reset;
            prop_assert_eq!(limiter.clone().used(now + reset + Span::MILLISECOND), 0);
        }
    }
}
