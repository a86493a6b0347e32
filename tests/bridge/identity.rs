//! A rollback and an undo give back every byte and mode, and a kept edit changes only its match.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::project::{Project, create, delete, replace};

#[derive(Clone, Debug)]
enum Fate {
    Edited(Index, Vec<String>),
    Deleted,
    Replaced,
    GetsNeighbour,
}

#[derive(Clone, Debug)]
struct File {
    lines: Vec<String>,
    line_end: &'static str,
    encoding: &'static str,
    mode: u32,
    fate: Fate,
}

impl File {
    fn bytes(&self, text: &str) -> Vec<u8> {
        // The last line has no end, and makes Latin-1 recognisable.
        let text = format!("{text}é.").replace('\n', self.line_end);
        let utf16 =
            |bytes: fn(u16) -> [u8; 2]| [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect();
        match self.encoding {
            "utf-16le" => utf16(u16::to_le_bytes),
            "utf-16be" => utf16(u16::to_be_bytes),
            "latin-1" => text.chars().map(|c| c as u8).collect(),
            "bom" => format!("\u{FEFF}{text}").into_bytes(),
            _ => text.into_bytes(),
        }
    }
}

fn file() -> impl Strategy<Value = File> {
    let lines = |least| prop::collection::vec("[a-c é\t]{0,6}", least..5);
    let fate = prop_oneof![
        3 => (any::<Index>(), lines(0)).prop_map(|(at, lines)| Fate::Edited(at, lines)),
        2 => select(vec![Fate::Deleted, Fate::Replaced, Fate::GetsNeighbour]),
    ];
    let (ends, encodings) =
        (select(vec!["\n", "\r\n", "\r"]), select(vec!["utf-8", "bom", "latin-1", "utf-16le", "utf-16be"]));
    (lines(1), ends, encodings, select(vec![0o644, 0o600, 0o755, 0o664]), fate)
        .prop_map(|(lines, line_end, encoding, mode, fate)| File { lines, line_end, encoding, mode, fate })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn rollback_and_undo_are_the_identity(files in prop::collection::vec(file(), 1..6), git: bool) {
        let project = if git { Project::new(&[]) } else { Project::without_git(&[]) };
        let (mut operations, mut edited) = (Vec::new(), Vec::new());
        for (index, file) in files.iter().enumerate() {
            let path = format!("d{}/f{index}.txt", index % 2);
            let lines: Vec<_> = file.lines.iter().enumerate().map(|(number, line)| format!("<{number}>{line}\n")).collect();
            project.write(&path, file.bytes(&lines.concat()));
            std::fs::set_permissions(project.path(&path), PermissionsExt::from_mode(file.mode)).unwrap();
            match &file.fate {
                Fate::Edited(at, new) => {
                    let (old, new) = (at.get(&lines), new.iter().flat_map(|line| [line, "\n"]).collect::<String>());
                    operations.push(replace(&path, old, &new));
                    edited.push((path, file.mode, file.bytes(&lines.concat().replace(old, &new))));
                }
                Fate::Deleted => operations.push(delete(&path)),
                Fate::Replaced => operations.extend([delete(&path), create(&path, "anew")]),
                Fate::GetsNeighbour => operations.push(create(&format!("{path}.d/deep/new.txt"), "new")),
            }
        }
        let before = project.tree();
        project.apply(&operations, &["--validate", "false"]).ends(2, "VALIDATION_FAILED");
        prop_assert_eq!(&project.tree(), &before);

        project.apply(&operations, &["--validate", "true"]).ends(0, "");
        let after = project.tree();
        for (path, mode, bytes) in edited {
            prop_assert_eq!(&after[std::path::Path::new(&path)], &(0o100_000 | mode, bytes));
        }
        project.run(&["undo"]).ends(0, "");
        prop_assert_eq!(project.tree(), before);
    }
}
