//! The token by which the commands of a loop, such as its agent, may use bridge under the loop's own lock.

use std::sync::OnceLock;

const VARIABLE: &str = "BRIDGE_LOCK";

static OWN: OnceLock<String> = OnceLock::new();

/// From now on, every command gets this process's token.
pub fn share() -> &'static str {
    OWN.get_or_init(super::unique_id)
}

pub fn variable() -> Option<(&'static str, &'static str)> {
    Some((VARIABLE, OWN.get()?))
}

/// Whether `token` is this process's, or that of the loop which started it.
pub fn is_ours(token: &str) -> bool {
    !token.is_empty()
        && (OWN.get().is_some_and(|own| own == token) || std::env::var(VARIABLE).is_ok_and(|it| it == token))
}
