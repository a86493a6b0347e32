//! The two engines check each other, and no input brings either down.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::syntax::treesitter;

const CASES: &str = include_str!("../../../fixtures/cases/metrics.txt");

/// The path and text of each file in the metric cases.
fn samples() -> Vec<(&'static str, &'static Language, &'static str)> {
    let sample = |case: &'static str| {
        let (path, text) = case.split_once("\n--- ")?.1.split_once('\n')?;
        Some((path, Language::of(path.as_ref(), text.as_bytes())?, text))
    };
    CASES.split("\n=== ").filter_map(sample).collect()
}

#[test]
fn tree_sitter_agrees_with_the_native_front_ends() {
    let numbers = |metrics: &Metrics| {
        let functions = metrics.functions.iter().map(|it| (it.line, it.end_line, it.sloc, it.cyclomatic, it.nesting));
        (metrics.sloc, metrics.cyclomatic, functions.collect::<Vec<_>>())
    };
    let native: Vec<_> = samples().into_iter().filter(|(_, language, _)| front_end(language).is_quick()).collect();
    assert!(native.len() > 10);
    let typescript = Language::named("typescript").unwrap();
    let as_typescript =
        native.iter().filter(|(path, ..)| path.ends_with(".js")).map(|&(_, _, text)| ("m.tsx", typescript, text));
    for (path, language, text) in native.iter().copied().chain(as_typescript) {
        let second = treesitter::salvage(Source { path, language, text, detail: Detail::Brief, reexported: &[] })
            .unwrap()
            .metrics;
        assert_eq!(numbers(&measure(path, language, text.as_bytes()).unwrap()), numbers(&second), "{path}:\n{text}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_damage_is_analysed(sample: prop::sample::Index, at: prop::sample::Index, length in 0..40usize, insert in "[ -~é\n\r]{0,3}") {
        let (path, language, text) = *sample.get(&samples());
        let mut bytes = text.as_bytes().to_vec();
        let start = at.index(bytes.len());
        bytes.splice(start..(start + length).min(bytes.len()), insert.bytes());
        let (measured, inspected) = (measure(path, language, &bytes).unwrap(), inspect(path, language, &bytes, &[]).unwrap().metrics);
        let text = text::with_lf(&String::from_utf8_lossy(&bytes)).into_owned();
        let [brief, full] = [Detail::Brief, Detail::Full].map(|detail| survey(path, Some(language), &text, detail));
        prop_assert_eq!(brief.definitions.len(), full.definitions.len());
        prop_assert!(tree(path, language, &text).is_none() || full.parsed);
        let figures = |it: Metrics| (it.sloc, it.cyclomatic, it.parse_errors, it.export_names, it.functions.iter().map(|it| (it.line, it.end_line, it.sloc)).collect::<Vec<_>>());
        prop_assert_eq!(figures(measured), figures(inspected));
    }
}

fn cognitive_of(path: &str, text: &str) -> u32 {
    let language = Language::by_extension(path.as_ref()).unwrap();
    crate::syntax::cognitive::complexity(super::tree(path, language, text).unwrap().root())
}

#[test]
fn nesting_costs_and_a_chain_does_not() {
    assert_eq!(
        cognitive_of("m.py", "def f(a):\n for x in a:\n  if x:\n   g()\n  elif a:\n   g()\n  else:\n   g()\n"),
        5
    );
    assert_eq!(cognitive_of("m.js", "function f(a) { return a && b && c || d ? f(1) : () => { if (a) g() } }"), 7);
    assert_eq!(
        cognitive_of("m.go", "package m\nfunc f(a int) { switch a { case 1: if a > 0 { g() }; case 2: g() } }\n"),
        3
    );
    assert_eq!(cognitive_of("m.rs", "fn f() { 'a: loop { while x { if y { continue 'a; } } } }"), 7);
    assert_eq!(cognitive_of("M.java", "class M { void f() { try { g(); } catch (E e) { if (a) g(); } } }"), 3);
}
