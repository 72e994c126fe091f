//! Which incidents are under way, so that a request costs no more for those that are not.

use super::Incident;
use crate::base::Time;

#[derive(Clone, Debug, Default)]
pub(super) struct UnderWay {
    /// Positions among all the incidents, in order.
    positions: Vec<usize>,
    /// When one next starts or ends.
    until: Time,
}

impl UnderWay {
    /// Those of `all` that hit `model` at `now`.
    #[inline]
    pub(super) fn at<'a>(
        &'a mut self,
        now: Time,
        all: &'a [Incident],
        model: &'a str,
    ) -> impl Iterator<Item = &'a Incident> {
        if now >= self.until {
            self.update(now, all);
        }
        let hits =
            move |incident: &&Incident| incident.model.as_deref().is_none_or(|it| it == model);
        self.positions.iter().map(|&at| &all[at]).filter(hits)
    }

    #[cold]
    fn update(&mut self, now: Time, all: &[Incident]) {
        self.positions = (0..all.len()).filter(|&at| all[at].period().contains(&now)).collect();
        let edges = all.iter().map(Incident::period).flat_map(|period| [period.start, period.end]);
        self.until = edges.filter(|&edge| edge > now).min().unwrap_or(Time::NEVER);
    }
}
