//! One spelling for texts that differ only in typography.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_compatible;

/// `text` with one kind of quote mark and dash, one Unicode form and nothing invisible.
pub(super) fn typography(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => {}
            '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => {}
            // Their compatibility forms are plain digits, and 10² is not 102.
            _ if c.is_numeric() && !('０'..='９').contains(&c) => folded.push(c),
            // It would come apart into two single marks.
            '″' => folded.push('"'),
            // The minus of s⁻¹ is a dash only once it is decomposed.
            _ => decompose_compatible(c, |part| folded.push(plain_mark(part))),
        }
    }
    folded.nfc().collect()
}

fn plain_mark(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' | '‹' | '›' => '\'',
        '“' | '”' | '„' | '‟' | '«' | '»' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        _ => c,
    }
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
