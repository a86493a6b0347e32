//! The texts in `prompts/`.

pub const SIMPLIFY_BY_PROPOSAL: &str =
    concat!(include_str!("../../../prompts/simplify-system.md"), include_str!("../../../prompts/simplify-proposal.md"));
pub const SIMPLIFY_BY_EDITING: &str =
    concat!(include_str!("../../../prompts/simplify-system.md"), include_str!("../../../prompts/simplify-editing.md"));
pub const SIMPLIFY_REQUEST: &str = include_str!("../../../prompts/simplify-request.md");
pub const NO_TOOLS: &str = include_str!("../../../prompts/no-tools.md");
pub const WRAP_UP: &str = include_str!("../../../prompts/wrap-up.md");
pub const REMINDER: &str = include_str!("../../../prompts/reminder.md");
pub const REPAIR: &str = include_str!("../../../prompts/repair.md");
