//! How a long job speaks to the user.

/// Takes prose for the user, such as a warning.
pub type Notify<'a> = &'a dyn Fn(&str);
