//! The hot paths, on the samples of the metric cases. With `BRIDGE_PARSE=FOLDER`, it only runs our parsers over that
//! folder, which is the floor under `measure`.

// The library exports none of this, so its modules are built in.
#![allow(dead_code, unused_imports)]

#[path = "../src/analysis/mod.rs"]
mod analysis;
#[path = "../src/error.rs"]
mod error;
#[path = "../src/language/mod.rs"]
mod language;
#[path = "../src/text.rs"]
mod text;

use std::hint::black_box;
use std::path::Path;

use criterion::{Criterion, Throughput};
use language::Language;
use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
use rayon::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn parse(path: &Path, text: &str) {
    let grammar = match path.extension().and_then(|it| it.to_str()) {
        Some("py") => return drop(black_box(ruff_python_parser::parse_module(text))),
        Some("rs") => tree_sitter_rust::LANGUAGE,
        Some("go") => tree_sitter_go::LANGUAGE,
        Some("java") => tree_sitter_java::LANGUAGE,
        _ => {
            let (arena, kind) =
                (oxc_allocator::Allocator::default(), oxc_span::SourceType::from_path(path).unwrap_or_default());
            return drop(black_box(oxc_parser::Parser::new(&arena, text, kind).parse()));
        }
    };
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar.into()).expect("the grammar fits");
    black_box(parser.parse(text, None));
}

fn parse_folder(folder: &Path) {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let paths: Vec<_> = entries.map(|it| it.into_path()).filter(|it| Language::by_extension(it).is_some()).collect();
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().expect("threads start");
    pool.install(|| {
        paths.par_iter().for_each(|path| std::fs::read_to_string(path).iter().for_each(|text| parse(path, text)))
    });
}

fn main() {
    let allocator = tree_sitter::Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: the four functions are of one family, and there is no other thread or tree-sitter object yet.
    unsafe { tree_sitter::set_allocator(Some(allocator)) };
    if let Some(folder) = std::env::var_os("BRIDGE_PARSE") {
        return parse_folder(folder.as_ref());
    }
    let cases = include_str!("../fixtures/cases/metrics.txt").split("\n=== ");
    let samples: Vec<_> = cases.filter_map(|case| case.split_once("\n--- ")?.1.split_once('\n')).collect();
    let mut criterion = Criterion::default().configure_from_args();
    for language in language::ALL.iter() {
        let own: Vec<_> =
            samples.iter().filter(|(path, _)| Language::by_extension(path.as_ref()) == Some(language)).collect();
        let mut group = criterion.benchmark_group(language.name());
        group.throughput(Throughput::Bytes(own.iter().map(|(_, text)| text.len() as u64).sum()));
        let mut bench = |name: &str, work: &dyn Fn(&str, &str)| {
            group.bench_function(name, |it| it.iter(|| own.iter().for_each(|(path, text)| work(path, text))));
        };
        bench("decode", &|_, text| drop(black_box(text::decode(text.as_bytes(), true))));
        bench("parse", &|path, text| parse(path.as_ref(), text));
        bench("measure", &|path, text| drop(black_box(analysis::measure(path, language, text.as_bytes()))));
        bench("inspect", &|path, text| drop(black_box(analysis::inspect(path, language, text.as_bytes(), &[]))));
        bench("survey", &|path, text| drop(black_box(analysis::survey(path, Some(language), text.as_bytes()))));
        group.finish();
    }
    criterion.final_summary();
}
