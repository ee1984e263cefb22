//! Drives calls at a system, and measures what they cost.

use std::{
    cell::{Cell, OnceCell},
    time::{Duration, Instant},
};

use fanline_proto::feed::GetFeedRequest;
use fanline_tests::{Call, Channels};
use futures_util::future::{LocalBoxFuture, join_all};
use prost::{Message, bytes::Bytes};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tonic::{Request, client::Grpc};
use tonic_prost::ProstCodec;

use crate::{CPU, P50, P99, RATE, generated::floor_client::FloorClient, system::System, usage};

#[derive(Clone, Copy)]
pub struct Load {
    pub callers: usize,
    pub time: Duration,
    /// Calls a second. Latency then counts from when a call was due, so a stall cannot hide.
    pub rate: Option<f64>,
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub struct Sample {
    /// Microseconds a call, over all of the system's processes, until its background work is done.
    pub cpu: f64,
    /// Also until then.
    pub per_second: f64,
    /// Microseconds.
    pub p50: f64,
    pub p99: f64,
    pub reply_bytes: usize,
}

impl Sample {
    pub fn figure(&self, unit: &str) -> f64 {
        match unit {
            CPU => self.cpu,
            RATE => self.per_second,
            P50 => self.p50,
            P99 => self.p99,
            _ => unreachable!("{unit}"),
        }
    }
}

/// What one or more runs have taken.
#[derive(Default)]
pub struct Tally {
    cpu: Duration,
    elapsed: Duration,
    times: Vec<Duration>,
    reply_bytes: usize,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.cpu += other.cpu;
        self.elapsed += other.elapsed;
        self.times.extend(other.times);
        self.reply_bytes += other.reply_bytes;
    }
}

impl Tally {
    pub fn sample(mut self) -> Sample {
        self.times.sort_unstable();
        let (calls, micros) = (self.times.len(), |time: Duration| time.as_secs_f64() * 1e6);
        Sample {
            cpu: micros(self.cpu) / calls as f64,
            per_second: calls as f64 / self.elapsed.as_secs_f64(),
            p50: micros(self.times[calls / 2]),
            p99: micros(self.times[calls * 99 / 100]),
            reply_bytes: self.reply_bytes / calls,
        }
    }
}

/// One turn of a caller. It is a trait object, so that the driver is compiled once and not for each kind of work.
trait Work {
    fn turn<'a>(&'a self, caller: &'a mut Caller<'_>, turn: usize) -> LocalBoxFuture<'a, ()>;
}

impl<F: AsyncFn(&mut Caller, usize)> Work for F {
    fn turn<'a>(&'a self, caller: &'a mut Caller<'_>, turn: usize) -> LocalBoxFuture<'a, ()> {
        Box::pin(self(caller, turn))
    }
}

/// A call to the floor, for a reply as large as those of `like`.
pub fn floor_call(like: Sample) -> impl AsyncFn(&mut Caller) {
    async move |caller| {
        FloorClient::new(caller.channels.feed.clone()).call(like.reply_bytes as u32).await.unwrap();
    }
}

pub struct Caller<'a> {
    pub system: &'a System,
    pub rng: StdRng,
    pub channels: &'a Channels,
    reply_bytes: usize,
}

/// A `GetFeedResponse` with its items left encoded.
#[derive(Message)]
struct Outline {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    items: Vec<Bytes>,
    #[prost(string, tag = "2")]
    next_page_token: String,
    #[prost(string, tag = "3")]
    head_token: String,
}

impl Caller<'_> {
    /// Gets a page and counts its items. Decoding them all would take the cores from what is measured.
    pub async fn count_items(&mut self, request: GetFeedRequest) -> usize {
        let (mut client, path) = (Grpc::new(self.channels.feed.clone()), "/fanline.feed.v1.FeedService/GetFeed");
        client.ready().await.unwrap();
        let reply = client.unary(Request::new(request), path.parse().unwrap(), ProstCodec::default()).await;
        let page: Outline = reply.unwrap().into_inner();
        self.reply_bytes += page.encoded_len();
        page.items.len()
    }

    pub async fn call<C: Call<Reply: Message>>(&mut self, request: C) -> C::Reply {
        let reply = request.send(self.channels).await;
        let reply = reply.unwrap_or_else(|status| panic!("{}: {status}", std::any::type_name::<C>()));
        self.reply_bytes += reply.encoded_len();
        reply
    }

    pub fn any<T: Copy>(&mut self, of: &[T]) -> T {
        *of.choose(&mut self.rng).unwrap()
    }

    pub fn below(&mut self, limit: i64) -> i64 {
        self.rng.random_range(0..limit)
    }
}

impl Load {
    pub fn shortened(self, by: u32) -> Self {
        Self { time: self.time / by, ..self }
    }

    pub fn alone(self) -> Self {
        Self { callers: 1, ..self }
    }

    /// No two callers draw the same calls, or writes would be repeats.
    pub fn rng(self) -> StdRng {
        thread_local! { static CALLERS: Cell<u64> = const { Cell::new(0) }; }
        StdRng::seed_from_u64(self.seed << 32 | CALLERS.replace(CALLERS.get() + 1))
    }

    /// Each caller repeats `work` for the load's time, after a warm-up.
    pub async fn run(self, system: &System, work: impl AsyncFn(&mut Caller)) -> Sample {
        self.shortened(4).run_cold(system, &work).await;
        self.run_cold(system, work).await
    }

    pub async fn run_cold(self, system: &System, work: impl AsyncFn(&mut Caller)) -> Sample {
        self.tally(system, work).await.sample()
    }

    pub async fn tally(self, system: &System, work: impl AsyncFn(&mut Caller)) -> Tally {
        let start = OnceCell::new();
        let goes_on = |_| start.get_or_init(Instant::now).elapsed() < self.time;
        self.drive(system, &goes_on, &async |caller: &mut Caller, _| work(caller).await).await
    }

    pub async fn run_while(
        self,
        system: &System,
        goes_on: impl Fn() -> bool,
        work: impl AsyncFn(&mut Caller),
    ) -> Sample {
        self.drive(system, &|_| goes_on(), &async |caller: &mut Caller, _| work(caller).await).await.sample()
    }

    /// Does `work` once for each item, however long that takes.
    pub async fn run_each<T: Copy>(self, system: &System, items: &[T], work: impl AsyncFn(&mut Caller, T)) -> Sample {
        let each = async |caller: &mut Caller, turn: usize| work(caller, items[turn]).await;
        self.drive(system, &|turn| turn < items.len(), &each).await.sample()
    }

    async fn drive(self, system: &System, goes_on: &dyn Fn(usize) -> bool, work: &dyn Work) -> Tally {
        let (cpu_before, start, turns) = (usage::cpu(&system.processes), Instant::now(), Cell::new(0));
        let caller = async |channels| {
            let (mut caller, mut times) = (Caller { system, rng: self.rng(), channels, reply_bytes: 0 }, Vec::new());
            while goes_on(turns.get()) {
                let turn = turns.replace(turns.get() + 1);
                let due =
                    self.rate.map_or_else(Instant::now, |rate| start + Duration::from_secs_f64(turn as f64 / rate));
                // The timer's own lateness is not the system's.
                let began = if due > Instant::now() {
                    tokio::time::sleep_until(due.into()).await;
                    Instant::now()
                } else {
                    due
                };
                work.turn(&mut caller, turn).await;
                times.push(began.elapsed());
            }
            (times, caller.reply_bytes)
        };
        let callers = join_all(system.connections.iter().cycle().take(self.callers).map(&caller)).await;
        system.settle().await;
        Tally {
            elapsed: start.elapsed(),
            cpu: usage::cpu(&system.processes).saturating_sub(cpu_before),
            reply_bytes: callers.iter().map(|(_, bytes)| bytes).sum(),
            times: callers.into_iter().flat_map(|(times, _)| times).collect(),
        }
    }
}
