//! Offers five times what the services can take, whatever they answer.

mod cores;
mod light;
mod traffic;
mod trial;

use cores::Cores;
use traffic::{Kind, Traffic};
use trial::{Round, Spell, Trial};

use crate::{
    Bench, P50, P99, RATE,
    report::{Report, Target},
    system::System,
};

/// The machine's speed drifts between a round's best rate and its overload, so the median round is reported.
const ROUNDS: usize = 3;
const KEEPS: Target = Target::AtLeast(0.8);

/// A spell of a round, and the rate that it is compared with.
type Pick = fn(&Round) -> (&Spell, (&'static str, f64));

const ROWS: [(&str, Pick, Target); 5] = [
    ("warm", |round| (&round.warm, ("best", round.best)), KEEPS),
    ("warm, with deadlines", |round| (&round.hurried, ("best", round.best)), KEEPS),
    ("after an empty start", |round| (&round.empty, ("best after one", round.best_empty)), KEEPS),
    ("the same beside warm", |round| (&round.empty, ("best", round.best)), KEEPS),
    ("in as long again", |round| (&round.later, ("best", round.best)), KEEPS),
];

pub async fn run(Bench { world, load, .. }: &Bench, fanline: &mut System, report: &mut Report) {
    let (shared, divided) = Cores::shared_and_divided();
    // In this order, since the later ones add posts and follows.
    for kind in [Kind::Ranked, Kind::Pages, Kind::Mix, Kind::Follows] {
        let (trial, mut rounds) =
            (Trial { traffic: Traffic::new(kind, world), load: *load, cores: &divided }, Vec::new());
        for _ in 0..ROUNDS {
            rounds.push(trial.round(fanline).await);
        }
        Report::heading(&format!("{kind:?}, at five times the capacity"));
        for (state, pick, target) in ROWS {
            let share = |round: &Round| pick(round).0.per_second() / pick(round).1.1;
            rounds.sort_by(|a, b| share(a).total_cmp(&share(b)));
            let (median, work) = (&rounds[ROUNDS / 2], |what| format!("{kind:?}, {state}: {what}"));
            let (spell, best) = pick(median);
            report.add(&work("served"), RATE, spell.per_second(), best, target);
            report.note(&work("the worst round"), "%", 100.0 * share(&rounds[0]));
            report.note(&work("answered"), "%", spell.percent_answered());
            report.note(&work("a refusal"), P50, spell.refusal_micros(50));
            report.note(&work("a refusal"), P99, spell.refusal_micros(99));
            report.add(&work("both services"), "MB", spell.megabytes, ("at capacity", median.megabytes), Target::None);
        }
    }
    shared.start_empty(fanline).await;
}
