//! `${NAME}` and `${file:PATH}`. `$${` stands for a literal `${`.

use super::Reader;
use crate::problem::{Place, Problem, excerpt};

const MAX_EXPANDED_BYTES: usize = 64 << 10;

/// What a reference stands for is not expanded again.
pub(super) fn expand(written: &str, place: &Place, reader: &Reader<'_>) -> Result<String, Problem> {
    let mut text = String::new();
    let mut rest = written;
    while let Some((before, after)) = rest.split_once("${")
        && text.len() <= MAX_EXPANDED_BYTES
    {
        if let Some(before) = before.strip_suffix('$') {
            text.extend([before, "${"]);
            rest = after;
        } else {
            let (reference, after) = after.split_once('}').ok_or_else(|| malformed(place))?;
            text.extend([before, look_up(reference, place, reader)?]);
            rest = after;
        }
    }
    text.push_str(rest);
    if text.len() > MAX_EXPANDED_BYTES {
        return Err(place.problem("is longer than 64 KiB", "check what it refers to"));
    }
    Ok(text)
}

fn look_up<'a>(reference: &str, place: &Place, reader: &Reader<'a>) -> Result<&'a str, Problem> {
    if let Some(path) = reference.strip_prefix("file:").map(str::trim) {
        let text = reader.source.named_file(path).map_err(|why| {
            let hint = "give an absolute path, or one from the fleet's folder";
            place.problem(format!("the file {} {why}", excerpt(path)), hint)
        })?;
        return Ok(text.trim_end_matches('\n'));
    }
    let name = reference.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(malformed(place));
    }
    reader.environment.get(name).ok_or_else(|| {
        let message = format!("the variable {} is not set, or is empty", excerpt(name));
        let mut known = reader.environment.variables.keys();
        let hint = match known.find(|known| *known != name && known.eq_ignore_ascii_case(name)) {
            Some(known) => format!("letter case counts; did you mean `{}`?", excerpt(known)),
            None => "set it in the environment, or in a `.env` file in the fleet's folder".to_owned(),
        };
        place.problem(message, hint)
    })
}

fn malformed(place: &Place) -> Problem {
    place.problem(
        "holds a `${` that starts no reference",
        "write ${NAME} or ${file:PATH}, or $${ for a literal ${",
    )
}
