//! Finds code that is repeated, also with other names and literals.
//!
//! Each file becomes a row of numbers, one for each token, in two spellings: exact, and with all names and literals alike.
//! `repeats` finds the stretches that occur twice in such a row, in time that grows with its length.

mod repeats;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::root::Root;
use crate::base::{platform, text};
use crate::project::config::{PathSet, Settings};
use crate::project::scan::{self, Workers};
use crate::syntax::limits;
use crate::syntax::tables::{self, COMMON, Language};
use tokens::Tokens;

pub const DEFAULT_TOKENS: u32 = 50;
const BLOCK_LINES: u32 = 5;
const FUNCTION_LINES: u32 = 3;
/// With other names, a stretch needs this many different runs of four tokens. A row of calls has fewer.
const VARIETY: usize = 24;

#[derive(Serialize, schemars::JsonSchema)]
pub struct Duplicates {
    /// The largest saving comes first.
    pub groups: Vec<Group>,
}

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct Group {
    /// The lines of code of one copy.
    pub lines: u32,
    pub tokens: u32,
    /// The copies have the same names and literals too.
    pub exact: bool,
    pub places: Vec<Place>,
}

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub end_line: u32,
}

/// The tokens of all files, one after the other.
#[derive(Default)]
struct Corpus {
    /// The path of each file, and where its tokens start.
    files: Vec<(String, usize)>,
    tokens: Tokens,
}

impl Group {
    pub fn saving(&self) -> u32 {
        self.lines * (self.places.len() as u32 - 1)
    }
}

impl Place {
    pub fn spelled(&self) -> String {
        format!("{}:{}-{}", self.path, self.line, self.end_line)
    }
}

impl Duplicates {
    /// By path, how many lines stand in some copy.
    pub fn lines_by_path(&self) -> HashMap<&str, u32> {
        let mut places: Vec<_> =
            self.groups.iter().flat_map(|group| group.places.iter().map(|place| (place, group.lines))).collect();
        places.sort();
        let (mut lines, mut done) = (HashMap::new(), ("", 0));
        for (place, code) in places {
            let first = if done.0 == place.path { place.line.max(done.1 + 1) } else { place.line };
            if first <= place.end_line {
                *lines.entry(place.path.as_str()).or_default() += code.min(place.end_line + 1 - first);
                done = (&place.path, place.end_line);
            }
        }
        lines
    }
}

/// Whether a file is of the code that people keep up by hand, and no test.
fn is_wanted(settings: &Settings, migrations: &PathSet, path: &str, language: &Language) -> bool {
    !settings.is_test(path)
        && !language.is_generated_path(path)
        && !migrations.contains(path)
        && !scan::is_vendored_path(path)
}

/// In the files of `scope`, or else of the whole project.
pub fn find(
    root: &Root,
    settings: &Settings,
    scope: Option<&PathSet>,
    smallest: u32,
    workers: &Workers,
) -> Result<Duplicates> {
    let (mut files, migrations) =
        (scan::find(root, &[], false, workers.count())?.files, PathSet::new(&COMMON.migration_paths));
    files.retain(|it| {
        scope.is_none_or(|scope| scope.contains(&it.path)) && is_wanted(settings, &migrations, &it.path, it.language)
    });
    files.sort_unstable_by_key(|file| std::cmp::Reverse(file.stamp.size));
    let read = |file: &scan::SourceFile, buffer: &mut Vec<u8>| {
        platform::read_start(&file.location, limits::FILE_BYTES + 1, buffer).ok()?;
        let decoded = text::decode(buffer, file.language.table.coding_line)?;
        Some((file.path.clone(), Tokens::of(&file.path, file.language, &text::with_lf(&decoded.text))?))
    };
    Ok(Corpus::new(workers.each(&files, read)).duplicates(smallest as usize, workers))
}

/// In files that are already read.
pub fn among(files: &[&crate::graph::index::File], settings: &Settings, workers: &Workers) -> Duplicates {
    let migrations = PathSet::new(&COMMON.migration_paths);
    let read = |file: &&crate::graph::index::File, _: &mut Vec<u8>| {
        let language = file
            .language
            .or(tables::of_component(&file.path))
            .filter(|it| is_wanted(settings, &migrations, &file.path, it))?;
        Some((file.path.clone(), Tokens::of(&file.path, language, &file.survey.text)?))
    };
    Corpus::new(workers.each(files, read)).duplicates(DEFAULT_TOKENS as usize, workers)
}

impl Corpus {
    fn new(mut files: Vec<(String, Tokens)>) -> Corpus {
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut corpus = Corpus::default();
        for (path, tokens) in files {
            corpus.files.push((path, corpus.tokens.exact.len()));
            corpus.tokens.append(tokens);
        }
        corpus
    }

    fn duplicates(&self, smallest: usize, workers: &Workers) -> Duplicates {
        let Tokens { exact, alike, .. } = &self.tokens;
        let search = |is_exact: &bool, _: &mut Vec<u8>| {
            let row = if *is_exact { exact } else { alike };
            let mut pairs = repeats::find(row, smallest);
            pairs = pairs.into_iter().filter_map(|pair| self.trimmed(pair, smallest)).collect();
            pairs.extend(repeats::whole(
                row,
                self.tokens.functions.iter().filter(|it| 5 * it.len() >= 3 * smallest && it.len() < 2 * smallest),
            ));
            pairs.retain(|(first, copy)| *is_exact || self.is_near_copy(first, copy));
            Some(pairs)
        };
        let mut pairs = workers.each(&[true, false], search).concat();
        // The longest come first, and what they hold is not told again.
        pairs.sort_by_key(|(first, copy)| (std::cmp::Reverse(copy.len()), copy.start, first.start));
        let mut is_told = vec![false; exact.len()];
        let (mut groups, mut group_of) = (Vec::<Vec<Range<usize>>>::new(), HashMap::new());
        for (first, copy) in pairs {
            if is_told[copy.clone()].iter().filter(|it| **it).count() * 5 > copy.len() * 4 {
                continue;
            }
            is_told[copy.clone()].fill(true);
            let group = group_of.get(&first).or(group_of.get(&copy)).copied().unwrap_or(groups.len());
            groups.extend((group == groups.len()).then(Vec::new));
            for place in [first, copy] {
                if group_of.insert(place.clone(), group) != Some(group) {
                    groups[group].push(place);
                }
            }
        }
        let mut groups: Vec<_> = groups
            .iter()
            .map(|places| self.group(places))
            .filter(|it| it.lines >= FUNCTION_LINES && it.places.len() > 1)
            .collect();
        groups.sort_by(|a, b| (b.saving(), b.tokens, &a.places).cmp(&(a.saving(), a.tokens, &b.places)));
        Duplicates { groups }
    }

    /// A repeat without the tail of the function before it and the head of the one after, and in whole lines.
    fn trimmed(&self, (first, mut copy): repeats::Pair, smallest: usize) -> Option<repeats::Pair> {
        let Tokens { lines, functions, .. } = &self.tokens;
        let distance = copy.start - first.start;
        let around = |token: usize| {
            functions[..functions.partition_point(|it| it.start <= token)].last().filter(|it| it.contains(&token))
        };
        if let Some(before) = around(copy.start)
            .filter(|it| it.start < copy.start && it.end < copy.end && 2 * (it.end - copy.start) < smallest)
        {
            copy.start = before.end;
        }
        if let Some(after) = around(copy.end - 1)
            .filter(|it| it.start > copy.start && it.end > copy.end && 2 * (copy.end - it.start) < smallest)
        {
            copy.end = after.start;
        }
        let is_line_start = |token: usize| token == 0 || token == lines.len() || lines[token] != lines[token - 1];
        let start = copy.clone().find(|token| is_line_start(*token))?;
        let end = (start..=copy.end).rfind(|token| is_line_start(*token))?;
        let is_enough = 5 * (end - start) >= 3 * smallest && self.lines_of(&(start..end)) >= BLOCK_LINES;
        is_enough.then(|| (start - distance..end - distance, start..end))
    }

    fn lines_of(&self, tokens: &Range<usize>) -> u32 {
        self.tokens.lines[tokens.clone()].chunk_by(|a, b| a == b).count() as u32
    }

    /// Whether two stretches of one shape are also about the same thing: they share most names, or one renames the other.
    fn is_near_copy(&self, first: &Range<usize>, copy: &Range<usize>) -> bool {
        let Tokens { exact, alike, .. } = &self.tokens;
        let (mut names, mut same, mut strays) = (0, 0, 0);
        let (mut forward, mut backward) = (HashMap::new(), HashMap::new());
        for (one, other) in first.clone().zip(copy.clone()).filter(|(one, _)| alike[*one] == tokens::NAME) {
            let (one, other) = (exact[one], exact[other]);
            names += 1;
            same += usize::from(one == other);
            strays += usize::from(
                *forward.entry(one).or_insert(other) != other || *backward.entry(other).or_insert(one) != one,
            );
        }
        let variety = alike[copy.clone()].windows(4).collect::<HashSet<_>>().len();
        // Where every name is new and stands once, any code of that shape would do.
        let is_renamed = strays == 0 && forward.len() * 3 <= names * 2;
        variety >= VARIETY && (is_renamed || (2 * same >= names && 5 * strays <= names))
    }

    fn group(&self, copies: &[Range<usize>]) -> Group {
        let Tokens { exact, lines, .. } = &self.tokens;
        let place = |tokens: &Range<usize>| {
            let (path, _) = &self.files[self.files.partition_point(|(_, start)| *start <= tokens.start) - 1];
            Place { path: path.clone(), line: lines[tokens.start], end_line: lines[tokens.end - 1] }
        };
        let mut places: Vec<_> = copies.iter().map(place).collect();
        places.sort();
        places.dedup();
        Group {
            lines: copies.iter().map(|it| self.lines_of(it)).min().unwrap_or(0),
            tokens: copies[0].len() as u32,
            exact: copies.iter().all(|it| exact[it.clone()] == exact[copies[0].clone()]),
            places,
        }
    }
}
