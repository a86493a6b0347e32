//! A language's table, resolved to one grammar's node ids when its first file turns up.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Instant;

use aho_corasick::AhoCorasick;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Query, Tree};

use crate::syntax::limits::{self, Unmeasurable};
use crate::syntax::source::Source;
use crate::syntax::tables::Language;
use crate::syntax::tables::table::{Declaration, Selectors};

type Load = fn() -> tree_sitter::Language;

const PARSERS: [(&str, Load); 7] = [
    ("python", || tree_sitter_python::LANGUAGE.into()),
    ("javascript", || tree_sitter_javascript::LANGUAGE.into()),
    ("typescript", || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
    ("tsx", || tree_sitter_typescript::LANGUAGE_TSX.into()),
    ("rust", || tree_sitter_rust::LANGUAGE.into()),
    ("go", || tree_sitter_go::LANGUAGE.into()),
    ("java", || tree_sitter_java::LANGUAGE.into()),
];

/// The roles of a node, as bits. `Nodes` in the table says what each means.
pub mod role {
    pub const COMMENT: u16 = 1;
    pub const DOCSTRING: u16 = 1 << 1;
    pub const ATOM: u16 = 1 << 2;
    pub const FUNCTION: u16 = 1 << 3;
    pub const OUTSIDE: u16 = 1 << 4;
    pub const DECISION: u16 = 1 << 5;
    pub const ARM: u16 = 1 << 6;
    pub const DEFAULT: u16 = 1 << 7;
    pub const OPAQUE: u16 = 1 << 8;
    pub const NESTING: u16 = 1 << 9;
    pub const CONTAINER: u16 = 1 << 10;
}

/// All that the table says of one node kind.
#[derive(Default)]
pub struct Rule {
    pub roles: u16,
    /// Roles that it has only below these ancestors, outermost first.
    pub roles_below: Vec<(Vec<u16>, u16)>,
    pub owner: Option<&'static str>,
    pub named_by: Option<&'static str>,
    pub import: Option<&'static str>,
    pub names: Option<&'static str>,
    pub declaration: Option<&'static Declaration>,
}

pub struct Grammar {
    pub language: &'static Language,
    pub else_if: Option<(u16, u16)>,
    pub signs: Option<AhoCorasick>,
    parser: tree_sitter::Language,
    /// By kind id, and last for error nodes.
    rules: Vec<Rule>,
    tests_query: OnceLock<Option<Query>>,
}

impl Grammar {
    pub fn of(source: Source) -> &'static Grammar {
        static GRAMMARS: [OnceLock<Grammar>; PARSERS.len()] = [const { OnceLock::new() }; PARSERS.len()];
        let table = &source.language.table;
        let name = table.parser_by_extension.get(&source.extension().to_ascii_lowercase()).unwrap_or(&table.parser);
        let index = PARSERS.iter().position(|(known, _)| known == name).expect("a table names a linked parser");
        GRAMMARS[index].get_or_init(|| Grammar::new(source.language, PARSERS[index].1()))
    }

    fn new(language: &'static Language, parser: tree_sitter::Language) -> Self {
        let id = |kind: &str| {
            let found = [true, false].into_iter().map(|named| parser.id_for_node_kind(kind, named)).find(|&id| id != 0);
            found.unwrap_or_else(|| panic!("the {} grammar has no node `{kind}`", language.name()))
        };
        let mut rules: Vec<Rule> = (0..=parser.node_kind_count()).map(|_| Rule::default()).collect();
        let (nodes, api) = (&language.table.nodes, &language.table.api);
        for (kinds, role) in [
            (&nodes.comments, role::COMMENT),
            (&nodes.docstrings, role::DOCSTRING),
            (&nodes.atoms, role::ATOM),
            (&nodes.functions, role::FUNCTION),
            (&nodes.outside, role::OUTSIDE),
            (&nodes.decisions, role::DECISION),
            (&nodes.arms, role::ARM),
            (&nodes.defaults, role::DEFAULT),
            (&nodes.opaque, role::OPAQUE),
            (&nodes.nesting, role::NESTING),
            (&api.containers, role::CONTAINER),
        ] {
            for kind in kinds {
                match kind.rsplit_once('/') {
                    Some((above, kind)) => {
                        rules[id(kind) as usize].roles_below.push((above.split('/').map(id).collect(), role))
                    }
                    None => rules[id(kind) as usize].roles |= role,
                }
            }
        }
        let mut assign = |selectors: &'static Selectors, slot: fn(&mut Rule) -> &mut Option<&'static str>| {
            for (kind, selector) in selectors {
                *slot(&mut rules[id(kind) as usize]) = Some(selector);
            }
        };
        assign(&nodes.owners, |rule| &mut rule.owner);
        assign(&nodes.named_by, |rule| &mut rule.named_by);
        assign(&nodes.imports, |rule| &mut rule.import);
        assign(&nodes.names, |rule| &mut rule.names);
        for (kind, declaration) in &api.declarations {
            rules[id(kind) as usize].declaration = Some(declaration);
        }
        let else_if = nodes.else_if.as_ref().map(|(token, kind)| (id(token), id(kind)));
        let signs = (!nodes.signs.is_empty())
            .then(|| AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostFirst).build(&nodes.signs).ok())
            .flatten();
        Grammar { language, else_if, signs, parser, rules, tests_query: OnceLock::new() }
    }

    pub fn rule_by_id(&self, kind: u16) -> &Rule {
        &self.rules[(kind as usize).min(self.rules.len() - 1)]
    }

    pub fn rule(&self, node: Node) -> &Rule {
        self.rule_by_id(node.kind_id())
    }

    pub fn tests_query(&self) -> Option<&Query> {
        let compile = |text| Query::new(&self.parser, text).expect("the queries are valid");
        self.tests_query
            .get_or_init(|| Some(self.language.tests_query).filter(|text| !text.is_empty()).map(compile))
            .as_ref()
    }

    /// Parses `text` with this thread's parser.
    pub fn parse(&self, text: &str) -> Result<Tree, Unmeasurable> {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
        let deadline = Instant::now() + limits::PARSE_TIME;
        let (mut recovering, mut limit) = (0, None);
        let mut in_time = |state: &ParseState| {
            recovering += usize::from(state.has_error());
            limit = (recovering > limits::RECOVERY_STEPS)
                .then_some(Unmeasurable::TooBroken)
                .or((Instant::now() > deadline).then_some(Unmeasurable::TooSlow));
            limit.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        };
        // Some grammars need the last line ended.
        let ending: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
        let mut read = |offset: usize, _| match text.as_bytes().get(offset..) {
            Some([]) => ending,
            rest => rest.unwrap_or_default(),
        };
        PARSER
            .with_borrow_mut(|parser| {
                parser.set_language(&self.parser).map_err(|_| Unmeasurable::ParserFailed)?;
                let options = ParseOptions::new().progress_callback(&mut in_time);
                Ok(parser.parse_with_options(&mut read, None, Some(options)))
            })?
            .ok_or(limit.unwrap_or(Unmeasurable::ParserFailed))
    }
}
