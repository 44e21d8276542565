//! The mouse and the keyboard. Pages take these events for a person's.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType as KeyEvent, DispatchMouseEventParams,
    DispatchMouseEventType as MouseEvent, InsertTextParams, MouseButton,
};
use chromiumoxide::keys::get_key_definition;

use crate::cdp::Cdp;
use crate::{Failure, Result, SCREEN};

const ALT: i64 = 1;
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;

pub(crate) enum Mouse {
    Move { held: bool },
    Down,
    Up,
    Wheel(f64),
}

pub(crate) async fn click(cdp: &Cdp, point: (f64, f64)) -> Result<()> {
    for deed in [Mouse::Move { held: false }, Mouse::Down, Mouse::Up] {
        mouse(cdp, deed, point).await?;
    }
    Ok(())
}

pub(crate) async fn mouse(cdp: &Cdp, deed: Mouse, (x, y): (f64, f64)) -> Result<()> {
    let (width, height) = SCREEN;
    if !(0.0..=width.into()).contains(&x) || !(0.0..=height.into()).contains(&y) {
        return Err(Failure::Invalid(format!("({x}, {y}) is off the screen, which is {width} by {height}")));
    }
    let mut event = DispatchMouseEventParams::new(MouseEvent::MouseMoved, x, y);
    match deed {
        Mouse::Move { held } => event.button = held.then_some(MouseButton::Left),
        Mouse::Wheel(down) => {
            (event.r#type, event.delta_x, event.delta_y) = (MouseEvent::MouseWheel, Some(0.0), Some(down));
        }
        Mouse::Down | Mouse::Up => {
            let down = matches!(deed, Mouse::Down);
            event.r#type = if down { MouseEvent::MousePressed } else { MouseEvent::MouseReleased };
            (event.button, event.click_count) = (Some(MouseButton::Left), Some(1));
        }
    }
    cdp.call(event).await.map(drop)
}

/// A key with its modifiers.
pub(crate) struct Chord<'a> {
    key: &'a str,
    modifiers: i64,
}

impl<'a> Chord<'a> {
    pub fn parse(mut key: &'a str) -> Result<Self> {
        let unknown =
            || Failure::Invalid("no such key; try Enter, Tab, Escape, ArrowDown or Control+a".into());
        let mut modifiers = 0;
        while let Some((modifier, rest)) = key.split_once('+').filter(|(modifier, _)| !modifier.is_empty()) {
            modifiers |= match modifier {
                "Alt" => ALT,
                "Control" | "Ctrl" => CONTROL,
                "Meta" => META,
                "Shift" => SHIFT,
                _ => return Err(unknown()),
            };
            key = rest;
        }
        let key = if key == "Space" { " " } else { key };
        if key.chars().count() != 1 && get_key_definition(key).is_none() {
            return Err(unknown());
        }
        let clipboard = match key.to_lowercase().as_str() {
            "c" | "v" | "x" => modifiers & (CONTROL | META) != 0,
            "insert" | "delete" => modifiers != 0,
            _ => false,
        };
        if clipboard {
            // Every screen shares it, and it would carry a secret from its field to any other site.
            return Err(Failure::Refused("the clipboard is off; type the text instead".into()));
        }
        Ok(Self { key, modifiers })
    }

    /// The character that this writes.
    pub fn text(&self) -> Option<&'a str> {
        (self.key.chars().count() == 1 && self.modifiers & !SHIFT == 0).then_some(self.key)
    }

    /// Whether, in a field, this is part of filling it in.
    pub fn edits(&self) -> bool {
        self.key.chars().count() == 1
            || ["Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End"].contains(&self.key)
    }

    pub async fn press(&self, cdp: &Cdp) -> Result<()> {
        let Some(definition) = get_key_definition(self.key) else { return paste(cdp, self.key).await };
        for kind in [KeyEvent::KeyDown, KeyEvent::KeyUp] {
            let text = if kind == KeyEvent::KeyDown {
                self.text().or((self.key == "Enter").then_some("\r"))
            } else {
                None
            };
            let event = DispatchKeyEventParams {
                text: text.map(String::from),
                key: Some(definition.key.into()),
                code: Some(definition.code.into()),
                windows_virtual_key_code: Some(definition.key_code),
                modifiers: Some(self.modifiers),
                ..DispatchKeyEventParams::new(kind)
            };
            cdp.call(event).await?;
        }
        Ok(())
    }
}

pub(crate) async fn paste(cdp: &Cdp, text: &str) -> Result<()> {
    cdp.call(InsertTextParams::new(text)).await.map(drop)
}
