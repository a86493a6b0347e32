//! Whatever the gates call dead changes no output. Random programs are run before and after to show that.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::project::{Project, replace};

const SEEDS: u8 = 4;
const PIECES: usize = 14;
/// How many pieces of each program are sent to `apply` for deletion.
const DELETIONS: usize = 6;

/// In a piece, `#` is its own number and `@` that of an earlier one. Each defines `_f#`, unless it is a plain statement.
const PYTHON: [&str; 9] = [
    "def _f#():\n    return #\n",
    "def _f#():\n    return _f@() + #\n    print('never #')\n",
    "def _f#():\n    if False:\n        print('never #')\n    else:\n        print('else #')\n    return #\n",
    "def _f#():\n    return len(list(_g#()))\ndef _g#():\n    return\n    yield #\n",
    "_f# = lambda: #\n",
    "_f# = print('effect #') or _f@\n",
    "class _C#:\n    print('class #')\n    def _m(self):\n        return #\n_f# = _C#()._m\n",
    "def _f#(_f@=lambda: -#):\n    return _f@()\n",
    "print(#, _f@())\n",
];
const JAVASCRIPT: [&str; 10] = [
    "function _f#() {\n  return #;\n}\n",
    "function _f#() {\n  return _f@() + inner();\n  console.log('never #');\n  function inner() { return # }\n}\n",
    "function _f#() {\n  if (false) {\n    var hidden = 1;\n  }\n  return typeof hidden + #;\n}\n",
    "const _f# = () => #;\n",
    "const _f# = (console.log('effect #'), _f@);\n",
    "class _C# {\n  static { console.log('class #') }\n}\nconst _f# = _f@;\n",
    "function _f#() {}\n[#].forEach((n) => console.log(n));\n",
    "function _f#() {}\n(console).log(#, _f@());\n",
    "function _f#() {}\n`#`.split().map((n) => console.log(n));\n",
    "console.log(#, _f@());\n",
];

fn pieces(random: &mut TestRng, templates: &[&str]) -> Vec<String> {
    let mut choose = |count: usize| random.next_u32() as usize % count;
    let mut pieces = vec![templates[0].replace('#', "100")];
    let mut defined = vec![100];
    for number in 101..100 + PIECES {
        let template = templates[choose(templates.len())];
        let earlier = defined[choose(defined.len())];
        pieces.push(template.replace('#', &number.to_string()).replace('@', &earlier.to_string()));
        if template.contains("_f#") {
            defined.push(number);
        }
    }
    pieces
}

fn check(path: &str, command: &str, templates: &[&str], style: fn(&str) -> String) {
    let (mut deleted, mut simplified) = (0, 0);
    for seed in 0..SEEDS {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let pieces: Vec<_> = pieces(&mut random, templates).iter().map(|piece| style(piece)).collect();
        let project = Project::new(&[(path, &pieces.concat())]);
        let output = project.shell(command);
        for piece in pieces.iter().rev().step_by(2).take(DELETIONS) {
            if project.apply(&[replace(path, piece, "")], &["--require-evidence", "--no-validate"]).status == 0 {
                assert_eq!(project.try_shell(command).stdout, output, "seed {seed}, without\n{piece}");
                project.shell("git checkout -q .");
                deleted += 1;
            }
        }
        project.run(&["simplify", "--yes", "--validate", "true"]).ends(0, "");
        assert_eq!(project.shell(command), output, "seed {seed}, simplified to\n{}", project.read(path));
        simplified += usize::from(project.read(path) != pieces.concat());
    }
    assert!(deleted > 0 && simplified > 0, "nothing was called dead");
}

#[test]
fn in_python() {
    check("m.py", "python3 m.py", &PYTHON, str::to_owned);
}

#[test]
fn in_javascript() {
    check("m.mjs", "node m.mjs", &JAVASCRIPT, str::to_owned);
}

#[test]
fn in_javascript_without_semicolons() {
    check("m.mjs", "node m.mjs", &JAVASCRIPT, |piece| piece.replace(";\n", "\n"));
}
