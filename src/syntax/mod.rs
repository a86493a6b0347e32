//! The model of one file, which is the same for all languages, and the tools with which front ends build it.

pub mod cognitive;
pub mod facts;
pub mod functions;
pub mod limits;
pub mod lines;
pub mod stores;
pub mod survey;
pub mod surveyor;
pub mod tally;
pub mod tokens;
pub mod tree;
pub mod treesitter;

pub use facts::{Facts, FileScope, Function, Metrics, Shape, Symbol, SyntaxError};
pub use limits::Unmeasurable;

use crate::language::Language;

/// Reads one language. No parser's types leave it.
pub trait FrontEnd: Sync {
    /// The metrics, and in full detail the outline that the gates compare.
    fn facts(&self, source: Source) -> Result<Facts, Unmeasurable>;

    /// The definitions and uses, and in full detail the tokens and all sites.
    fn survey(&self, source: Source) -> Result<survey::Survey, Unmeasurable>;

    /// The statements and expressions. `None` if the file has a syntax error.
    fn tree(&self, source: Source) -> Option<tree::Tree>;

    /// Whether it reads a few small files sooner than a cache is opened.
    fn is_quick(&self) -> bool {
        true
    }
}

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
