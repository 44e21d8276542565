//! Stands between one account and a server, to cut its lines and to spoil its sends.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::stage::Fault;

pub struct Relay {
    pub port: u16,
    pub faults: Arc<Mutex<VecDeque<Fault>>>,
    pub cut: watch::Sender<()>,
    _accepting: JoinSet<()>,
}

impl Relay {
    pub async fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let port = listener.local_addr().expect("its address").port();
        let (faults, cut, mut accepting) =
            (Arc::<Mutex<_>>::default(), watch::Sender::new(()), JoinSet::new());
        let shared = (faults.clone(), cut.clone());
        accepting.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (faults, mut cut) = (shared.0.clone(), shared.1.subscribe());
                tokio::spawn(async move {
                    tokio::select! {
                        _ = carry(client, server, &faults) => {}
                        _ = cut.changed() => {}
                    }
                });
            }
        });
        Self { port, faults, cut, _accepting: accepting }
    }
}

async fn carry(mut client: TcpStream, server: u16, faults: &Mutex<VecDeque<Fault>>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", server)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut up, mut down, mut fault) = (vec![0; 1 << 16], vec![0; 1 << 16], None);
    loop {
        tokio::select! {
            read = client.read(&mut up) => match &up[..read?] {
                [] => return Ok(()),
                said if said.starts_with(b"MAIL FROM") => {
                    fault = faults.lock().expect("no panic").pop_front();
                    match fault {
                        Some(Fault::RateLimitNextSend(_)) => client.write_all(b"451 4.7.1 Too many mails\r\n").await?,
                        _ => server.write_all(said).await?,
                    }
                }
                said => server.write_all(said).await?,
            },
            read = server.read(&mut down) => match &down[..read?] {
                [] => return Ok(()),
                said if said.starts_with(b"250 OK id=") && fault == Some(Fault::LoseNextResponse) => return Ok(()),
                said => client.write_all(said).await?,
            },
        }
    }
}
