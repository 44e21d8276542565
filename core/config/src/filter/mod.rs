//! CEL expressions over an event and its headers.
//!
//! Models write these too. So an expression is bounded in length, depth and work, and the `cel`
//! crate only ever runs on a stack of its own.

mod condition;
mod json;
mod meter;
mod vet;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, IdedExpr};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use condition::{CallFacts, Condition};

const MAX_LENGTH: usize = 2000;
/// `cel` recurses, with large frames when it is unoptimised. Untouched pages cost nothing.
const STACK_BYTES: usize = 32 << 20;
/// An error may quote a whole event.
const MAX_ERROR_LENGTH: usize = 200;

static LANGUAGE: LazyLock<Result<Arc<Env>, String>> = LazyLock::new(|| {
    let mut language = Env::stdlib();
    cel::extensions::strings(&mut language).map_err(|error| error.to_string())?;
    meter::declare(&mut language)?;
    Ok(Arc::new(language))
});

/// A compiled expression. It is stored as its source, and compared by it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Filter {
    source: Arc<str>,
    expression: Arc<IdedExpr>,
}

impl Filter {
    /// Fails with the fault and its position. An unknown variable or function is a fault.
    pub fn parse(source: &str) -> Result<Self, String> {
        Self::over(&["event", "headers"], source)
    }

    fn over(variables: &'static [&'static str], source: &str) -> Result<Self, String> {
        let source = source.trim();
        if source.is_empty() {
            return Err("the expression is empty".to_owned());
        }
        if source.chars().count() > MAX_LENGTH {
            return Err(format!("the expression is longer than {MAX_LENGTH} characters"));
        }
        let expression = isolated(|language| {
            let parser = language.parser().max_recursion_depth(vet::MAX_DEPTH).error_recovery_limit(3);
            let (mut expression, offsets) =
                parser.parse_with_source_info(source).map_err(|errors| vet::syntax_fault(&errors))?;
            vet::check(&mut expression, &offsets, variables)?;
            meter::attach(&mut expression);
            Ok(expression)
        })?;
        Ok(Self { source: source.into(), expression: Arc::new(expression) })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// `headers` has lower-case names. A missing key, or a result that is no boolean, is an error.
    pub fn matches(&self, event: &Value, headers: &Value) -> Result<bool, String> {
        truth(self.value(event, headers)?)
    }

    /// Keys come sorted, so that equal values print alike.
    pub fn value(&self, event: &Value, headers: &Value) -> Result<Value, String> {
        self.evaluate(&[("event", event), ("headers", headers)])
    }

    /// Whether it is true without a look at the event, as `true || event.draft` is.
    pub fn matches_everything(&self) -> bool {
        self.evaluate(&[]) == Ok(Value::Bool(true))
    }

    fn evaluate(&self, variables: &[(&str, &Value)]) -> Result<Value, String> {
        isolated(|language| {
            let mut context = Context::with_env(language);
            for (name, value) in variables {
                context.add_variable_from_value(*name, json::to_cel(value, 0)?);
            }
            let result = meter::run(|| context.resolve(&self.expression))?;
            json::from_cel(&result.map_err(describe)?)
        })
    }
}

fn truth(value: Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| format!("the expression gives {}, not true or false", json::kind(&value)))
}

fn describe(error: ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(key) => format!("no such key: `{key}`; test for it first with has(…)"),
        other => other.to_string(),
    }
}

/// Runs `work` on a fresh stack, so that the caller's does not matter, and turns a panic into an error.
fn isolated<T>(work: impl FnOnce(Arc<Env>) -> Result<T, String>) -> Result<T, String> {
    // Nothing that `work` changes outlives it.
    let result = catch_unwind(AssertUnwindSafe(|| stacker::grow(STACK_BYTES, || work(LANGUAGE.clone()?))));
    let result = result.unwrap_or_else(|_| Err("the CEL library failed on this expression".to_owned()));
    result.map_err(|error| shorten(&error.replace(char::is_control, " "), MAX_ERROR_LENGTH))
}

pub(crate) fn shorten(text: &str, length: usize) -> String {
    text.chars().take(length).chain(text.chars().nth(length).map(|_| '…')).collect()
}

/// Where the text that follows `before` starts.
pub(crate) fn position(before: &str) -> String {
    let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
    line_and_column(before.matches('\n').count() + 1, column)
}

fn line_and_column(line: usize, column: usize) -> String {
    if line > 1 { format!("line {line}, column {column}") } else { format!("column {column}") }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Filter").field(&self.source).finish()
    }
}

impl TryFrom<String> for Filter {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Self::parse(&source)
    }
}

impl From<Filter> for String {
    fn from(filter: Filter) -> Self {
        filter.source().to_owned()
    }
}
