//! HTTP/2 by hand, for an order of frames that a client library gives only by chance.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const CANCEL: u32 = 8;

pub struct Frames {
    socket: TcpStream,
    unsent: Vec<u8>,
    opened: u32,
}

impl Frames {
    pub async fn connect(port: u16) -> Self {
        let socket = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        let mut frames = Self { socket, unsent: b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".into(), opened: 0 };
        frames.push(SETTINGS, 0, 0, &[]);
        frames
    }

    /// The `headers` start with the path. Returns the new stream.
    pub fn open(&mut self, headers: &[(&str, &str)]) -> u32 {
        let stream = 2 * self.opened + 1;
        self.opened += 1;
        let (first, last) = ([(":method", "POST"), (":scheme", "http")], [("content-type", "application/grpc")]);
        let literal = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
        let field = |&(name, value): &(&str, &str)| [vec![0], literal(name), literal(value)].concat();
        let block: Vec<_> = first.iter().chain(headers).chain(&last).flat_map(field).collect();
        self.push(HEADERS, END_HEADERS, stream, &block);
        stream
    }

    /// A frame for each byte.
    pub fn send_in_pieces(&mut self, stream: u32, body: &[u8]) {
        body.chunks(1).for_each(|byte| self.push(DATA, 0, stream, byte));
        self.push(DATA, END_STREAM, stream, &[]);
    }

    pub fn cancel(&mut self, stream: u32) {
        self.push(RST_STREAM, 0, stream, &CANCEL.to_be_bytes());
    }

    /// Sends what is waiting, and reads until `count` calls have ended. The server must keep the connection.
    pub async fn await_answers(&mut self, mut count: usize) {
        self.socket.write_all(&std::mem::take(&mut self.unsent)).await.unwrap();
        while count > 0 {
            let mut head = [0; 9];
            timeout(Duration::from_secs(30), self.socket.read_exact(&mut head)).await.unwrap().unwrap();
            let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
            self.socket.read_exact(&mut payload).await.unwrap();
            assert_ne!(head[3], GOAWAY, "{}", payload.escape_ascii());
            count -= usize::from(head[3] == HEADERS && head[4] & END_STREAM != 0);
        }
    }

    fn push(&mut self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        let length = (payload.len() as u32).to_be_bytes();
        self.unsent.extend([&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat());
    }
}
