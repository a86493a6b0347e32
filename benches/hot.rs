//! The hot commands, on a project made of the samples of the metric cases.

use std::path::Path;
use std::process::{Command, Stdio};

use criterion::{BatchSize, Criterion, Throughput};

const COPIES: usize = 50;

/// Writes the samples with this extension, and returns their size.
fn write_project(folder: &Path, extension: &str) -> u64 {
    let cases = include_str!("../fixtures/cases/metrics.txt").split("\n=== ");
    let samples = cases.filter_map(|case| case.split_once("\n--- ")?.1.split_once('\n'));
    let mut bytes = 0;
    for (number, (_, text)) in samples.filter(|(path, _)| path.ends_with(extension)).enumerate() {
        for copy in 0..COPIES {
            let package = folder.join(format!("p{copy}"));
            std::fs::create_dir_all(&package).expect("the folder is writable");
            std::fs::write(package.join(format!("m{number}{extension}")), text).expect("the folder is writable");
            bytes += text.len() as u64;
        }
    }
    bytes
}

fn run(command: &str, project: &Path, cache: &Path) {
    let mut bridge = Command::new(env!("CARGO_BIN_EXE_bridge"));
    bridge.arg(command).current_dir(project).env("XDG_CACHE_HOME", cache).stdout(Stdio::null()).stderr(Stdio::null());
    assert!(bridge.status().expect("bridge starts").success());
}

fn main() {
    let new_folder = || tempfile::tempdir().expect("the temporary folder is writable");
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for extension in [".py", ".js", ".ts", ".rs", ".go", ".java"] {
        let (project, warm_cache) = (new_folder(), new_folder());
        let mut group = criterion.benchmark_group(&extension[1..]);
        group.throughput(Throughput::Bytes(write_project(project.path(), extension)));
        for command in ["measure", "suggest"] {
            group.bench_function(format!("{command}, cold"), |bencher| {
                bencher.iter_batched_ref(
                    new_folder,
                    |cache| run(command, project.path(), cache.path()),
                    BatchSize::PerIteration,
                );
            });
            group.bench_function(format!("{command}, warm"), |bencher| {
                bencher.iter(|| run(command, project.path(), warm_cache.path()))
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
