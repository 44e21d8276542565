//! `{{secret:NAME}}`: where code fills in a stored secret, for a model or in a fleet's files.

const OPEN: &str = "{{";
const CLOSE: &str = "}}";
const MAX_NAME: usize = 64;

/// `written` as the store knows it, since people and models write names in either case.
pub fn secret_name(written: &str) -> Result<String, String> {
    let name = written.trim().to_ascii_lowercase();
    let is_valid = name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if is_valid {
        Ok(name)
    } else {
        Err(format!("must have 1 to {MAX_NAME} of a-z, 0-9, -, _ and ., and start with a letter or digit"))
    }
}

/// The secrets that `text` refers to, each once.
pub fn secret_names(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    fill_secret_names(text, |name| {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
        String::new()
    });
    names
}

/// Replaces each reference. What `value` gives is not searched again, and other braces stay.
pub fn fill_secret_names(text: &str, mut value: impl FnMut(&str) -> String) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(OPEN) {
        let (before, from) = rest.split_at(start);
        filled.push_str(before);
        rest = match reference(from) {
            Some((name, after)) => {
                filled.push_str(&value(&name));
                after
            }
            None => {
                filled.push('{');
                from.get(1..).unwrap_or_default()
            }
        };
    }
    filled + rest
}

/// The name that `text` starts with a reference to, and what follows it.
fn reference(text: &str) -> Option<(String, &str)> {
    let inside = text.strip_prefix(OPEN)?.trim_start().strip_prefix("secret:")?;
    let (name, after) = inside.split_at(inside.find(['{', '}'])?);
    Some((secret_name(name).ok()?, after.strip_prefix(CLOSE)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_references_are_filled() {
        let text = "{{{secret:A}}} {{ secret: b.2 }} {{user}} {{secret:}} {{secret:a} {{secret:a}} 語{{";
        assert_eq!(
            fill_secret_names(text, |name| format!("<{name}>")),
            "{<a>} <b.2> {{user}} {{secret:}} {{secret:a} <a> 語{{"
        );
        assert_eq!(secret_names(text), ["a", "b.2"]);
    }
}
