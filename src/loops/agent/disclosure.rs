//! What may be sent to a model: which files, and their text without its secrets.

use std::path::Path;

use serde_json::Value;

use super::{Request, failed};
use crate::base::error::Result;
use crate::base::exec;
use crate::base::git::Git;
use crate::base::root::Root;
use crate::store::change::{Ignores, is_protected_name};
use crate::syntax::tables::frameworks::fits;

/// Files that hold nothing but secrets, whether or not anybody has thought of ignoring them.
const SECRET_FILES: [&str; 12] = [
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    "*.pem",
    "*.key",
    "id_rsa*",
    "id_ed25519*",
    "id_ecdsa*",
];
const MASK: &str = "BRIDGE_SECRET_";

/// Those of `paths`, from the root, whose contents may be sent. Every command asks here before it shows a file or a line.
///
/// Left out is what any ignore file names, what lies outside the root or behind a link, and what is git's or bridge's own.
pub fn sendable<'p>(root: &Root, paths: impl IntoIterator<Item = &'p str>) -> Vec<&'p str> {
    let mut ignores = Ignores::new(root);
    let mut allowed: Vec<_> = paths.into_iter().collect();
    allowed.retain(|path| {
        let place = root.path.join(path);
        let name = crate::base::paths::file_name(path);
        is_plain_file(&root.path, path)
            && !is_protected_name(Path::new(path))
            && !SECRET_FILES.iter().any(|pattern| fits(pattern, name))
            && ignores.rule_for(&place).is_none()
    });
    // git also knows `info/exclude` and the user's own ignore file. It fails if nothing is ignored.
    if let Ok(git) = Git::of(root) {
        let in_git: Vec<_> = allowed.iter().map(|path| root.in_git(path)).collect();
        let asked = git.call(&["check-ignore", "--no-index", "-z", "--stdin"]).listing(&in_git).paths();
        let ignored: std::collections::HashSet<_> = asked.unwrap_or_default().into_iter().collect();
        allowed.retain(|path| !ignored.contains(&root.in_git(path)));
    }
    allowed
}

/// Whether `path` is a regular file inside `folder`, with no link on the way.
pub fn is_plain_file(folder: &Path, path: &str) -> bool {
    let (Ok(folder), Ok(real)) = (folder.canonicalize(), folder.join(path).canonicalize()) else { return false };
    real.strip_prefix(&folder).is_ok_and(|inner| inner == Path::new(path)) && real.is_file()
}

/// The secrets that were taken out of a request, each with the word that stands for it.
pub struct Masks {
    /// The longest secret first, as one may hold another.
    pairs: Vec<(String, String)>,
    /// How every mask starts. The request holds no such text of its own.
    prefix: String,
}

impl Masks {
    pub fn of(request: &Request) -> Masks {
        let mut texts = vec![request.user.as_str()];
        strings_in(&request.fields, &mut texts);
        let mut prefix = MASK.to_owned();
        while texts.iter().any(|text| text.contains(&prefix)) {
            prefix.push('X');
        }
        let mut secrets: Vec<_> = texts.into_iter().flat_map(exec::secrets_in).collect();
        secrets.sort_by(|a, b| (b.len(), a).cmp(&(a.len(), b)));
        secrets.dedup();
        let pairs =
            secrets.into_iter().zip(1..).map(|(secret, number)| (secret, format!("{prefix}{number}_"))).collect();
        Masks { pairs, prefix }
    }

    pub fn hide(&self, request: &Request) -> Request {
        let mut fields = request.fields.clone();
        self.hide_in(&mut fields);
        Request { user: self.hidden(&request.user), fields, ..*request }
    }

    fn hidden(&self, text: &str) -> String {
        let secrets = self.pairs.iter().map(|(secret, _)| secret);
        let masks: Vec<_> = self.pairs.iter().map(|(_, mask)| mask).collect();
        let searcher =
            aho_corasick::AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostFirst).build(secrets);
        searcher.expect("the secrets of one request are few").replace_all(text, &masks)
    }

    fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hidden(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_in(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// A reply with the secrets back in. Code comes in a reply as strings of JSON, so they are written as such.
    pub fn restore(&self, reply: &str) -> Result<String> {
        let mut text = reply.to_owned();
        for (secret, mask) in &self.pairs {
            let quoted = Value::from(secret.as_str()).to_string();
            text = text.replace(mask, &quoted[1..quoted.len() - 1]);
        }
        if !self.pairs.is_empty() && text.contains(&self.prefix) {
            return Err(failed(
                "the reply has changed a word that stands for a secret",
                "It must copy each word that starts with BRIDGE_SECRET_ as it is, or leave it out.",
            ));
        }
        Ok(text)
    }
}

fn strings_in<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings_in(field, found)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
