//! Measures Fanline beside the floor and the classic design. `docs/performance.md` has the method.

mod chart;
mod classic;
mod commands;
mod extremes;
mod floor;
mod headline;
mod load;
mod overload;
mod report;
mod rpcs;
mod scale;
mod streams;
mod system;
mod tuning;
mod usage;
mod work;
mod world;

#[allow(dead_code)]
mod generated {
    tonic::include_proto!("bench.Floor");
    tonic::include_proto!("fanline.graph.v1.SocialGraphService");
    tonic::include_proto!("fanline.feed.v1.FeedService");
}

use std::{net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use clap::Parser;
use fanline_shared::{grpc::corked, program};
use fanline_tests::{Database, Graph, Setup};
use load::Load;
use report::Report;
use system::System;
use tonic::transport::Server;
use world::World;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CPU: &str = "CPU µs";
const P50: &str = "p50 µs";
const P99: &str = "p99 µs";
const RATE: &str = "calls/s";

/// Measure Fanline beside a bare gRPC server and the classic design. It needs Linux
#[derive(Parser)]
struct Options {
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "headline")]
    suites: Vec<Suite>,

    /// An edge list from SNAP to run on, instead of a generated graph
    #[arg(long)]
    graph: Option<PathBuf>,

    /// The size of the generated graph
    #[arg(long, default_value_t = 20_000)]
    users: usize,

    /// The followers of the star in the `rpcs` suite. Their post gets a tenth as many likes and reposts
    #[arg(long, default_value_t = 1_000_000)]
    crowd: i64,

    /// Use PostgreSQL instead of SQLite
    #[arg(long)]
    postgres: bool,

    /// How long each measurement takes
    #[arg(long, default_value_t = 3.0)]
    seconds: f64,

    /// Decides the generated graph and every draw
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// For the `tuning` suite: a setting of both services to try, as NAME=VALUE
    #[arg(long = "try", default_values = tuning::SETTINGS)]
    settings: Vec<String>,

    /// Also write the figures to this file
    #[arg(long)]
    json: Option<PathBuf>,

    /// Also draw the headline as SVG in this file
    #[arg(long)]
    chart: Option<PathBuf>,

    #[command(subcommand)]
    role: Option<Role>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Suite {
    /// Pages, follows, common follows, publishes and the mix, beside the classic design
    Headline,
    /// Every RPC, at a usual size and at the extremes
    Rpcs,
    /// 10,000 open feed streams
    Streams,
    /// Five times the load that the services can take. It adds many posts and follows, so run it alone
    Overload,
    /// The delivery modes and other settings beside the defaults
    Tuning,
    /// Every command, and the import of follows beside the database's bulk load
    Commands,
    /// A generated graph of ten times the users. It needs a run of its own
    Scale,
}

#[derive(clap::Subcommand)]
enum Role {
    /// The benchmark runs itself like this
    #[command(hide = true)]
    Serve {
        listen: SocketAddr,
        #[command(subcommand)]
        server: Rival,
    },
}

#[derive(clap::Subcommand)]
enum Rival {
    Floor,
    CorkedFloor,
    Classic { database_url: String, redis_url: String },
}

struct Bench {
    world: World,
    setup: Setup,
    load: Load,
    floor: System,
}

fn main() -> ExitCode {
    let mut options = Options::parse();
    match options.role.take() {
        Some(Role::Serve { listen, server }) => program::run(serve(listen, server)),
        None => measure(options),
    }
}

async fn serve(listen: SocketAddr, server: Rival) -> anyhow::Result<()> {
    let routes = match server {
        Rival::Floor => return Ok(Server::builder().add_routes(floor::routes()).serve(listen).await?),
        Rival::CorkedFloor => floor::routes(),
        Rival::Classic { database_url, redis_url } => {
            classic::Classic::connect(&database_url, &redis_url).await?.routes()
        }
    };
    let connections = corked::connections(program::listen(listen).await?);
    Ok(Server::builder().add_routes(routes).serve_with_incoming(connections).await?)
}

/// The callers share one thread, to leave the rest of the machine to what is measured.
#[tokio::main(flavor = "current_thread")]
async fn measure(options: Options) -> ExitCode {
    let Options { seed, .. } = options;
    if options.suites.contains(&Suite::Scale) && (options.suites.len() > 1 || options.graph.is_some()) {
        eprintln!("error: the scale suite compares two fresh generated graphs, so it takes no --graph or other suite");
        return ExitCode::FAILURE;
    }
    let graph = options.graph.as_deref().map_or_else(|| Graph::generate(options.users, seed), Graph::read);
    let setup = Setup::default().on(if options.postgres { Database::Postgres } else { Database::Sqlite });
    println!("# {} users, {} follows, {:?}, seed {seed}", graph.users().end(), graph.pairs().count(), setup.database);
    let load = Load { callers: 64, time: Duration::from_secs_f64(options.seconds), rate: None, seed };
    let bench = Bench { world: World::new(graph, seed), setup, load, floor: System::floor(false).await };

    let mut report = Report::default();
    let mut fanline = System::fanline(&bench.world, bench.setup.clone()).await;
    use Suite::*;
    // In this order, since each leaves more behind in the one deployment that they share.
    for suite in [Headline, Commands, Scale, Overload, Streams, Tuning, Rpcs] {
        match suite {
            _ if !options.suites.contains(&suite) => {}
            Headline => headline::run(&bench, &mut fanline, &mut report).await,
            Commands => commands::run(&bench, &fanline, &mut report).await,
            Scale => scale::run(&bench, &fanline, &mut report).await,
            Overload => overload::run(&bench, &mut fanline, &mut report).await,
            Streams => streams::run(&bench, &mut fanline, &mut report).await,
            Tuning => tuning::run(&bench, &mut fanline, &options.settings, &mut report).await,
            Rpcs => rpcs::run(&bench, &mut fanline, options.crowd, &mut report).await,
        }
    }
    if let Some(path) = options.chart {
        std::fs::write(path, chart::draw(&report)).unwrap();
    }
    if let Some(path) = options.json {
        std::fs::write(path, serde_json::to_string_pretty(&report).unwrap()).unwrap();
    }
    ExitCode::SUCCESS
}
