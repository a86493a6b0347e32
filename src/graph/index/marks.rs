//! The comments and attributes by which people say that code is to stay.

use super::{File, Item};
use crate::syntax::survey::{Kind, Survey};
use crate::syntax::tables::COMMON;

const KEEP: &str = "bridge: keep";

impl File {
    fn says_keep(&self, text: &str) -> bool {
        text.contains(KEEP) || self.table().keep.matches(text)
    }

    /// The comments on this line, and on those above that hold nothing else.
    fn comments_at(&self, line: u32, above: u32) -> impl Iterator<Item = &str> {
        let Survey { text, lines, comments, .. } = &self.survey;
        let is_comment =
            |line: &u32| lines.sloc_between(*line, *line) == 0 && !text[lines.span(*line)].trim().is_empty();
        let first = (1..line).rev().take(above as usize).take_while(is_comment).last().unwrap_or(line);
        let span = lines.span(first).start..lines.span(line).end;
        let rest = &comments[comments.partition_point(|it| it.end <= span.start)..];
        rest.iter().take_while(move |it| it.start < span.end).map(|it| &text[it.clone()])
    }

    /// Whether a comment on this line, or alone on the one above, says to keep it.
    pub fn is_marked_at(&self, line: u32) -> bool {
        self.is_kept() || self.comments_at(line, 1).any(|it| self.says_keep(it))
    }

    /// Whether a comment there says, in so many words, that it is unused on purpose.
    pub fn is_explained_at(&self, line: u32) -> bool {
        self.comments_at(line, 20).any(|it| it.starts_with(['#', '/']) && COMMON.sparing_comments.matches(it))
    }

    /// Whether a comment there says that people change the constant.
    pub fn is_switch_at(&self, line: u32) -> bool {
        self.comments_at(line, 20).any(|it| COMMON.switch_comments.matches(it))
    }

    /// Whether a comment there says that the code is not finished.
    pub fn is_open_question_at(&self, line: u32) -> bool {
        self.comments_at(line, 20).any(|it| it.contains("TODO") || it.contains("FIXME"))
    }

    /// Whether a comment or an attribute says to keep all of it.
    fn is_kept(&self) -> bool {
        *self.is_kept.get_or_init(|| {
            let Survey { text, comments, header, .. } = &self.survey;
            let mut texts = comments.iter().map(|it| &text[it.clone()]).chain(text[..*header].lines());
            texts.any(|it| it.contains("bridge: keep-file") || self.table().keep_file.matches(it))
        })
    }
}

impl Item<'_> {
    /// Whether a comment or an attribute on it, on what holds it or on its file says to keep it.
    pub fn is_marked(self) -> bool {
        self.file.survey.lineage(Some(self.index)).any(|it| {
            let end = (it.kind == Kind::Import).then(|| it.group.end - 1);
            it.marks.iter().any(|mark| self.file.says_keep(mark))
                || [it.group.start, it.at].into_iter().chain(end).any(|at| self.file.is_marked_at(self.file.line(at)))
        })
    }
}
