//! A small shop on loopback, behind a login that lasts as long as a session cookie.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use tokio::task::JoinSet;

pub const USER: &str = "buyer";
pub const PASSWORD: &str = "tall Heron&9-lanterns";

/// How the value of each login's cookie begins.
pub const SESSION: &str = "signed-in-as-";
/// Each control's place is fixed, so that a test can point at it as a person would.
pub const FIRST_FIELD: (f64, f64) = (100.0, 120.0);
pub const SECOND_FIELD: (f64, f64) = (100.0, 220.0);
pub const BUTTON: (f64, f64) = (100.0, 320.0);
const STYLE: &str =
    "<style>form > * { position: absolute; left: 50px; width: 200px; height: 40px; top: 100px }
    form > :nth-child(2) { top: 200px } form > button { top: 300px }</style>";

/// Stops when dropped.
pub struct Shop {
    base: String,
    books: Arc<Mutex<Books>>,
    _server: JoinSet<()>,
}

#[derive(Default)]
struct Books {
    sessions: Vec<String>,
    orders: Vec<String>,
}

type Shared = State<Arc<Mutex<Books>>>;
type Fields = Form<HashMap<String, String>>;

impl Shop {
    pub async fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let router = Router::new()
            .route("/", get(home))
            .route("/login", get(login_form).post(login))
            .route("/order", post(order));
        let (base, server) = crate::site::listen(router.with_state(books.clone())).await;
        Self { base, books, _server: server }
    }

    /// `/` is the order form, or leads to `/login`. The form repeats the password, as careless sites do.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// Such as `Large tea`.
    pub fn orders(&self) -> Vec<String> {
        self.books.lock().expect("the books").orders.clone()
    }
}

fn page(heading: &str, body: &str) -> Response {
    Html(format!("<!doctype html><title>Shop</title>{STYLE}<h1>{heading}</h1>{body}")).into_response()
}

fn is_signed_in(books: &Mutex<Books>, headers: &HeaderMap) -> bool {
    let cookies = headers.get(header::COOKIE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let sessions = &books.lock().expect("the books").sessions;
    cookies.split("; ").any(|cookie| sessions.iter().any(|session| session == cookie))
}

async fn login_form() -> Response {
    let form = "<form method=post action=/login><input name=user aria-label=User>\
                <input name=word type=password aria-label=Password><button>Sign in</button></form>";
    page("Who are you?", form)
}

async fn login(State(books): Shared, Form(fields): Fields) -> Response {
    if fields.get("user").is_none_or(|user| user != USER)
        || fields.get("word").is_none_or(|word| word != PASSWORD)
    {
        return page("Wrong user or password", "");
    }
    let session = format!("session={SESSION}{:x}", rand::random::<u128>());
    books.lock().expect("the books").sessions.push(session.clone());
    ([(header::SET_COOKIE, format!("{session}; HttpOnly; SameSite=Lax"))], Redirect::to("/")).into_response()
}

async fn home(State(books): Shared, headers: HeaderMap) -> Response {
    if !is_signed_in(&books, &headers) {
        return Redirect::to("/login").into_response();
    }
    let form = "<form method=post action=/order><input name=item aria-label=Item>\
                <select name=size aria-label=Size><option>Small<option>Large</select><button>Order</button></form>";
    page("Welcome back", &format!("<p>Your password is {}</p>{form}", PASSWORD.replace('&', "&amp;")))
}

async fn order(State(books): Shared, headers: HeaderMap, Form(fields): Fields) -> Response {
    match (is_signed_in(&books, &headers), fields.get("size"), fields.get("item")) {
        (false, ..) => Redirect::to("/login").into_response(),
        (true, Some(size), Some(item)) if !item.is_empty() => {
            books.lock().expect("the books").orders.push(format!("{size} {item}"));
            page("Order placed", "")
        }
        _ => page("Name an item", ""),
    }
}
