//! Bounds the work of one evaluation.
//!
//! CEL always ends, but a few nested loops can take years, and `map(s, s + s)` doubles its input
//! each time. So whatever an expression reads or loops over passes through a function that charges
//! for its size.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{Env, ExecutionError, IdedExpr};

use super::vet::{children, is_internal};

const CHARGE: &str = "@charge";
const MAX_BYTES: usize = 32 << 20;
/// About what a value takes in memory, besides its text.
const VALUE_BYTES: usize = 64;
/// For what is slow without being large, such as compiling a pattern on each turn of a loop.
const MAX_TIME: Duration = Duration::from_secs(5);

// `cel` takes plain functions, so the evaluation in progress keeps its account here.
thread_local! {
    static SPENT: Cell<usize> = const { Cell::new(0) };
    static START: Cell<Instant> = Cell::new(Instant::now());
}

pub(super) fn declare(language: &mut Env) -> Result<(), String> {
    language.add_overload(CHARGE, CHARGE, vec![DYN_TYPE], charge).map_err(|error| error.to_string())
}

pub(super) fn attach(node: &mut IdedExpr) {
    let is_read = match &node.expr {
        Expr::Ident(name) => !is_internal(name),
        Expr::Literal(literal) => matches!(literal, LiteralValue::String(_) | LiteralValue::Bytes(_)),
        other => is_path(other),
    };
    attach_within(node);
    if is_read {
        wrap(node);
    }
}

fn attach_within(node: &mut IdedExpr) {
    let (path, each) = (is_path(&node.expr), matches!(node.expr, Expr::Comprehension(_)));
    let mut children = children(&mut node.expr).into_iter();
    // `event.a.b` costs the size of `b`, not of the event. A loop pays for its range, whatever that is.
    if (path || each)
        && let Some(first) = children.next()
    {
        attach_within(first);
        if each {
            wrap(first);
        }
    }
    children.for_each(attach);
}

fn is_path(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => {
            [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&call.func_name.as_str())
        }
        other => matches!(other, Expr::Select(_)),
    }
}

fn wrap(node: &mut IdedExpr) {
    let args = vec![std::mem::take(node)];
    node.expr = Expr::Call(CallExpr { func_name: CHARGE.to_owned(), target: None, args });
}

pub(super) fn run<T>(evaluate: impl FnOnce() -> T) -> Result<T, String> {
    SPENT.set(0);
    START.set(Instant::now());
    let result = evaluate();
    // Asked again, since `||` and `exists` can swallow an error.
    verdict().map(|()| result)
}

fn verdict() -> Result<(), String> {
    if SPENT.get() > MAX_BYTES {
        return Err(
            "the expression takes too much work; use fewer loops, or read less inside them".to_owned()
        );
    }
    Ok(())
}

fn charge<'b, 'v>(mut args: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let value = args.pop().ok_or(ExecutionError::MissingArgumentOrTarget)?;
    if verdict().is_ok() {
        let is_late = START.get().elapsed() > MAX_TIME;
        SPENT.set(if is_late { usize::MAX } else { SPENT.get().saturating_add(size(value.as_ref())) });
    }
    verdict().map(|()| value).map_err(ExecutionError::InternalError)
}

fn size(value: &dyn Val) -> usize {
    let content = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| size(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, item)| size(key.inner()) + size(item.as_ref())).sum()
    } else {
        value.downcast_ref::<CelOptional>().and_then(CelOptional::option).map_or(0, size)
    };
    VALUE_BYTES + content
}
