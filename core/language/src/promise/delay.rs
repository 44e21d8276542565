//! Reads the wait that a promise names, in English, German, Spanish, Chinese and Japanese.

use std::time::Duration;

use self::Word::*;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
/// Anything longer is taken as no wait named.
const LONGEST: f64 = 366.0 * DAY;

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Number(f64),
    /// Multiplies the digit before it, as in 二十.
    Ten,
    /// Keeps 五到十 from being read as 五十.
    To,
    Unit(f64),
    /// A whole wait, such as "tomorrow".
    Date(f64),
    /// Makes a wait of the length of time next to it. Without one, "the 30 day report" would wait a month.
    In,
    /// The same, for how long work takes.
    Takes,
    /// The length of time next to it is no wait.
    Past,
    Filler,
    Other,
}

/// The longest match wins, which is how "heute Morgen" hides "morgen".
const WORDS: &[(Word, &str)] = &[
    (Number(0.5), "half|half a|half an|a half|halbe|eine halbe|einer halben|media|medio|半"),
    (Number(1.0), "a|an|one|ein|eine|einer|einem|einen|un|una|一"),
    (Number(1.5), "anderthalb|eineinhalb"),
    (Number(2.0), "two|couple|zwei|dos|par|二|两|兩"),
    (Number(3.0), "three|few|drei|paar|wenigen|einigen|tres|unos|unas|pocos|三|几|幾|数"),
    (Number(4.0), "four|vier|cuatro|四"),
    (Number(5.0), "five|fünf|cinco|五"),
    (Number(6.0), "six|sechs|seis|六"),
    (Number(7.0), "seven|sieben|siete|七"),
    (Number(8.0), "eight|acht|ocho|八"),
    (Number(9.0), "nine|neun|nueve|九"),
    (Number(10.0), "ten|zehn|diez"),
    (Number(12.0), "twelve|zwölf|doce"),
    (Number(15.0), "fifteen|fünfzehn|quince"),
    (Number(20.0), "twenty|zwanzig|veinte"),
    (Number(25.0), "fünfundzwanzig|veinticinco"),
    (Number(30.0), "thirty|dreißig|treinta"),
    (Number(40.0), "forty|vierzig|cuarenta"),
    (Number(45.0), "fünfundvierzig"),
    (Number(50.0), "fifty|fünfzig|cincuenta"),
    (Number(60.0), "sixty|sechzig|sesenta"),
    (Number(90.0), "ninety|neunzig|noventa"),
    (Ten, "十"),
    (To, "to|or|bis|oder|o|到|至|から|~|〜"),
    (Unit(1.0), "s|sec|secs|second|seconds|sekunden|segundos|秒|秒钟|秒鐘"),
    (Unit(60.0), "m|min|mins|minute|minutes|minuten|minuto|minutos|分|分钟|分鐘|分間"),
    (Unit(900.0), "quarter of an hour|viertelstunde|cuarto de hora|刻钟|刻鐘"),
    (Unit(HOUR), "h|hr|hrs|hour|hours|std|stunde|stunden|hora|horas|小时|小時|钟头|鐘頭|時間"),
    (Unit(DAY), "d|day|days|tag|tage|tagen|día|días|天|日|日間"),
    (Unit(7.0 * DAY), "week|weeks|woche|wochen|semana|semanas|周|週|週間|星期"),
    (Date(DAY), "tomorrow|morgen|mañana|明天|明早|明晚|明日|明朝|あした"),
    (Date(2.0 * DAY), "day after tomorrow|übermorgen|pasado mañana|后天|後天|明後日|あさって"),
    (Date(7.0 * DAY), "next week|nächste woche|nächsten woche|kommende woche|próxima semana"),
    (Date(7.0 * DAY), "semana que viene|semana próxima|下周|下週|下星期|下个星期|下個星期|来週"),
    (In, "in|within|after|give me|give it|allow me|innerhalb|binnen|nach|gib mir|geben sie mir"),
    (In, "en|dentro de|dame|deme|后|後|之后|之後|以后|以後|内|內|以内|之内|过|過|等|给我|給我|等我"),
    (In, "で|ほど|くらい|ぐらい|程度|ください|したら|待って"),
    (Takes, "take|takes|eta|need|dauert|dauern|brauche|braucht|tarda|tardará|tomará|llevará|necesito"),
    (Takes, "需要|还要|還要|预计|預計|かかり|かかる"),
    (Past, "last|past|ago|every|vor|letzten|hace|últimos|últimas|过去|過去|最近|直近|前|每|かかりました"),
    (Filler, "-|–|the|and|of|about|around|roughly|approximately|another|next|under|less than|just|is|me"),
    (Filler, "etwa|ca|circa|ungefähr|rund|gut|spätestens|noch|von|der|nächsten|bitte|y|de|menos|la"),
    (Filler, "aproximadamente|alrededor|próxima|próximos|个|個|大约|大約|大概|约|約|左右"),
    (Other, "heute morgen|am morgen|guten morgen|jeden morgen|esta mañana|la mañana|cada mañana"),
];

pub(super) fn named_in(words: &str) -> Option<Duration> {
    let words = read(words);
    let date = || words.iter().find_map(|word| if let Date(seconds) = word { Some(*seconds) } else { None });
    length(&words, &[In, Takes]).or_else(date).and_then(duration)
}

/// "It takes 20 minutes", which holds for a promise in the sentence next to it.
pub(super) fn estimated_in(words: &str) -> Option<Duration> {
    length(&read(words), &[Takes]).and_then(duration)
}

fn duration(seconds: f64) -> Option<Duration> {
    (1.0..=LONGEST).contains(&seconds).then(|| Duration::from_secs(seconds as u64))
}

fn length(words: &[Word], marks: &[Word]) -> Option<f64> {
    let marked = |run: &&[Word]| marks.iter().any(|mark| run.contains(mark)) && !run.contains(&Past);
    words.split(|word| *word == Other).filter(marked).map(seconds).find(|seconds| *seconds > 0.0)
}

/// A later number replaces an earlier one unless it completes it, so a range gives its far end.
fn seconds(run: &[Word]) -> f64 {
    let (mut total, mut amount, mut last_unit) = (0.0, 0.0, 0.0);
    for word in run {
        amount = match *word {
            Number(n) if n == 0.5 || (n < 10.0 && amount % 10.0 == 0.0) => amount + n,
            Number(n) => n,
            Ten => 10.0 * if amount < 10.0 { amount.max(1.0) } else { 1.0 },
            Unit(unit) => {
                // "Within the hour" has no number.
                let amount = if amount == 0.0 && unit == HOUR { 1.0 } else { amount };
                total = amount * unit + if unit < last_unit { total } else { 0.0 };
                last_unit = unit;
                0.0
            }
            _ => 0.0,
        };
    }
    // "An hour and a half".
    total + if amount == 0.5 || run.ends_with(&[Number(0.5), In]) { last_unit / 2.0 } else { 0.0 }
}

fn read(text: &str) -> Vec<Word> {
    let latin = |c: char| c.is_alphabetic() && c < '\u{250}';
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let ends = |after: &str| !(latin(first) && after.starts_with(latin));
        let known = WORDS.iter().flat_map(|&(word, names)| names.split('|').map(move |name| (word, name)));
        let known =
            known.filter_map(|(word, name)| Some((word, rest.strip_prefix(name).filter(|it| ends(it))?)));
        let (word, after) = if first.is_ascii_digit() {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
            let digits = rest.strip_suffix(after).unwrap_or(rest);
            (digits.replace(',', ".").parse().map_or(Other, Number), after)
        } else if let Some(found) = known.min_by_key(|(_, after)| after.len()) {
            found
        } else if latin(first) {
            (Other, rest.trim_start_matches(latin))
        } else {
            (Other, rest.strip_prefix(first).unwrap_or_default())
        };
        words.extend((word != Filler).then_some(word));
        rest = after.trim_start();
    }
    words
}
