//! X's symbols for characters and for the names of keys.

use x11rb::protocol::xproto::Keysym;

pub(super) const SHIFT: Keysym = 0xffe1;
const ENTER: Keysym = 0xff0d;
const TAB: Keysym = 0xff09;
const F1: Keysym = 0xffbe;
/// Beyond Latin-1, a character's symbol is its code point with this bit.
const UNICODE: Keysym = 0x0100_0000;

/// `None` for a control character that no key gives.
pub(super) fn of_character(character: char) -> Option<Keysym> {
    match character {
        '\n' => Some(ENTER),
        '\t' => Some(TAB),
        _ if character.is_control() => None,
        '\0'..='\u{ff}' => Some(character.into()),
        _ => Some(UNICODE | Keysym::from(character)),
    }
}

/// The keys of `Enter`, `a` or `Ctrl+Shift+S`.
pub(super) fn chord(written: &str) -> Option<Vec<Keysym>> {
    let last_plus = written.get(..written.len().saturating_sub(1)).and_then(|start| start.rfind('+'));
    let Some((held, last)) = last_plus.and_then(|at| written.get(..at).zip(written.get(at + 1..))) else {
        return key(written).map(|key| vec![key]);
    };
    // The S of Ctrl+S names a key, and asks for no Shift.
    held.split('+').map(|name| named(name.trim())).chain([key(&last.trim().to_lowercase())]).collect()
}

fn key(name: &str) -> Option<Keysym> {
    name.parse::<char>().ok().map_or_else(|| named(name.trim()), of_character)
}

fn named(name: &str) -> Option<Keysym> {
    Some(match name.to_lowercase().trim_start_matches("arrow") {
        "shift" => SHIFT,
        "ctrl" | "control" => 0xffe3,
        "alt" => 0xffe9,
        "meta" | "super" => 0xffeb,
        "enter" | "return" => ENTER,
        "tab" => TAB,
        "space" => 0x20,
        "backspace" => 0xff08,
        "escape" | "esc" => 0xff1b,
        "delete" | "del" => 0xffff,
        "insert" => 0xff63,
        "home" => 0xff50,
        "left" => 0xff51,
        "up" => 0xff52,
        "right" => 0xff53,
        "down" => 0xff54,
        "pageup" => 0xff55,
        "pagedown" => 0xff56,
        "end" => 0xff57,
        other => {
            F1 + other.strip_prefix('f')?.parse::<Keysym>().ok().filter(|number| (1..=12).contains(number))?
                - 1
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_as_people_and_browsers_name_them() {
        for (written, keys) in [
            ("Ctrl+S", &[0xffe3, 0x73][..]),
            ("Control+Shift+ArrowLeft", &[0xffe3, SHIFT, 0xff51]),
            ("ctrl++", &[0xffe3, 0x2b]),
            ("+", &[0x2b]),
            ("S", &[0x53]),
            (" ", &[0x20]),
            ("F2", &[F1 + 1]),
            ("語", &[0x0100_8a9e]),
        ] {
            assert_eq!(chord(written).as_deref(), Some(keys), "{written}");
        }
        assert_eq!(["", "Hyper+x", "F13", "Entr"].map(chord), [None, None, None, None]);
    }
}
