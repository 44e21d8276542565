//! Scripts that have no spaces, and the wide forms that their keyboards type.

/// Whether `c` belongs to a script that puts no space between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' // Han
    )
}

/// The ASCII character that a full-width one stands for. Any other stays as it is.
pub fn narrow(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '\u{3000}' => ' ',
        '。' => '.',
        '、' => ',',
        _ => c,
    }
}

/// Whether a name ends before `c`. Korean has spaces, but joins its particles to a name.
pub fn ends_name(c: char) -> bool {
    is_unspaced(c) || ('\u{ac00}'..='\u{d7af}').contains(&c)
}
