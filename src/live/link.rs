//! What the attempts of one run share, and the task that carries one of them.

use super::body::Usage;
use super::hearing::{End, Hearing};
use super::http::Client;
use super::request::Composer;
use crate::fleet::{Answer, Attempt, BatchRef};
use crate::metrics::Durations;
use retrylab_mock::base::{Span, Time};
use retrylab_mock::http::Clock;
use retrylab_mock::model::{Reply, ReplyKind, Request, ServerSpec, Size};
use std::cell::{Cell, RefCell};
use std::{io, rc::Rc, time::SystemTime};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::timeout_at;

/// What a task tells the driver.
pub(super) enum News {
    /// The attempt in flight under this key ended at this time.
    Answer(usize, Time, Answer),
    BatchEnd(BatchRef),
    /// This machine could not open another connection for the attempt under this key.
    Exhausted(usize, io::Error),
}

/// How late things happened, in the scenario's time.
#[derive(Default)]
pub(super) struct Lags {
    pub(super) send: Durations,
    pub(super) reply: Durations,
}

pub(super) struct Link {
    pub(super) client: Client,
    pub(super) composer: Composer,
    pub(super) spec: ServerSpec,
    pub(super) clock: Clock,
    /// Whether the server is a mock that shares `clock`.
    pub(super) embedded: bool,
    pub(super) news: UnboundedSender<News>,
    pub(super) lags: RefCell<Lags>,
    /// Attempts whose tasks have not had their first turn.
    pub(super) unstarted: Cell<usize>,
    /// Becomes true when the run is over.
    pub(super) closing: tokio::sync::watch::Sender<bool>,
}

/// An attempt that the fleet has handed over.
#[derive(Clone, Copy)]
pub(super) struct Flight {
    pub(super) attempt: Attempt,
    pub(super) sent: Time,
    pub(super) batched: bool,
}

impl Link {
    /// Carries an attempt that should have left at `due`.
    pub(super) async fn carry(self: Rc<Self>, key: usize, flight: Flight, due: Time) {
        let attempt = &flight.attempt;
        let request = self.composer.inference(attempt);
        self.unstarted.set(self.unstarted.get() - 1);
        self.lags.borrow_mut().send.record(self.clock.now() - due);
        let mut hearing = Hearing::new(&self, &attempt.request);
        let patience = self.clock.instant_at(attempt.abandon_at).into();
        let outcome = timeout_at(patience, self.client.exchange(request, &mut hearing)).await;
        let now = self.clock.now();
        let (ended, end) = match outcome {
            Ok(Err(error)) if is_exhaustion(&error) => {
                return self.tell(News::Exhausted(key, error));
            }
            Ok(Ok(())) if now <= attempt.abandon_at => (now, End::Whole),
            Ok(Err(_)) if now <= attempt.abandon_at => (now, End::Broken),
            _ => (attempt.abandon_at, End::Abandoned),
        };
        if let Some(lateness) = hearing.lateness(now).filter(|_| end == End::Whole) {
            self.lags.borrow_mut().reply.record(lateness);
        }
        self.tell(News::Answer(key, ended, hearing.answer(&flight, ended, end)));
    }

    /// The answer to an attempt of which this much was `served`, and so billed.
    pub(super) fn answer(&self, flight: &Flight, reply: Reply, served: Option<Size>) -> Answer {
        let route = &flight.attempt.request.route;
        let facts = &self.spec.model(route.model).facts;
        let cost = |size: Size| match flight.batched {
            true => facts.batch_cost(&size),
            false => facts.cost(&size, size.output, route.service_tier),
        };
        Answer {
            reply,
            sent: flight.sent,
            admitted: served.is_some() && !flight.batched,
            first_token: None,
            output: served.unwrap_or_default().output,
            cost: served.map(cost).unwrap_or_default(),
            ramp_allowance: None,
        }
    }

    /// The answer to an attempt that nobody waits for any longer. The work goes on, and is billed.
    pub(super) fn abandoned(&self, flight: &Flight) -> Answer {
        let served = self.served(&flight.attempt.request, None);
        self.answer(flight, Reply::of(ReplyKind::Timeout), Some(served))
    }

    pub(super) fn tell(&self, news: News) {
        // Nobody listens once the run is over.
        _ = self.news.send(news);
    }

    /// The time from `now` to an HTTP date.
    #[expect(clippy::disallowed_methods, reason = "a client compares a date with its own clock")]
    pub(super) fn until(&self, now: Time, date: SystemTime) -> Span {
        match self.embedded {
            true => self.clock.time_at_date(date) - now,
            false => date.duration_since(SystemTime::now()).unwrap_or_default().into(),
        }
    }

    /// The size of a request that was served: as the server states it, else as it was meant.
    pub(super) fn served(&self, request: &Request, usage: Option<Usage>) -> Size {
        let (size, usage) = (&request.size, usage.unwrap_or_default());
        let meant = self.spec.model(request.route.model).facts.output(size);
        Size {
            input: usage.input().unwrap_or(size.input),
            cached: usage.cached().unwrap_or(size.cached),
            output: usage.output().unwrap_or(meant),
            cap: size.cap,
        }
    }
}

/// Whether this machine is out of descriptors, ports or memory, which is no fault of the server's.
fn is_exhaustion(error: &io::Error) -> bool {
    use io::ErrorKind::{AddrInUse, AddrNotAvailable, OutOfMemory};
    /// `ENFILE` and `EMFILE` on Unix, and Winsock's `WSAEMFILE` and `WSAENOBUFS`.
    const OUT_OF_SOCKETS: [i32; 2] = if cfg!(windows) { [10_024, 10_055] } else { [23, 24] };
    matches!(error.kind(), AddrInUse | AddrNotAvailable | OutOfMemory)
        || error.raw_os_error().is_some_and(|code| OUT_OF_SOCKETS.contains(&code))
}
