//! The file names in a diff's headers: quotes, timestamps and prefixes.

/// A name in a `---` or `+++` line.
pub struct Side {
    pub name: String,
    /// By `/dev/null`, or by the time 0 that `diff -N` gives a file which is not there.
    pub is_absent: bool,
}

impl Side {
    pub fn parse(text: &str) -> Side {
        let (name, time) = text.split_once('\t').unwrap_or((text, ""));
        let name = unquote(name.trim());
        let time = jiff::Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", time.trim());
        Side { is_absent: name == "/dev/null" || time.is_ok_and(|it| it == jiff::Timestamp::UNIX_EPOCH), name }
    }
}

/// git and GNU diff put an unusual name in quotes, with C's escapes.
pub fn unquote(name: &str) -> String {
    let Some(mut rest) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else { return name.to_owned() };
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        rest = escape;
        if let Some(byte) = escape.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok()) {
            bytes.push(byte);
            rest = &escape[3..];
        } else if let Some(index) = escape.chars().next().and_then(|letter| "abtnvfr\"\\".find(letter)) {
            bytes.push(b"\x07\x08\t\n\x0B\x0C\r\"\\"[index]);
            rest = &escape[1..];
        }
    }
    bytes.extend(rest.as_bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The path that two names share, but for a first folder such as `a/` and `b/`, `i/` and `w/`, or `old/` and `new/`.
pub fn shared_path<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    if old == new {
        return Some(new);
    }
    let (_, old_path) = old.trim_start_matches("./").split_once('/')?;
    let (_, new_path) = new.trim_start_matches("./").split_once('/')?;
    (old_path == new_path).then_some(new_path)
}

/// The path in what follows `diff --git`, unless it has two. Names with spaces are not quoted there.
pub fn git_path(names: &str) -> Option<String> {
    let names = names.trim();
    for (at, _) in names.match_indices(' ').take(100) {
        if let Some(path) = shared_path(&unquote(&names[..at]), &unquote(&names[at + 1..])) {
            return Some(path.to_owned());
        }
    }
    None
}

/// The path that a pair of `---` and `+++` lines is about.
pub fn path(old: &Side, new: &Side) -> String {
    let without = |prefix: &str, side: &Side| side.name.strip_prefix(prefix).unwrap_or(&side.name).to_owned();
    if let Some(path) = shared_path(&old.name, &new.name) {
        path.to_owned()
    } else if new.is_absent {
        without("a/", old)
    } else if old.is_absent || old.name.starts_with("a/") {
        without("b/", new)
    } else {
        // As in `diff -u shop.py.orig shop.py`.
        new.name.clone()
    }
}
