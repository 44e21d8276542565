//! The faults that can be found before there is an event.

use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, SourceInfo};
use cel::{IdedExpr, ParseErrors};

use super::{line_and_column, position};
use crate::problem::{excerpt, nearest};

pub(super) const MAX_DEPTH: u16 = 32;
const MAX_SEPARATOR_BYTES: usize = 16;

const TYPES: &[&str] =
    &["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
/// None of these can return much more than it is given, which the meter relies on.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint",
    "charAt", "contains", "endsWith", "indexOf", "join", "lastIndexOf", "lowerAscii", "matches", "size", "split",
    "startsWith", "substring", "trim", "upperAscii",
    "hasValue", "or", "orValue", "value",
    "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getFullYear", "getHours", "getMilliseconds",
    "getMinutes", "getMonth", "getSeconds",
];
const MACROS: &[&str] = &["all", "exists", "exists_one", "filter", "has", "map"];

pub(super) fn syntax_fault(errors: &ParseErrors) -> String {
    if errors.errors.iter().any(|error| format!("{} {:?}", error.msg, error.source).contains("ecursion")) {
        return too_deep();
    }
    let Some(error) = errors.errors.iter().find(|error| error.pos.0 > 0) else {
        return "this is not a CEL expression".to_owned();
    };
    // The parser goes on to list every token that it would have taken.
    let message = error.msg.split(" expecting {").next().unwrap_or_default();
    let message = message
        .trim_start_matches("Syntax error: ")
        .replace("at '<EOF>'", "'<EOF>'")
        .replace("'<EOF>'", "at the end");
    format!("at {}: {message}", line_and_column(error.pos.0.unsigned_abs(), error.pos.1.unsigned_abs()))
}

fn too_deep() -> String {
    format!("the expression is nested more than {MAX_DEPTH} levels deep")
}

pub(super) fn check(expression: &mut IdedExpr, offsets: &SourceInfo, given: &[&str]) -> Result<(), String> {
    Scope { offsets, given, variables: given.iter().map(ToString::to_string).collect() }.check(expression, 0)
}

struct Scope<'a> {
    offsets: &'a SourceInfo,
    given: &'a [&'a str],
    variables: Vec<String>,
}

impl Scope<'_> {
    fn check(&mut self, node: &mut IdedExpr, depth: u16) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if let Some(fault) = self.fault(&node.expr) {
            let start = self.offsets.offset_for(node.id).map_or(0, |(start, _)| start as usize);
            let source = &self.offsets.source;
            let before = source.get(..source.floor_char_boundary(start)).unwrap_or_default();
            return Err(format!("at {}: {fault}", position(before)));
        }
        let outer = self.variables.len();
        if let Expr::Comprehension(each) = &node.expr {
            self.variables.push(each.iter_var.clone());
        }
        children(&mut node.expr).into_iter().try_for_each(|child| self.check(child, depth + 1))?;
        self.variables.truncate(outer);
        Ok(())
    }

    fn fault(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Ident(name) if !is_internal(name) && !is_type(name) && !self.variables.contains(name) => {
                Some(format!(
                    "`{}` is unknown; start from `{}`, and quote text",
                    excerpt(name),
                    self.given.join("` or `")
                ))
            }
            Expr::Call(call) if !is_internal(&call.func_name) => call_fault(call),
            Expr::Comprehension(each) if !is_internal(&each.accu_var) => {
                Some("optMap and optFlatMap are not available".to_owned())
            }
            Expr::Struct(_) | Expr::Unspecified => Some("messages cannot be built here".to_owned()),
            _ => None,
        }
    }
}

fn call_fault(call: &CallExpr) -> Option<String> {
    let name = call.func_name.as_str();
    if MACROS.contains(&name) {
        return Some(format!(
            "`{name}` is called wrongly; write it like has(event.a) or event.a.all(x, x > 0)"
        ));
    }
    if !FUNCTIONS.contains(&name) {
        let hint =
            nearest(name, &[FUNCTIONS, MACROS].concat()).map(|near| format!("; did you mean `{near}`?"));
        return Some(format!("there is no function `{}`{}", excerpt(name), hint.unwrap_or_default()));
    }
    let is_short = |argument: &IdedExpr| matches!(&argument.expr, Expr::Literal(LiteralValue::String(text)) if text.inner().len() <= MAX_SEPARATOR_BYTES);
    (name == "join" && !call.args.iter().all(is_short))
        .then(|| format!("`join` takes a separator in quotes, of up to {MAX_SEPARATOR_BYTES} bytes"))
}

/// Operators and the accumulators of macros have names that nobody can type.
pub(super) fn is_internal(name: &str) -> bool {
    !name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'))
}

fn is_type(name: &str) -> bool {
    TYPES.contains(&name)
}

/// In the order in which they are written.
pub(super) fn children(expr: &mut Expr) -> Vec<&mut IdedExpr> {
    match expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => {
            vec![
                &mut each.iter_range,
                &mut each.accu_init,
                &mut each.loop_cond,
                &mut each.loop_step,
                &mut each.result,
            ]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => map
            .entries
            .iter_mut()
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}
