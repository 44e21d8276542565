//! A way to PostgreSQL on which an answer takes a set time to come, and which counts the round trips.

use std::io::{Read as _, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context as _, Result};

pub struct Wire {
    pub url: String,
    trips: Arc<AtomicUsize>,
}

impl Wire {
    pub fn to(database: &str, delay: Duration) -> Result<Self> {
        let (mut url, listener) = (url::Url::parse(database)?, TcpListener::bind("127.0.0.1:0")?);
        let (port, trips) =
            (url.port().context("the database's URL has no port")?, Arc::<AtomicUsize>::default());
        url.set_port(Some(listener.local_addr()?.port())).ok();
        let counted = trips.clone();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(join(client, port, delay, &counted)))
        });
        Ok(Self { url: url.into(), trips })
    }

    /// How often a client has begun to ask, having been answered since it last asked.
    pub fn trips(&self) -> usize {
        self.trips.load(Relaxed)
    }
}

fn join(client: TcpStream, port: u16, delay: Duration, trips: &Arc<AtomicUsize>) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (was_answered, trips) = (Arc::new(AtomicBool::new(true)), trips.clone());
    let (from_client, mut to_server, answered) =
        (client.try_clone()?, server.try_clone()?, was_answered.clone());
    thread::spawn(move || {
        each_piece(from_client, |piece| {
            trips.fetch_add(was_answered.swap(false, Relaxed).into(), Relaxed);
            to_server.write_all(piece).is_ok()
        });
        to_server.shutdown(Shutdown::Both)
    });
    let (sent, on_their_way) = mpsc::channel();
    thread::spawn(move || {
        each_piece(server, |piece| sent.send((Instant::now() + delay, piece.to_vec())).is_ok())
    });
    thread::spawn(move || {
        for (due, piece) in on_their_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            answered.store(true, Relaxed);
            (&client).write_all(&piece)?;
        }
        client.shutdown(Shutdown::Both)
    });
    Ok(())
}

fn each_piece(mut stream: TcpStream, mut take: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while stream.read(&mut buffer).is_ok_and(|length| length > 0 && take(&buffer[..length])) {}
}
