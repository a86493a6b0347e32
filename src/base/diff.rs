//! Differences between two sequences.

use std::collections::HashMap;
use std::fmt::Write;
use std::hash::Hash;
use std::time::{Duration, Instant};

use similar::udiff::UnifiedHunkHeader;
pub use similar::{Algorithm, DiffOp, DiffTag};

const CONTEXT_LINES: usize = 3;
const UNIFIED_TIME: Duration = Duration::from_secs(2);

/// Compares numbers in place of the items: `similar` compiles all its algorithms anew for each type of item, which
/// takes longer than most crates do.
pub fn align<T: Hash + Eq>(algorithm: Algorithm, old: &[T], new: &[T], deadline: Instant) -> Vec<DiffOp> {
    let mut numbers = HashMap::new();
    let [old, new] = [old, new].map(|items| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        items.iter().map(number).collect::<Vec<usize>>()
    });
    similar::capture_diff_slices_deadline(algorithm, &old, &new, Some(deadline))
}

/// The hunks of a unified diff of two texts with LF line ends.
pub fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let operations = align(Algorithm::Myers, &old, &new, Instant::now() + UNIFIED_TIME);
    let mut text = String::new();
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let _ = writeln!(text, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let _ = write!(text, "{}{}", change.tag(), change.value());
            if !change.value().ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    text
}
