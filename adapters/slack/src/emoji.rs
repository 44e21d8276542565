//! Slack knows reactions by name, not by character.

/// The crate's names are GitHub's. These are the common ones that Slack spells otherwise.
const RESPELLED: &[(&str, &str)] = &[
    ("thinking", "thinking_face"),
    ("robot", "robot_face"),
    ("hugs", "hugging_face"),
    ("rofl", "rolling_on_the_floor_laughing"),
    ("roll_eyes", "face_with_rolling_eyes"),
    ("star_struck", "star-struck"),
    ("facepalm", "face_palm"),
    ("green_circle", "large_green_circle"),
    ("yellow_circle", "large_yellow_circle"),
    ("orange_circle", "large_orange_circle"),
    ("stop_sign", "octagonal_sign"),
    ("pause_button", "double_vertical_bar"),
];

pub fn name(emoji: &str) -> Option<&'static str> {
    let emoji = emojis::get(emoji.trim())?;
    let name = emoji.with_skin_tone(emojis::SkinTone::Default).unwrap_or(emoji).shortcode()?;
    Some(RESPELLED.iter().find(|(github, _)| *github == name).map_or(name, |(_, slack)| slack))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_emoji_is_named_whatever_its_tone_or_variation() {
        let names = ["👀", "👍🏽", "⚠", "⚠️", "🤔", "no"].map(super::name);
        assert_eq!(
            names,
            [Some("eyes"), Some("+1"), Some("warning"), Some("warning"), Some("thinking_face"), None]
        );
    }
}
