//! The floor: the least that any durable bot must do for a turn. It commits the question, calls the
//! model, commits the answer and replies. It keeps no history and reads neither of the two.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use rusqlite::Connection;

use crate::Bench;
use crate::http::{self, Client, JSON, Message, Response};
use crate::model::Model;
use crate::server::Program;
use crate::talk::Session;

pub fn program(bench: &Bench, model: &Model) -> Result<Program> {
    let mut program = Program::new(bench, "floor", std::env::current_exe()?)?;
    program.command.args(["relay", &program.port.to_string(), &model.port.to_string()]);
    program.session = Session::None;
    Ok(program)
}

pub fn serve(port: u16, model_port: u16) -> Result<()> {
    let store = Connection::open("relay.db")?;
    let mode: String = store.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    ensure!(mode == "wal", "this disk cannot hold a write-ahead log");
    store.execute_batch(
        "PRAGMA synchronous = FULL;
         CREATE TABLE messages (id INTEGER PRIMARY KEY, body TEXT NOT NULL);",
    )?;
    let store = Arc::new(Mutex::new(store));
    http::serve(&TcpListener::bind((Ipv4Addr::LOCALHOST, port))?, || {
        let mut relay = Relay { store: store.clone(), model_port, model: None };
        move |request: &Message| {
            if request.start.starts_with("GET") {
                return Response::ok(JSON, String::new());
            }
            match relay.turn(&request.body) {
                Ok(answer) => Response::ok(JSON, answer),
                Err(error) => Response::error(500, format!("{error:#}")),
            }
        }
    });
    Ok(())
}

struct Relay {
    store: Arc<Mutex<Connection>>,
    model_port: u16,
    model: Option<Client>,
}

impl Relay {
    fn turn(&mut self, question: &str) -> Result<String> {
        self.commit(question)?;
        let model = self.model.take().map_or_else(|| Client::connect(self.model_port), Ok)?;
        let answer = self.model.insert(model).post("/v1/chat/completions", "", question)?;
        self.commit(&answer)?;
        Ok(answer)
    }

    fn commit(&self, body: &str) -> Result<()> {
        let store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        store.prepare_cached("INSERT INTO messages (body) VALUES (?1)")?.execute([body])?;
        Ok(())
    }
}
