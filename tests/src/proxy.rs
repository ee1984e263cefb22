//! A TCP proxy that a test can break.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use futures_util::FutureExt;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};

use crate::free_port;

pub struct Proxy {
    pub port: u16,
    pub target: u16,
    is_cut: watch::Sender<bool>,
    silences: watch::Sender<()>,
    commits_to_cut: Arc<AtomicUsize>,
    is_slow: Arc<AtomicBool>,
    _task: JoinSet<()>,
}

impl Proxy {
    pub async fn to(port: u16) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", free_port())).await.unwrap();
        let (is_cut, commits_to_cut) = (watch::Sender::new(false), Arc::<AtomicUsize>::default());
        let (own_port, cut, commits, mut _task) =
            (listener.local_addr().unwrap().port(), is_cut.subscribe(), commits_to_cut.clone(), JoinSet::new());
        let is_slow = Arc::<AtomicBool>::default();
        let silences = watch::Sender::new(());
        let (slow, silencer) = (is_slow.clone(), silences.clone());
        _task.spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let (mut cut, commits, slow) = (cut.clone(), commits.clone(), slow.clone());
                let mut silence = silencer.subscribe();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        () = cut.wait_for(|&is_cut| is_cut).map(drop) => {}
                        _ = silence.changed() => drop(io::copy(&mut client, &mut io::sink()).await),
                        _ = relay(&mut client, port, &commits, &slow) => {}
                    }
                });
            }
        });
        Self { port: own_port, target: port, is_cut, silences, commits_to_cut, is_slow, _task }
    }

    /// While it is cut, every connection is closed.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }

    /// The present connections stay open and are never answered again, as when a host is lost. New ones work.
    pub fn silence(&self) {
        self.silences.send_replace(());
    }

    /// The next commits reach the database, but their answers are lost with the connection.
    pub fn cut_commits(&self, count: usize) {
        self.commits_to_cut.store(count, Relaxed);
    }

    /// While it is slow, answers to the caches' loads are held up, so that writes, polls and later loads overtake them.
    pub fn set_slow(&self, is_slow: bool) {
        self.is_slow.store(is_slow, Relaxed);
    }

    pub fn commits_to_cut(&self) -> usize {
        self.commits_to_cut.load(Relaxed)
    }
}

async fn relay(
    client: &mut TcpStream,
    port: u16,
    commits_to_cut: &AtomicUsize,
    is_slow: &AtomicBool,
) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let writes_or_polls = AtomicBool::new(false);
    let requests = async {
        let mut buffer = vec![0; 16 << 10];
        loop {
            let length = from_client.read(&mut buffer).await?;
            to_server.write_all(&buffer[..length]).await?;
            let says = |words: &[u8]| buffer[..length].windows(words.len()).any(|part| part == words);
            writes_or_polls.fetch_or(says(b"FOR UPDATE") || says(b"THEN changes END"), Relaxed);
            let is_commit = length < 32 && says(b"COMMIT");
            if length == 0
                || is_commit && commits_to_cut.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
            {
                return Ok(());
            }
        }
    };
    let answers = async {
        let mut buffer = vec![0; 16 << 10];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            if is_slow.load(Relaxed) && !writes_or_polls.load(Relaxed) && rand::random_ratio(1, 4) {
                tokio::time::sleep(std::time::Duration::from_millis(150)).await;
            }
            to_client.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    tokio::select! {
        sent = requests => sent,
        answered = answers => answered,
    }
}
