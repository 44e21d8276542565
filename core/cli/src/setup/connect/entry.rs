//! What is to change in a bot's connection to one platform.

use baton_protocol::Secret;

#[derive(Clone, Default)]
pub struct Entry {
    /// In the order in which new keys are written. A key that is not here stays as it is.
    pub keys: Vec<(&'static str, Setting)>,
}

#[derive(Clone)]
pub enum Setting {
    Open(String),
    /// Goes into `.env`, under the bot's name and this suffix.
    Secret {
        suffix: &'static str,
        value: Secret,
    },
    Removed,
}

impl Entry {
    /// With `url`, if one was given.
    pub fn at(url: Option<&str>) -> Self {
        url.into_iter().fold(Self::default(), |entry, url| entry.open("url", url.trim()))
    }

    pub fn open(self, key: &'static str, value: &str) -> Self {
        self.with(key, Setting::Open(value.to_owned()))
    }

    pub fn secret(self, key: &'static str, suffix: &'static str, value: &str) -> Self {
        self.with(key, Setting::Secret { suffix, value: Secret::new(value) })
    }

    pub fn without(self, key: &'static str) -> Self {
        self.with(key, Setting::Removed)
    }

    /// Masks the secrets that it holds.
    pub fn scrub(&self, text: &str) -> String {
        self.keys.iter().fold(text.to_owned(), |text, (_, setting)| match setting {
            Setting::Secret { value, .. } => value.scrub(&text),
            _ => text,
        })
    }

    fn with(mut self, key: &'static str, setting: Setting) -> Self {
        match self.keys.iter_mut().find(|(name, _)| *name == key) {
            Some((_, earlier)) => *earlier = setting,
            None => self.keys.push((key, setting)),
        }
        self
    }
}
