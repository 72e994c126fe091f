//! What to do with the wait that a reply states. Coming back sooner is refused again, and many
//! clients coming back at exactly that time are refused together.

use super::GiveUp;
use super::select::Selection;
use retrylab_mock::base::{Scalar, Share, Span, Stream};
use retrylab_mock::model::{HintSource, Reply};
use retrylab_mock::{keywords, scalar_setting};
use schemars::JsonSchema;
use serde::Deserialize;

keywords! {
    /// How a hint and the backoff combine.
    #[derive(Default)]
    pub(crate) enum HintUse as "use of a hint" {
        /// The longer of the two.
        #[default]
        Minimum = "minimum",
        /// The hint alone.
        Exact = "exact",
        /// The backoff alone.
        Ignore = "ignore",
    }
}

keywords! {
    /// What a hint above `max` leads to.
    #[derive(Default)]
    pub(crate) enum Beyond as "action" {
        /// No retry.
        #[default]
        GiveUp = "give-up",
        /// A hint of `max`.
        Clamp = "clamp",
        /// The backoff alone.
        Ignore = "ignore",
    }
}

keywords! {
    /// What a hinted retry does to the backoff's growth.
    #[derive(Default)]
    pub(crate) enum HintedBackoff as "effect on the backoff" {
        /// It grows as usual.
        #[default]
        Advance = "advance",
        /// It stays where it is.
        Hold = "hold",
        /// It starts again from `base`.
        Restart = "restart",
    }
}

/// The most that is added to a hint at random.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Extra {
    Share(Share),
    Span(Span),
}

impl TryFrom<Scalar> for Extra {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        match scalar {
            Scalar::Text(text) if text.ends_with(char::is_alphabetic) => {
                text.parse().map(Self::Span)
            }
            share => share.try_into().map(Self::Share),
        }
    }
}

scalar_setting!(Extra, "A share of the hint, such as \"20%\", or a duration");

/// What to do with the wait that a reply states.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HintRule {
    /// How the hint and the backoff combine.
    #[serde(rename = "use")]
    combine: HintUse,
    /// Where to look, in order; everywhere unless set.
    sources: Option<Vec<HintSource>>,
    /// The replies whose hints are read; all unless set.
    on: Option<Selection>,
    /// Whether such a reply without a hint ends the retries.
    required: bool,
    /// Up to this much is added to a hint at random.
    jitter: Option<Extra>,
    /// Shorter hints are ignored.
    min: Span,
    /// The longest hint that is taken as it is.
    max: Option<Span>,
    /// What a longer hint leads to.
    beyond: Beyond,
    /// What a hinted retry does to the backoff's growth.
    backoff: HintedBackoff,
}

impl HintRule {
    /// The hint to go by, if there is one.
    #[inline(always)]
    pub(super) fn read(&self, reply: &Reply) -> Result<Option<Span>, GiveUp> {
        if self.combine == HintUse::Ignore || self.on.as_ref().is_some_and(|on| !on.contains(reply))
        {
            return Ok(None);
        }
        let hint = reply.hints.first(self.sources.as_deref().unwrap_or(HintSource::ALL));
        match (hint.filter(|&hint| hint >= self.min), self.max) {
            (None, _) if self.required => Err(GiveUp::NotRetried),
            (Some(hint), Some(max)) if hint > max => match self.beyond {
                Beyond::GiveUp => Err(GiveUp::LongHint),
                Beyond::Clamp => Ok(Some(max)),
                Beyond::Ignore => Ok(None),
            },
            (hint, _) => Ok(hint),
        }
    }

    /// The wait, given a hint and the backoff's draw.
    #[inline]
    pub(super) fn wait(&self, hint: Span, backoff: Span, jitter: &mut Stream) -> Span {
        let hinted = match self.jitter {
            None => hint,
            Some(Extra::Share(share)) => {
                hint + jitter.span_between(Span::ZERO, hint.scaled(share.0))
            }
            Some(Extra::Span(most)) => hint + jitter.span_between(Span::ZERO, most),
        };
        if self.combine == HintUse::Exact { hinted } else { hinted.max(backoff) }
    }

    /// The backoff's next step after a hinted retry at `step`.
    #[inline]
    pub(super) fn next_step(&self, step: u32) -> u32 {
        match self.backoff {
            HintedBackoff::Advance => step + 1,
            HintedBackoff::Hold => step,
            HintedBackoff::Restart => 0,
        }
    }
}
