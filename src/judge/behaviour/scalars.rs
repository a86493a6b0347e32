//! Makes up and varies texts and numbers, above all from the literals of the old code.

use fastrand::Rng;

/// No text grows beyond this.
const TEXT_BYTES: usize = 2000;
const TEXTS: [&str; 14] = ["", "a", "b", "A", "0", "1", " ", "a b", "a,b", "a=b", "-1", "true", "é", "x"];
const PIECES: [&str; 24] = [
    " ", " ", "\t", "\n", "\r\n", "a", "Z", "0", "1", ".", ",", "-", "_", "=", ":", "/", "\\", "\"", "'", "%", "+",
    "é", "ß", "😀",
];
const NUMERALS: [&str; 16] = [
    "0",
    "1",
    "2",
    "9",
    "10",
    "00",
    "-1",
    "+1",
    "1.5",
    "1e3",
    "0x10",
    "1_0",
    "256",
    "2147483648",
    "9223372036854775808",
    "18446744073709551616",
];

/// What made-up values are made of.
#[derive(Default)]
pub struct Literals {
    /// Those of the changed functions, and several times over those that the change touches.
    pub near_texts: Vec<String>,
    pub near_numbers: Vec<i128>,
    /// Those of the rest of the changed files.
    pub far_texts: Vec<String>,
    /// Those that the tests pass.
    pub real_texts: Vec<String>,
    /// The members that the changed functions read, which may be keys of an options object.
    pub keys: Vec<String>,
}

pub fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> Option<&'a T> {
    (!items.is_empty()).then(|| &items[rng.usize(..items.len())])
}

pub fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

impl Literals {
    /// A piece to put into a text.
    fn piece(&self, rng: &mut Rng) -> &str {
        let known = match rng.u8(..10) {
            0..5 => pick(rng, &self.near_texts),
            5..7 => pick(rng, &self.far_texts),
            _ => None,
        };
        known.map_or_else(|| PIECES[rng.usize(..PIECES.len())], String::as_str)
    }

    pub fn text(&self, rng: &mut Rng) -> String {
        let real = if chance(rng, 40) { pick(rng, &self.real_texts) } else { None };
        match real {
            Some(real) => real.clone(),
            None if chance(rng, 50) => self.piece(rng).to_owned(),
            None => TEXTS[rng.usize(..TEXTS.len())].to_owned(),
        }
    }

    /// `relative` is another text that the same place has been given, or that the program holds.
    pub fn vary_text(&self, rng: &mut Rng, text: &str, relative: &str) -> String {
        let cuts = word_edges(rng, text);
        let first = rng.usize(..cuts.len());
        let last = (first + 1 + rng.usize(..3) * rng.usize(..2)).min(cuts.len() - 1);
        let (start, middle, end) = (&text[..cuts[first]], &text[cuts[first]..cuts[last]], &text[cuts[last]..]);
        let relative_cuts = word_edges(rng, relative);
        let relative_end = &relative[relative_cuts[rng.usize(..relative_cuts.len())]..];
        let varied = match rng.u8(..26) {
            0 => String::new(),
            1..3 => self.piece(rng).to_owned(),
            3 => relative.to_owned(),
            4..6 => [self.piece(rng), text].concat(),
            6..8 => [text, self.piece(rng)].concat(),
            8..11 => [start, self.piece(rng), middle, end].concat(),
            11..13 => [start, self.piece(rng), end].concat(),
            13..15 => [start, end].concat(),
            15 => start.to_owned(),
            16 => [start, middle, middle, end].concat(),
            17 => [start, relative_end].concat(),
            18 | 24 | 25 => {
                // A second entry like the first, or like another.
                let sibling = [start, TEXTS[rng.usize(1..6)], end].concat();
                let relative = if rng.bool() { &sibling } else { relative };
                let separator = ["\n", ",", " ", "&", ";", ".", "/"]
                    .into_iter()
                    .find(|it| text.contains(it))
                    .unwrap_or(self.piece(rng));
                if rng.bool() { [text, relative].join(separator) } else { [relative, text].join(separator) }
            }
            19 if middle.contains(char::is_lowercase) => [start, &middle.to_uppercase(), end].concat(),
            19 => [start, &middle.to_lowercase(), end].concat(),
            _ => self.vary_numeral(rng, text).unwrap_or_else(|| [start, TEXTS[rng.usize(..TEXTS.len())], end].concat()),
        };
        varied[..varied.floor_char_boundary(TEXT_BYTES.max(text.len()))].to_owned()
    }

    fn vary_numeral(&self, rng: &mut Rng, text: &str) -> Option<String> {
        let is_digit = |c: char| c.is_ascii_digit();
        let starts: Vec<_> =
            text.match_indices(is_digit).map(|(at, _)| at).filter(|at| !text[..*at].ends_with(is_digit)).collect();
        let (before, rest) = text.split_at(*pick(rng, &starts)?);
        let (numeral, after) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
        let varied = match rng.u8(..8) {
            0 => format!("0{numeral}"),
            1..4 => NUMERALS[rng.usize(..NUMERALS.len())].to_owned(),
            _ => self.vary_int(rng, numeral.parse().unwrap_or(0), 0, u64::MAX.into()).to_string(),
        };
        Some([before, &varied, after].concat())
    }

    pub fn vary_int(&self, rng: &mut Rng, number: i128, least: i128, most: i128) -> i128 {
        let varied = match rng.u8(..40) {
            0..6 => 0,
            6..12 => number.saturating_add(1),
            12..18 => number.saturating_sub(1),
            18..26 if let Some(literal) = pick(rng, &self.near_numbers) => literal.saturating_add(rng.i128(-1..=1)),
            26..28 => number.saturating_neg(),
            28..30 => number.saturating_mul(if rng.bool() { 2 } else { 10 }),
            30 => rng.i128(-300..1100),
            // Few, as code may count up to them.
            31 if chance(rng, 30) => {
                if rng.bool() {
                    least
                } else {
                    most
                }
            }
            _ => rng.i128(-1..6),
        };
        varied.clamp(least, most)
    }

    pub fn vary_float(&self, rng: &mut Rng, number: f64) -> f64 {
        let whole = self.vary_int(rng, number as i128, -1_000_000_000, 1_000_000_000) as f64;
        whole + [0.0, 0.0, 0.0, 0.5, 0.25, -0.5, 0.1][rng.usize(..7)]
    }
}

/// The places to cut `text` at, its ends among them: mostly around words, and sometimes after each character.
fn word_edges(rng: &mut Rng, text: &str) -> Vec<usize> {
    let is_fine = chance(rng, 25);
    let is_edge =
        |&(at, c): &(usize, char)| is_fine || !c.is_alphanumeric() || !text[..at].ends_with(char::is_alphanumeric);
    text.char_indices().filter(is_edge).map(|(at, _)| at).chain([text.len()]).collect()
}
