use crate::{request, server};
use retrylab_mock::base::{Time, Tokens};
use retrylab_mock::model::{ReplyKind, ServiceTier};

#[test]
fn costs_follow_the_published_prices() {
    // Dollars per million: 10 input, 1 cached, 50 output; above 272K input 20, 2 and 75.
    for (input, cached, service_tier, dollars) in [
        (100_000, 0, ServiceTier::Default, 1.05),
        (100_000, 60_000, ServiceTier::Default, 0.51),
        (272_000, 0, ServiceTier::Default, 2.77),
        (272_001, 0, ServiceTier::Default, 5.515_02),
        (300_000, 100_000, ServiceTier::Default, 4.275),
        (100_000, 0, ServiceTier::Fast, 2.1),
        (100_000, 0, ServiceTier::Flex, 0.525),
    ] {
        let mut request = request(input, 1_000, 0);
        (request.size.cached, request.route.service_tier) = (Tokens(cached), service_tier);
        assert_eq!(
            server("tier = 'unlimited'").handle(Time::ZERO, &request).cost.dollars(),
            dollars
        );
    }
}

#[test]
fn fast_and_cached_requests_draw_on_the_same_limits() {
    let mut server = server("rpm = 99\ntpm = 1000");
    let mut fast = request(600, 0, 0);
    (fast.size.cached, fast.route.service_tier) = (Tokens(600), ServiceTier::Fast);
    assert_eq!(server.handle(Time::ZERO, &fast).reply.kind, ReplyKind::Ok);
    assert_eq!(server.handle(Time::ZERO, &request(600, 0, 0)).reply.kind, ReplyKind::Tpm);
}

#[test]
fn money_runs_out_for_a_project_and_then_for_everybody() {
    let mut server =
        server("tier = 'unlimited'\nspend_limit = 3\nprojects.small.spend_limit = '$1'");
    let dollar = request(100_000, 0, 0);
    let mut own = dollar;
    own.route.project = Some(server.spec().project("small").unwrap());
    let codes = [own, own, dollar, dollar, dollar].map(|request| {
        server.handle(Time::ZERO, &request).reply.error.and_then(|error| error.code)
    });
    let (project, organisation) =
        ("project_spend_limit_exceeded", "organization_spend_limit_exceeded");
    assert_eq!(codes, [None, Some(project), None, None, Some(organisation)]);
}
