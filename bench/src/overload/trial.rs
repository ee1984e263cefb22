//! Finds the best rate of one kind of traffic, and offers five times that.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use tonic::{Code, codegen::http::HeaderValue};

use super::{
    cores::Cores,
    light::{Encoded, LightClient},
    traffic::Traffic,
};
use crate::{
    load::{Caller, Load},
    system::System,
    usage,
};

/// More callers share more work, so the best rate may take this many.
const CROWD: usize = 1000;
/// The machine's speed drifts from second to second, so the best rate and the overload take turns.
const TURNS: u32 = 3;
const DEADLINE: Duration = Duration::from_millis(100);

pub struct Trial<'a> {
    pub traffic: Traffic<'a>,
    pub load: Load,
    pub cores: &'a Cores,
}

pub struct Round {
    /// Calls a second, from callers who wait for their answers.
    pub best: f64,
    /// The same just after an empty start, for as long as the spell there.
    pub best_empty: f64,
    pub megabytes: f64,
    pub warm: Spell,
    pub hurried: Spell,
    pub empty: Spell,
    pub later: Spell,
}

/// One or more times of overload.
#[derive(Default)]
pub struct Spell {
    time: Duration,
    due: usize,
    /// Served or refused within the time.
    answered: usize,
    /// Within the time, and within the deadline.
    served: usize,
    /// Seconds from when each call was due, so a load that falls behind cannot hide.
    refusals: Vec<f64>,
    pub megabytes: f64,
}

impl Spell {
    pub fn per_second(&self) -> f64 {
        self.served as f64 / self.time.as_secs_f64()
    }

    pub fn percent_answered(&self) -> f64 {
        100.0 * self.answered as f64 / self.due as f64
    }

    pub fn refusal_micros(&self, percentile: usize) -> f64 {
        self.refusals[self.refusals.len() * percentile / 100] * 1e6
    }
}

impl Trial<'_> {
    pub async fn round(&self, fanline: &mut System) -> Round {
        let (turn, long) = (self.load.time / TURNS, 4 * self.load.time);
        let clients = self.start_empty(fanline).await;
        let best_empty = self.rate(fanline, &clients, CROWD, long).await;
        let page = async |caller: &mut Caller, reader| call(&clients, self.traffic.page(reader), caller).await;
        self.load.run_each(fanline, &self.traffic.readers, page).await;

        let [mut warm, mut hurried, mut empty, mut later] = Default::default();
        let (mut few, mut many, mut best, mut at_capacity) = (0.0, 0.0, 0.0, None);
        for turns in 1..=TURNS {
            few += self.rate(fanline, &clients, self.load.callers, turn).await;
            many += self.rate(fanline, &clients, CROWD, 2 * turn).await;
            best = f64::max(few, many) / f64::from(turns);
            at_capacity.get_or_insert_with(|| megabytes(fanline));
            self.offer(fanline, &clients, 5.0 * best, 2 * turn, None, &mut warm).await;
            fanline.settle().await;
        }
        // In one piece, since a queue that grows only makes calls late after a while.
        self.offer(fanline, &clients, 5.0 * best, 2 * self.load.time, Some(DEADLINE), &mut hurried).await;
        let clients = self.start_empty(fanline).await;
        self.offer(fanline, &clients, 5.0 * best, long, None, &mut empty).await;
        self.offer(fanline, &clients, 5.0 * best, long, None, &mut later).await;
        Round { best, best_empty, megabytes: at_capacity.unwrap(), warm, hurried, empty, later }
    }

    /// As in an overload, only the calls that end within the time count.
    async fn rate(&self, fanline: &System, clients: &[LightClient], callers: usize, time: Duration) -> f64 {
        let (start, served) = (Instant::now(), Cell::new(0));
        let any = async |caller: &mut Caller| {
            call(clients, self.traffic.draw(&mut caller.rng), caller).await;
            served.update(|count| count + u32::from(start.elapsed() < time));
        };
        Load { callers, time, ..self.load }.tally(fanline, any).await;
        f64::from(served.get()) / time.as_secs_f64()
    }

    async fn start_empty(&self, fanline: &mut System) -> Vec<LightClient> {
        self.cores.start_empty(fanline).await;
        join_all(fanline.connections.iter().map(|_| LightClient::connect(fanline.net().unwrap()))).await
    }

    async fn offer(
        &self,
        fanline: &System,
        clients: &[LightClient],
        rate: f64,
        time: Duration,
        deadline: Option<Duration>,
        spell: &mut Spell,
    ) {
        let header = deadline.map(|time| HeaderValue::try_from(format!("{}m", time.as_millis())).unwrap());
        let (start, mut ticks) = (Instant::now(), tokio::time::interval(Duration::from_millis(2)));
        let (mut waiting, mut rng) = (FuturesUnordered::new(), self.load.rng());
        let (mut sent, allowed) = (0, deadline.unwrap_or(time).as_secs_f64());
        let send = async |(n, request): (usize, _)| {
            let code = clients[n % clients.len()].call(request, header.clone()).await.unwrap();
            (code, start.elapsed().as_secs_f64() - n as f64 / rate)
        };
        let mut count = |(code, seconds)| match code {
            Code::Ok => spell.served += usize::from(start.elapsed() < time && seconds <= allowed),
            Code::Unavailable => spell.refusals.push(seconds),
            code => assert!(code == Code::DeadlineExceeded && deadline.is_some(), "{code:?}"),
        };
        while start.elapsed() < time {
            tokio::select! {
                _ = ticks.tick() => {
                    let due = (start.elapsed().as_secs_f64() * rate) as usize;
                    let calls = (std::mem::replace(&mut sent, due)..due).map(|n| (n, self.traffic.draw(&mut rng)));
                    waiting.extend(calls.map(&send));
                }
                Some(answer) = waiting.next() => count(answer),
            }
        }
        spell.time += time;
        spell.due += (rate * time.as_secs_f64()) as usize;
        spell.answered += sent - waiting.len();
        spell.megabytes = spell.megabytes.max(megabytes(fanline));
        waiting.map(count).count().await;
        spell.refusals.sort_by(f64::total_cmp);
    }
}

async fn call(clients: &[LightClient], request: Encoded, caller: &mut Caller<'_>) {
    let client = &clients[caller.below(clients.len() as i64) as usize];
    assert_eq!(client.call(request, None).await.unwrap(), Code::Ok);
}

fn megabytes(fanline: &System) -> f64 {
    fanline.processes[..2].iter().map(|&service| usage::memory(service) / 1e6).sum()
}
