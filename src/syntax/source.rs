//! One file, as it is handed to a front end.

use super::tables::Language;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// Enough to measure a file, or to see what it uses. It costs about half as much.
    Brief,
    /// Enough to judge or make a change to it.
    Full,
}

/// One file, as the front ends see it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub path: &'a str,
    pub language: &'static Language,
    /// With LF line ends and no BOM.
    pub text: &'a str,
    pub detail: Detail,
    /// Internal names that another module makes public.
    pub reexported: &'a [String],
}

impl Source<'_> {
    pub fn is_full(&self) -> bool {
        self.detail == Detail::Full
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    pub fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }
}
