use std::sync::atomic::{AtomicU64, Ordering};

use baton_protocol::File;
use reqwest::Method;
use serde_json::{Value, json};

/// A new account on the real server, driven by plain calls. Any refusal panics.
pub struct User {
    pub id: String,
    pub password: String,
    token: String,
    server: String,
    http: reqwest::Client,
}

impl User {
    /// `name` is the display name. The id gets a random ending, as tests share the server.
    pub async fn register(name: &str) -> Self {
        let mut user = Self {
            id: String::new(),
            password: format!("password-{:x}", rand::random::<u64>()),
            token: String::new(),
            server: super::server_url(),
            http: super::loopback_client(),
        };
        let username = format!("{}{:x}", name.to_lowercase(), rand::random::<u32>());
        let form =
            json!({ "username": username, "password": user.password, "auth": { "type": "m.login.dummy" } });
        let answer = user.post("register", form).await;
        (user.id, user.token) = (text(&answer["user_id"]), text(&answer["access_token"]));
        user.put(&format!("profile/{}/displayname", user.id), json!({ "displayname": name })).await;
        user
    }

    /// `path` follows `/_matrix/client/v3/`, here and below.
    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, Some(body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.call(Method::PUT, path, Some(body)).await
    }

    pub async fn create_room(&self, options: Value) -> String {
        text(&self.post("createRoom", options).await["room_id"])
    }

    pub async fn invite(&self, room: &str, user: &str) {
        self.post(&format!("rooms/{room}/invite"), json!({ "user_id": user })).await;
    }

    pub async fn join(&self, room: &str) {
        self.post(&format!("rooms/{room}/join"), json!({})).await;
    }

    /// Gives the event's id.
    pub async fn send(&self, room: &str, kind: &str, content: Value) -> String {
        text(&self.put(&format!("rooms/{room}/send/{kind}/{}", transaction()), content).await["event_id"])
    }

    pub async fn redact(&self, room: &str, event: &str) {
        self.put(&format!("rooms/{room}/redact/{event}/{}", transaction()), json!({})).await;
    }

    /// A request's `auth`, for those that want the password again.
    pub fn auth(&self) -> Value {
        json!({
            "type": "m.login.password",
            "identifier": { "type": "m.id.user", "user": self.id },
            "password": self.password,
        })
    }

    /// Gives the file's `mxc://` URI.
    pub(super) async fn upload(&self, file: &File) -> String {
        let request = self.http.post(format!("{}/_matrix/media/v3/upload", self.server));
        let request = request.header("content-type", &file.media_type).body(file.bytes.clone());
        text(&parse(&self.succeed(request).await)["content_uri"])
    }

    pub(super) async fn download(&self, uri: &str) -> bytes::Bytes {
        let path = uri.strip_prefix("mxc://").expect("a file has an mxc:// URI");
        self.succeed(self.http.get(format!("{}/_matrix/client/v1/media/download/{path}", self.server))).await
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Value {
        let mut request = self.http.request(method, format!("{}/_matrix/client/v3/{path}", self.server));
        if let Some(body) = body {
            request = request.json(&body);
        }
        parse(&self.succeed(request).await)
    }

    async fn succeed(&self, request: reqwest::RequestBuilder) -> bytes::Bytes {
        let request = if self.token.is_empty() { request } else { request.bearer_auth(&self.token) };
        let response = request.send().await.expect("Synapse answers");
        let (status, path) = (response.status(), response.url().path().to_owned());
        let body = response.bytes().await.expect("Synapse answers in full");
        assert!(status.is_success(), "{path} gave {status}: {}", String::from_utf8_lossy(&body));
        body
    }
}

fn transaction() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn parse(body: &[u8]) -> Value {
    serde_json::from_slice(body).expect("Synapse answers in JSON")
}

#[track_caller]
pub(super) fn text(value: &Value) -> String {
    value.as_str().expect("the field is text").to_owned()
}
