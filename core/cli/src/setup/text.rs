//! A text file that is written back the way its editor saved it.

use std::fs::{self, File};
use std::io::{ErrorKind, Read as _, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use tempfile::NamedTempFile;

/// The loader's own limit.
const MAX_BYTES: u64 = 1 << 20;
const MARK: char = '\u{feff}';

#[derive(Clone)]
pub struct TextFile {
    pub path: PathBuf,
    /// Without the byte-order mark, but with the file's own line endings.
    pub text: String,
    encoding: Encoding,
    has_mark: bool,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// A file's next content, whole on the disk beside it. Dropping it changes nothing.
pub struct Staged {
    content: NamedTempFile,
    target: PathBuf,
}

impl TextFile {
    pub fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }

    /// A file that does not exist is empty.
    pub fn read(path: PathBuf) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut bytes = Vec::new();
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            metadata => {
                let metadata = metadata.with_context(unreadable)?;
                ensure!(metadata.is_file(), "{} is not a regular file", path.display());
                ensure!(metadata.len() <= MAX_BYTES, "{} is larger than 1 MiB", path.display());
                File::open(&path)
                    .and_then(|mut file| file.read_to_end(&mut bytes))
                    .with_context(unreadable)?;
            }
        }
        let encoding = Encoding::of(&bytes);
        let text = encoding.decode(bytes).ok_or_else(|| anyhow!("{} is not UTF-8 text", path.display()))?;
        let has_mark = text.starts_with(MARK);
        Ok(Self { text: text.strip_prefix(MARK).unwrap_or(&text).to_owned(), path, encoding, has_mark })
    }

    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn push_line(&mut self, line: &str) {
        let newline = line_ending(&self.text);
        let is_open = !self.text.is_empty() && !self.text.ends_with(['\r', '\n']);
        self.text.extend([if is_open { newline } else { "" }, line, newline]);
    }

    /// With the permissions that the file has now.
    pub fn stage(&self) -> Result<Staged> {
        let staged = self.stage_private()?;
        if let Ok(metadata) = staged.target.metadata() {
            ensure!(!metadata.permissions().readonly(), "{} is read-only", self.path.display());
            staged.content.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(staged)
    }

    /// For its owner's eyes alone, as every temporary file is from its first moment.
    pub fn stage_private(&self) -> Result<Staged> {
        let write = || -> std::io::Result<Staged> {
            // A link stays a link: what it points to is replaced.
            let target = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
            let mut content = NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
            content.write_all(&self.bytes())?;
            content.as_file().sync_all()?;
            Ok(Staged { content, target })
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn bytes(&self) -> Vec<u8> {
        let text: String = self.has_mark.then_some(MARK).into_iter().chain(self.text.chars()).collect();
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

impl Staged {
    pub fn commit(self) -> Result<()> {
        let persisted = self.content.persist(&self.target).map_err(|failure| failure.error);
        persisted.map(drop).with_context(|| format!("cannot replace {}", self.target.display()))
    }
}

impl Encoding {
    fn of(bytes: &[u8]) -> Self {
        match bytes {
            [0xff, 0xfe, ..] | [1..=255, 0, ..] => Self::Utf16Le,
            [0xfe, 0xff, ..] | [0, 1..=255, ..] => Self::Utf16Be,
            _ => Self::Utf8,
        }
    }

    fn decode(self, bytes: Vec<u8>) -> Option<String> {
        let unit = match self {
            Self::Utf8 => return String::from_utf8(bytes).ok(),
            Self::Utf16Le => u16::from_le_bytes,
            Self::Utf16Be => u16::from_be_bytes,
        };
        let (pairs, []) = bytes.as_chunks() else { return None };
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
    }
}

/// How the first line of `text` ends.
pub fn line_ending(text: &str) -> &'static str {
    let rest = text.trim_start_matches(|c| c != '\r' && c != '\n');
    ["\r\n", "\r"].into_iter().find(|ending| rest.starts_with(ending)).unwrap_or("\n")
}

/// The files in `dir` that the loader would read as YAML, in order of name.
pub fn yaml_files(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_yaml =
            (name.ends_with(".yaml") || name.ends_with(".yml")) && !name.starts_with(['.', '#', '~']);
        paths.extend(Some(entry.path()).filter(|path| is_yaml && !path.is_dir()));
    }
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_keeps_its_encoding_its_mark_and_its_line_endings() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a");
        let encoders: [fn(&str) -> Vec<u8>; 3] = [
            |text| text.into(),
            |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for (encode, mark) in encoders.iter().flat_map(|encode| [(encode, ""), (encode, "\u{feff}")]) {
            fs::write(&path, encode(&format!("{mark}a: é\r\nb: 🎻"))).unwrap();
            let mut file = TextFile::read(path.clone()).unwrap();
            assert_eq!(file.text, "a: é\r\nb: 🎻");
            file.push_line("c: 1");
            file.stage().unwrap().commit().unwrap();
            assert_eq!(fs::read(&path).unwrap(), encode(&format!("{mark}a: é\r\nb: 🎻\r\nc: 1\r\n")));
        }
    }
}
