//! A client straight on HTTP/2. One core of tonic's cannot send five times what one core of Fanline answers.

use fanline_tests::{Net, Service};
use h2::client::SendRequest;
use prost::{Message, bytes::Bytes};
use tokio::net::TcpStream;
use tonic::{
    Code, Status,
    codegen::http::{HeaderValue, Request, Uri},
};

const WINDOW: u32 = 8 << 20;

#[derive(Clone, Copy)]
pub enum Method {
    GetFeed,
    Like,
    Publish,
    Follow,
}

pub struct Encoded(Method, Bytes);

impl Encoded {
    pub fn new(method: Method, request: &impl Message) -> Self {
        let message = request.encode_to_vec();
        Self(method, [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into())
    }
}

pub struct LightClient {
    graph: SendRequest<Bytes>,
    feed: SendRequest<Bytes>,
}

impl LightClient {
    pub async fn connect(net: &Net) -> Self {
        Self { graph: connect(&net.graphs[0]).await, feed: connect(&net.feeds[0]).await }
    }

    /// Reads the whole reply, and decodes only its status.
    pub async fn call(
        &self,
        Encoded(method, message): Encoded,
        deadline: Option<HeaderValue>,
    ) -> Result<Code, h2::Error> {
        let (connection, uri) = match method {
            Method::GetFeed => (&self.feed, "http://feed/fanline.feed.v1.FeedService/GetFeed"),
            Method::Like => (&self.feed, "http://feed/fanline.feed.v1.FeedService/Like"),
            Method::Publish => (&self.feed, "http://feed/fanline.feed.v1.FeedService/Publish"),
            Method::Follow => (&self.graph, "http://graph/fanline.graph.v1.SocialGraphService/Follow"),
        };
        let mut head = Request::post(Uri::from_static(uri)).body(()).unwrap();
        head.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
        if let Some(deadline) = deadline {
            head.headers_mut().insert("grpc-timeout", deadline);
        }
        let (reply, mut body) = connection.clone().ready().await?.send_request(head, false)?;
        body.send_data(message, true)?;

        let (head, mut body) = reply.await?.into_parts();
        while let Some(data) = body.data().await {
            body.flow_control().release_capacity(data?.len())?;
        }
        let trailers = body.trailers().await?.unwrap_or(head.headers);
        Ok(Code::from_bytes(trailers[Status::GRPC_STATUS].as_bytes()))
    }
}

async fn connect(service: &Service) -> SendRequest<Bytes> {
    let socket = TcpStream::connect(("127.0.0.1", service.port())).await.unwrap();
    socket.set_nodelay(true).unwrap();
    let handshake = h2::client::Builder::new().initial_connection_window_size(WINDOW).handshake(socket);
    let (connection, driver) = handshake.await.unwrap();
    tokio::spawn(driver);
    connection
}
