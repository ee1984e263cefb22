//! Finds the best rate of one kind of traffic, and offers five times that.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use tonic::{Code, codegen::http::HeaderValue};

use super::{cores::Cores, light::LightClient, traffic::Traffic};
use crate::{
    load::{Caller, Load},
    system::System,
    usage,
};

/// More callers share more work, so the best rate may take this many.
const CROWD: usize = 1000;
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

/// A time of overload.
pub struct Spell {
    /// Calls that were served in time.
    pub per_second: f64,
    /// The share of the calls due that were served or refused within the spell.
    pub answered: f64,
    /// Microseconds from when the call was due, so a load that falls behind cannot hide.
    pub refusal_p50: f64,
    pub refusal_p99: f64,
    pub megabytes: f64,
}

impl Trial<'_> {
    pub async fn round(&self, fanline: &mut System) -> Round {
        let (crowd, short, long) = (Load { callers: CROWD, ..self.load }, 2 * self.load.time, 4 * self.load.time);
        let clients = self.start_empty(fanline).await;
        let call = async |caller: &mut Caller, request| {
            let client = &clients[caller.below(clients.len() as i64) as usize];
            assert_eq!(client.call(request, None).await.unwrap(), Code::Ok);
        };
        let any = async |caller: &mut Caller| {
            let request = self.traffic.draw(&mut caller.rng);
            call(caller, request).await;
        };
        let rate = async |load: Load| load.tally(fanline, &any).await.calls() as f64 / load.time.as_secs_f64();
        let best_empty = rate(Load { time: long, ..crowd }).await;
        let page = async |caller: &mut Caller, reader| call(caller, self.traffic.page(reader)).await;
        self.load.run_each(fanline, &self.traffic.readers, page).await;
        let (best, megabytes) = (rate(self.load).await.max(rate(crowd).await), megabytes(fanline));

        let warm = self.offer(fanline, &clients, 5.0 * best, short, None).await;
        let hurried = self.offer(fanline, &clients, 5.0 * best, short, Some(DEADLINE)).await;
        let clients = self.start_empty(fanline).await;
        let empty = self.offer(fanline, &clients, 5.0 * best, long, None).await;
        let later = self.offer(fanline, &clients, 5.0 * best, long, None).await;
        Round { best, best_empty, megabytes, warm, hurried, empty, later }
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
    ) -> Spell {
        let header = deadline.map(|time| HeaderValue::try_from(format!("{}m", time.as_millis())).unwrap());
        let (start, mut ticks) = (Instant::now(), tokio::time::interval(Duration::from_millis(2)));
        let (mut waiting, mut rng) = (FuturesUnordered::new(), self.load.rng());
        let (mut sent, mut served, mut refusals) = (0, 0.0, Vec::new());
        let allowed = deadline.unwrap_or(time).as_secs_f64();
        let send = async |(n, request): (usize, _)| {
            let code = clients[n % clients.len()].call(request, header.clone()).await.unwrap();
            (code, start.elapsed().as_secs_f64() - n as f64 / rate)
        };
        let mut count = |(code, seconds)| match code {
            Code::Ok => served += f64::from(start.elapsed() < time && seconds <= allowed),
            Code::Unavailable => refusals.push(seconds * 1e6),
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
        let (answered, megabytes) = ((sent - waiting.len()) as f64 / time.as_secs_f64() / rate, megabytes(fanline));
        waiting.map(count).count().await;
        refusals.sort_by(f64::total_cmp);
        let [refusal_p50, refusal_p99] = [50, 99].map(|percent| refusals[refusals.len() * percent / 100]);
        Spell { per_second: served / time.as_secs_f64(), answered, refusal_p50, refusal_p99, megabytes }
    }
}

fn megabytes(fanline: &System) -> f64 {
    fanline.processes[..2].iter().map(|&service| usage::memory(service) / 1e6).sum()
}
