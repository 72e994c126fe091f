//! What a run against a real server can cost.

use super::{Api, BaseUrl};
use crate::scenario::Scenario;
use retrylab_mock::base::{Count, Tokens, Usd};
use retrylab_mock::model::Size;

/// What the user is told before at most this many `requests` go to another machine.
pub(crate) fn cost_notice(scenario: &Scenario, api: Api, url: &BaseUrl, requests: u64) -> String {
    // Rounded up, because it is a bound.
    let cents = (costliest_request(scenario, api).dollars() * requests as f64 * 100.0).ceil();
    let (requests, cost) = (Count(requests), cents / 100.0);
    format!(
        "At most {requests} requests to {url}, costing at most ${cost:.2} at the scenario's prices."
    )
}

/// The most that any one request of the scenario can be billed by a real server, at the scenario's
/// prices: nothing cached, all the output that it allows, and the dearest model that it can reach.
fn costliest_request(scenario: &Scenario, api: Api) -> Usd {
    /// What a server adds to a prompt to frame its one message.
    const FRAMING: u32 = 16;
    let policies = scenario.policies.iter().chain(scenario.pinned.iter().flatten());
    let fallbacks: Vec<_> = policies.filter_map(|policy| scenario.fallback_of(policy)).collect();
    let mut most = Usd(0);
    for job in scenario.seeds.clone().flat_map(|seed| scenario.jobs(seed)) {
        let route = scenario.traffic[usize::from(job.traffic)].route;
        let input = Tokens(job.size.input.0.saturating_add(FRAMING));
        let size = Size { input, cached: Tokens(0), ..job.size };
        for &model in fallbacks.iter().chain([&route.model]) {
            let facts = &scenario.server.model(model).facts;
            most = most.max(facts.cost(&size, api.cap(&size), route.service_tier));
        }
    }
    most
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::support::{load, scenario};

    #[test]
    fn it_is_uncached_full_length_and_on_the_dearest_model() {
        let server = "tier = 'unlimited', models.dear.price = { input = 100, output = 200 }";
        let traffic =
            "arrivals.burst.count = 3, input_tokens = 50, cached_share = 1, max_tokens = 1000";
        let scenario = load(&scenario("", server, traffic, "fallback.model = 'dear'"));
        // 50 + 16 tokens in at $100 a million, and 1,000 out at $200.
        assert_eq!(costliest_request(&scenario, Api::Chat).0, 206_600_000);
        let url = "https://gateway.example/v1?key=secret".parse().unwrap();
        let notice = cost_notice(&scenario, Api::Chat, &url, 1001);
        let expected = "1,001 requests to https://gateway.example/v1, costing at most $206.81 ";
        assert!(notice.contains(expected), "{notice}");
    }
}
