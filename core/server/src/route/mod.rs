//! A route is declared once. The router, the check of its scope and its place in `/openapi.json`
//! all come from that, and from its handler's signature.
//!
//! aide takes schemars 1 only in an alpha, and utoipa needs a second derive on every type and an attribute that
//! repeats each route.

mod input;
mod operation;
mod output;

use std::collections::BTreeMap;

use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{self, MethodRouter};
use axum::{Router, middleware};
use schemars::JsonSchema;

pub(crate) use self::input::{Body, Path, Query};
use self::operation::Signature;
pub(crate) use self::operation::{Operation, Schemas};
pub(crate) use self::output::{Accepted, Created};
pub(crate) use crate::auth::{Access, Caller};
pub(crate) use crate::refusal::{Refusal, Result};
use crate::{App, auth, refusal};
pub(crate) use axum::Json;
pub(crate) use baton_service::api::Scope;

type Description = Box<dyn Fn(&mut Operation<'_>)>;

pub(crate) struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    pub summary: &'static str,
    pub listed: bool,
    descriptions: Vec<Description>,
    service: MethodRouter<App>,
}

macro_rules! constructors {
    ($($name:ident: $method:ident,)+) => {$(
        pub fn $name<H, T>(path: &'static str, access: impl Into<Access>, summary: &'static str, handler: H) -> Self
        where
            H: Handler<T, App> + Signature<T>,
            T: 'static,
        {
            Self {
                method: Method::$method,
                path,
                access: access.into(),
                summary,
                listed: true,
                descriptions: vec![Box::new(H::describe)],
                service: routing::$name(handler),
            }
        }
    )+};
}

impl Route {
    constructors! {
        get: GET,
        post: POST,
        put: PUT,
        patch: PATCH,
        delete: DELETE,
        // It takes every method, and is listed under POST. Its handler checks credentials itself.
        any: POST,
    }

    /// Leaves a page, an asset or another protocol out of `/openapi.json`.
    pub fn unlisted(self) -> Self {
        Self { listed: false, ..self }
    }

    /// For a handler that reads the body itself.
    pub fn takes<T: JsonSchema>(self) -> Self {
        self.described(|operation| operation.takes_body::<T>())
    }

    /// For a handler that returns a bare `Response`: it may answer with this JSON.
    pub fn answers<T: JsonSchema>(self, status: StatusCode) -> Self {
        self.described(move |operation| operation.answers::<T>(status, "application/json"))
    }

    /// The same for server-sent events, each of which is a `T`.
    pub fn streams<T: JsonSchema>(self) -> Self {
        self.described(|operation| operation.answers::<T>(StatusCode::OK, "text/event-stream"))
    }

    /// The same for a body that is not JSON.
    pub fn serves(self, media_type: &'static str) -> Self {
        self.described(move |operation| operation.serves(StatusCode::OK, Some(media_type)))
    }

    pub fn describe(&self, operation: &mut Operation<'_>) {
        self.descriptions.iter().for_each(|describe| describe(operation));
    }

    fn described(mut self, describe: impl Fn(&mut Operation<'_>) + 'static) -> Self {
        self.descriptions.push(Box::new(describe));
        self
    }
}

/// A stranger is told neither which guarded routes exist nor which methods they take.
pub(crate) fn router(routes: Vec<Route>, app: &App) -> Router {
    let guard = |access| middleware::from_fn_with_state((app.clone(), access), auth::guard);
    let mut paths: BTreeMap<&str, Vec<Route>> = BTreeMap::new();
    for route in routes {
        paths.entry(route.path).or_default().push(route);
    }
    let mut router = Router::new().fallback(refusal::no_route.layer(guard(Access::Anyone)));
    for (path, routes) in paths {
        let is_guarded = routes.iter().all(|route| route.access.needs_caller());
        let services = routes.into_iter().map(|route| {
            if route.access.needs_caller() {
                route.service.route_layer(guard(route.access))
            } else {
                route.service
            }
        });
        let service = services.fold(MethodRouter::new(), MethodRouter::merge);
        router = router.route(
            path,
            if is_guarded {
                service.fallback(refusal::wrong_method.layer(guard(Access::Anyone)))
            } else {
                service
            },
        );
    }
    router.method_not_allowed_fallback(refusal::wrong_method).with_state(app.clone())
}
