//! Edits a `.env` file, and leaves its other lines as they were.

use crate::setup::text::TextFile;

/// Whether `name` is set to something other than `value`.
pub fn holds_another(file: &TextFile, name: &str, value: &str) -> bool {
    let mut held = file.text.split(['\r', '\n']).filter_map(|line| assigned(line, name));
    held.any(|held| !["", value].contains(&held.trim_matches(['"', '\''])) && held != quoted(value))
}

pub fn set(file: &mut TextFile, name: &str, value: &str) {
    let assignment = format!("{name}={}", quoted(value));
    let mut is_set = false;
    let lines = file.text.split_inclusive(['\r', '\n']).map(|line| {
        if assigned(line, name).is_none() {
            return line.to_owned();
        }
        is_set = true;
        let export = if line.trim_start().starts_with("export ") { "export " } else { "" };
        [export, &assignment, line.trim_start_matches(|c| c != '\r' && c != '\n')].concat()
    });
    file.text = lines.collect();
    if !is_set {
        file.push_line(&assignment);
    }
}

/// What `line` gives to `name`, as written.
fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let line = line.trim();
    let (left, right) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    (left.trim() == name).then_some(right.trim())
}

/// Single quotes where they will do, since a shell or Compose expands nothing inside them either.
fn quoted(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/+=".contains(c)) {
        value.to_owned()
    } else if value.contains('\'') {
        format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        format!("'{value}'")
    }
}

#[cfg(test)]
mod tests {
    use baton_config::{Environment, Source, load};

    use super::*;

    fn file(text: &str) -> TextFile {
        let mut file = TextFile::read(tempfile::tempdir().unwrap().path().join(".env")).unwrap();
        file.text = text.to_owned();
        file
    }

    #[test]
    fn the_loader_reads_back_any_password() {
        let bot = "name: a\ninstructions: b\nconnections: [{ platform: discord, token: '${A}' }]";
        for password in ["plain-1", "a #b", "${HOME}$1", "it's", "\"a\\\"'\\", "“curly”", "語 🎻", "a\\"]
        {
            let mut file = file("");
            set(&mut file, "A", password);
            assert!(!holds_another(&file, "A", password) && holds_another(&file, "A", "other"));
            let source = Source::from_files([("a.yaml", bot), (".env", &file.text)]);
            let fleet = load(&source, &Environment::default().allowing_embedded()).unwrap().fleet;
            assert_eq!(fleet.secrets()[0].expose(), password);
        }
    }

    #[test]
    fn only_the_variables_own_lines_change() {
        let mut file = file("# A=0\r\nexport A = 1\r\nAB=2\r\nA=3");
        set(&mut file, "A", "new");
        set(&mut file, "B", "4");
        assert_eq!(file.text, "# A=0\r\nexport A=new\r\nAB=2\r\nA=new\r\nB=4\r\n");
    }
}
