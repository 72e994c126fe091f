//! One kind of work, checked.

use super::config::{ArrivalsConfig, TrafficConfig};
use super::{Arrivals, Extent};
use retrylab_mock::base::{Count, Distribution, Problem, Share, Span, Stream, Tokens};
use retrylab_mock::model::{Route, ServerSpec, Size};
use std::path::Path;

/// One kind of work, and the clients that carry it.
#[derive(Clone, Debug)]
pub(crate) struct Traffic {
    /// As results show it.
    pub(crate) name: String,
    /// When jobs arrive.
    pub(crate) arrivals: Arrivals,
    /// Where they go.
    pub(crate) route: Route,
    /// Independent processes.
    pub(crate) clients: u32,
    /// Jobs that each client works on at once.
    pub(crate) concurrency: Option<u32>,
    /// When the clients come up, if they start down.
    pub(crate) clients_start: Option<Span>,
    /// The time allowed from arrival; [`Span::FOREVER`] if there is no deadline.
    pub(crate) deadline: Span,
    /// Whether it may go through the Batch queue.
    pub(crate) deferrable: bool,
    /// `None` where a trace brings the size, or where there is none.
    input: Option<Distribution<Tokens>>,
    output: Option<Distribution<Tokens>>,
    cap: Option<Distribution<Tokens>>,
    cached_share: Option<Share>,
}

impl Traffic {
    /// Checks `config` and reads its trace, which is relative to `folder`, unless `earlier` has it.
    pub(crate) fn new(
        name: String,
        config: &TrafficConfig,
        extent: Extent,
        server: &mut ServerSpec,
        folder: &Path,
        earlier: Option<&Self>,
    ) -> Result<Self, Problem> {
        let arrivals = match (&config.arrivals, earlier.map(|traffic| &traffic.arrivals)) {
            (ArrivalsConfig::Trace(wanted), Some(Arrivals::Trace(trace)))
                if trace.config() == &**wanted =>
            {
                Arrivals::Trace(trace.clone())
            }
            _ => Arrivals::new(&config.arrivals, extent.duration, folder)
                .map_err(|problem| problem.within("arrivals"))?,
        };
        let provides = match &arrivals {
            Arrivals::Trace(trace) => Some(trace.provides()),
            _ => None,
        };
        for (key, stated, traced) in [
            ("input_tokens", config.input_tokens.is_some(), provides.is_some_and(|it| it.input)),
            ("output_tokens", config.output_tokens.is_some(), provides.is_some_and(|it| it.output)),
        ] {
            if !stated && !traced {
                return Err(Problem::new(format!(
                    "this traffic has no `{key}`\nadd it, as in `{key} = 500`"
                )));
            }
        }
        config.cached_share.map_or(Ok(()), |share| share.at_most_whole("cached_share"))?;
        let instant = "no job can be done in no time\nuse a duration above zero, or remove this";
        Problem::require(config.deadline != Some(Span::ZERO), "deadline", instant)?;
        let silent = "a request cannot ask for no output\nuse 1 or more, or remove this";
        Problem::require(
            config.max_tokens.is_none_or(|cap| cap.mean() > 0.0),
            "max_tokens",
            silent,
        )?;
        let model = config.model.as_deref().map(|name| server.known_model(name)).transpose();
        let project = config.project.as_deref().map(|name| server.project(name)).transpose();
        let saturated = |Count(count)| count.try_into().unwrap_or(u32::MAX);
        Ok(Self {
            name,
            arrivals,
            route: Route {
                model: model.map_err(|message| Problem::at("model", message))?.unwrap_or_default(),
                project: project.map_err(|message| Problem::at("project", message))?,
                service_tier: config.service_tier,
                stream: config.stream,
            },
            clients: config.clients.map_or(1, saturated),
            concurrency: config.concurrency.map(saturated),
            clients_start: config.clients_start,
            deadline: config.deadline.unwrap_or(Span::FOREVER),
            deferrable: config.deferrable,
            input: config.input_tokens,
            output: config.output_tokens,
            cap: config.max_tokens,
            cached_share: config.cached_share,
        })
    }

    /// Input tokens per minute that this traffic was sending before time zero.
    pub(crate) fn established_input(&self) -> f64 {
        let mean_input = match (&self.input, &self.arrivals) {
            (Some(input), _) => input.mean(),
            (None, Arrivals::Trace(trace)) => {
                trace.summary().input_tokens as f64 / trace.summary().jobs.max(1) as f64
            }
            (None, _) => 0.0,
        };
        if self.clients_start.is_some() { 0.0 } else { self.arrivals.steady_rate() * mean_input }
    }

    /// One job's size. What the scenario states replaces what a trace records.
    #[inline]
    pub(super) fn size(&self, traced: Size, streams: &mut [Stream; 3]) -> Size {
        let [inputs, outputs, caps] = streams;
        let input = self.input.as_ref().map_or(traced.input, |it| it.sample(inputs));
        let cached = |share: Share| Tokens((f64::from(input.0) * share.0 + 0.5) as u32);
        Size {
            input,
            cached: self.cached_share.map_or(traced.cached.min(input), cached),
            output: self.output.as_ref().map_or(traced.output, |it| it.sample(outputs)),
            cap: self.cap.as_ref().map_or(traced.cap, |it| it.sample(caps).max(Tokens(1))),
        }
    }
}
