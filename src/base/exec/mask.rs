//! Finds secrets, and hides those in what a child printed, just before it is shown or stored.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const TOKEN: &str = "<REDACTED_TOKEN>";
const PASSWORD: &str = "<REDACTED_PASSWORD>";
/// Shorter values, such as `1` or `true`, would blot out ordinary output.
const SECRET_VALUE_BYTES: usize = 6;

/// A pattern, and what replaces it. Group `keep` stays.
const RULES: [(&str, &str); 5] = [
    (r"(?<keep>[a-zA-Z0-9]://[^\s:/@]*:)[^\s/]+(?<after>@)", PASSWORD),
    (r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\z)", TOKEN),
    (
        r"(?x) (?<keep> \b | \x1b\[[0-9;]*m | \\[nrt] ) (
            eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*                          # JWT
          | (AKIA|ASIA|AGPA|AIDA|AROA)[A-Z0-9]{16}                   # AWS key id
          | (sk|pk|rk)[-_](ant|proj|live|test|or)[-_][\w-]{10,} | sk-[\w-]{16,}
          | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{16,}
          | xox[abeprs]-[\w-]{10,} | AIza[\w-]{30,} | pypi-AgE[\w-]{20,}
          | (npm|hf|gsk|xai)[-_][A-Za-z0-9]{30,}
          | (0x)?[0-9a-fA-F]{32,}\b
        )",
        TOKEN,
    ),
    (r"(?i)(?<keep>\bbearer +|authorization: *(basic|token) +)[\w.~+/=-]{12,}", TOKEN),
    // A value that is given a secret's name. It needs a digit, or it would hit `token = next_token()` in a traceback.
    (
        r#"(?i)(?<keep>(secret|token|passw(or)?d|api[_-]?key|access[_-]?key|secret[_-]?key)["']? *[=:] *["']?)([\w+/=-]{8,}\d[\w+/=-]*|[\w+/=-]*\d[\w+/=-]{8,}|[\w+/=-]{4,}\d[\w+/=-]{4,})"#,
        TOKEN,
    ),
];

/// In source code, any string that is given a secret's name. It need not look random, but is no plain word or sentence.
const QUOTED_SECRET: &str = r#"(?i)(?<keep>(secret|token|passw(or)?d|passphrase|pwd|credentials?|(api|access|secret|private|signing)[_-]?key)["']?( *: *[\w&']+)? *(=|:|:=|=>) *[bu]?["'`])[^\s"'`]{6,}(?<after>["'`])"#;

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the patterns are valid")
}

static PATTERNS: LazyLock<[(Regex, String); 5]> =
    LazyLock::new(|| RULES.map(|(pattern, mark)| (compile(pattern), format!("${{keep}}{mark}${{after}}"))));
static VALUES: LazyLock<Vec<String>> = LazyLock::new(secret_values);

/// What looks like a secret in source code, or in a request that holds some.
pub fn secrets_in(text: &str) -> Vec<String> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| compile(QUOTED_SECRET));
    let mut secrets: Vec<_> = VALUES.iter().filter(|value| text.contains(*value)).cloned().collect();
    for pattern in PATTERNS.iter().map(|(pattern, _)| pattern).chain([&*QUOTED]) {
        for found in pattern.captures_iter(text.as_bytes()) {
            let whole = found.get_match();
            let start = found.name("keep").map_or(whole.start(), |keep| keep.end());
            let end = found.name("after").map_or(whole.end(), |after| after.start());
            let secret = text.get(start..end).unwrap_or_default();
            // Code that only names the first line of a key has no end for it.
            let is_endless = secret.starts_with("-----BEGIN") && !secret.contains("-----END");
            // As `token = "identifier"` in a lexer, where the word also stands all over the code.
            let is_word = secret.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
                && text.matches(secret).count() > 2;
            if secret.len() >= 3 && !is_endless && !is_word {
                secrets.push(secret.to_owned());
            }
        }
    }
    secrets
}

pub fn mask(text: &str) -> String {
    if text.len() < SECRET_VALUE_BYTES {
        return text.to_owned();
    }
    // URLs first, so that a password in one is marked as such even if the environment holds it too.
    let replace = |text: String, (regex, mark): &(Regex, String)| {
        String::from_utf8_lossy(&regex.replace_all(text.as_bytes(), mark.as_bytes())).into_owned()
    };
    let text = replace(text.to_owned(), &PATTERNS[0]);
    let text = VALUES.iter().fold(text, |text, value| text.replace(value, TOKEN));
    PATTERNS[1..].iter().fold(text, replace)
}

/// The values of the environment variables that are named like secrets, longest first.
fn secret_values() -> Vec<String> {
    let is_secret = |name: &str| {
        let name = name.to_ascii_uppercase();
        let words: Vec<_> = name.split(['_', '-', '.']).collect();
        let marks =
            ["SECRET", "SECRETS", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"];
        let secret = |word: &&str| {
            matches!(*word, "KEY" | "PASS" | "PAT" | "AUTH" | "DSN" | "PWD")
                || marks.iter().any(|mark| word.ends_with(mark))
        };
        let names_a_place = matches!(words.last(), Some(&("FILE" | "PATH" | "DIR" | "SOCK")));
        name != "PWD" && !names_a_place && words.iter().any(secret)
    };
    let secrets = std::env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy()));
    let mut values: Vec<_> = secrets
        .map(|(_, value)| value.to_string_lossy().trim().to_owned())
        .filter(|value| value.len() >= SECRET_VALUE_BYTES)
        .collect();
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values
}
