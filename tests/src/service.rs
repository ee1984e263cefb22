//! One running replica of a service.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::Command,
};

use nix::sys::signal::Signal;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::{Process, free_port, program, until};

pub struct Service {
    pub url: String,
    /// Takes effect at the next start.
    pub settings: BTreeMap<&'static str, String>,
    name: &'static str,
    log: PathBuf,
    process: Option<Process>,
}

impl Service {
    /// Not started yet.
    pub fn new(name: &'static str, log: PathBuf, mut settings: BTreeMap<&'static str, String>) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        settings.insert("FANLINE_METRICS_LISTEN", format!("127.0.0.1:{}", free_port()));
        settings.insert("FANLINE_LISTEN", address.clone());
        Self { url: format!("http://{address}"), settings, name, log, process: None }
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        self.process = None;
    }

    pub async fn restart(&mut self) {
        self.spawn();
        self.wait_until_ready().await;
    }

    /// Kills it if it runs, and starts it without waiting.
    pub fn spawn(&mut self) {
        self.kill();
        // A write past a file-size limit then fails, as on a full disk, and does not end the process.
        let (mut shell, program) = (Command::new("sh"), program(self.name));
        shell.args(["-c", r#"trap '' XFSZ; exec "$0""#]).arg(program.get_program());
        program.get_envs().for_each(|(name, _)| _ = shell.env_remove(name));
        self.process = Some(Process::spawn(shell.envs(&self.settings), self.log.clone(), Signal::SIGKILL));
    }

    pub async fn wait_until_ready(&mut self) {
        until("the service is ready", async || {
            self.process().assert_running();
            self.health("").await == Some(ServingStatus::Serving)
        })
        .await;
    }

    pub async fn health(&self, service: &str) -> Option<ServingStatus> {
        let url =
            self.settings.get("FANLINE_HEALTH_LISTEN").map_or(self.url.clone(), |address| format!("http://{address}"));
        let mut client = HealthClient::new(Endpoint::from_shared(url).unwrap().connect_lazy());
        Some(client.check(HealthCheckRequest { service: service.into() }).await.ok()?.get_ref().status())
    }

    /// From its next start.
    pub fn reach_database_through(&mut self, proxy: &crate::Proxy) {
        let url = self.settings.get_mut("FANLINE_DATABASE_URL").unwrap();
        *url = url.replace(&format!(":{}/", proxy.target), &format!(":{}/", proxy.port));
    }

    pub fn port(&self) -> u16 {
        self.url.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// The program, with these settings.
    pub fn command(&self) -> Command {
        let mut command = program(self.name);
        command.envs(&self.settings);
        command
    }

    /// Runs the program to its end with these settings. Returns what it said, as an error if it failed.
    pub fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command().args(arguments).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        if output.status.success() { Ok(said) } else { Err(said) }
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the service runs")
    }

    /// A new connection.
    pub fn connect(&self) -> Channel {
        Endpoint::from_shared(self.url.clone()).unwrap().connect_lazy()
    }

    /// The value of one series, such as `fanline_tail_position{log="feed"}`. One that is not there yet is 0.
    pub fn metric(&self, series: &str) -> f64 {
        self.metrics()
            .lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '))
            .map_or(0.0, |n| n.parse().unwrap())
    }

    pub fn metrics(&self) -> String {
        let mut stream = TcpStream::connect(&self.settings["FANLINE_METRICS_LISTEN"]).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text
    }
}
