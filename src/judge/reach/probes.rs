//! Plants probes in source text. A probe that runs leaves a file, so any runner and any process will do.
//! Where it can, it notes in that file which test is running.

use std::cmp::Reverse;
use std::io;

use tempfile::TempDir;

use crate::graph::index::File;

const NOTE_BYTES: u64 = 16 << 10;

pub struct Probes {
    folder: TempDir,
    /// For each probe, its file's number and its site.
    planted: Vec<(usize, usize)>,
}

impl Probes {
    pub fn new() -> io::Result<Probes> {
        // The path goes into string literals of every language.
        let is_plain =
            |path: &str| path.starts_with('/') && path.chars().all(|c| c.is_ascii_alphanumeric() || "/_-.".contains(c));
        let parent = Some(std::env::temp_dir()).filter(|it| it.to_str().is_some_and(is_plain)).unwrap_or("/tmp".into());
        Ok(Probes {
            folder: tempfile::Builder::new().prefix("bridge-probes-").tempdir_in(parent)?,
            planted: Vec::new(),
        })
    }

    /// The text of `file` with a probe at each site that `wanted` accepts; `None` if there is no such site.
    pub fn plant(&mut self, number: usize, file: &File, wanted: impl Fn(usize) -> bool) -> Option<String> {
        let table = &file.language?.family().table.probes;
        let folder = self.folder.path().to_string_lossy();
        let fill = |text: &str| text.replace("{file}", &number.to_string()).replace("{folder}", &folder);
        let call = |site: usize| {
            wanted(site).then(|| {
                self.planted.push((number, site));
                fill(&table.call).replace("{id}", &(self.planted.len() - 1).to_string())
            })
        };
        Some(with_probes(file, &fill(&table.header), call)? + &fill(&table.footer))
    }

    /// The sites of a file whose probes have run, in order, each with its note.
    pub fn notes(&self, number: usize) -> Vec<(usize, String)> {
        let mut notes = Vec::new();
        let mut note = Vec::new();
        for entry in std::fs::read_dir(self.folder.path()).into_iter().flatten().flatten() {
            let id = entry.file_name().to_str().and_then(|name| name.parse::<usize>().ok());
            if let Some(&(file, site)) = id.and_then(|id| self.planted.get(id))
                && file == number
            {
                // Some probes leave a folder, and so no note.
                let _ = crate::base::platform::read_start(&entry.path(), NOTE_BYTES, &mut note);
                notes.push((site, String::from_utf8_lossy(&note).into_owned()));
            }
        }
        notes.sort_unstable();
        notes
    }

    pub fn hits(&self, number: usize) -> Vec<usize> {
        self.notes(number).into_iter().map(|(site, _)| site).collect()
    }
}

/// The text of `file` with `header`, and with the call that `call` gives for each site. `None` if it gives none.
pub fn with_probes(file: &File, header: &str, mut call: impl FnMut(usize) -> Option<String>) -> Option<String> {
    let (survey, forms) = (&file.survey, &file.language?.family().table.probes.forms);
    // At one offset, what closes comes first, from the inside out, and then what opens, from the outside in.
    let mut insertions = Vec::new();
    for (index, site) in survey.sites.iter().enumerate() {
        let Some(probe) = &site.probe else { continue };
        let Some((before, after)) = forms.get(&*probe.form) else { continue };
        let Some(call) = call(index) else { continue };
        let (length, order) = (probe.around.len() as i64, index as i64);
        insertions.push(((probe.around.start, 2, Reverse(length), order), before.replace("{call}", &call)));
        insertions.push(((probe.around.end, 0, Reverse(-length), -order), after.replace("{call}", &call)));
    }
    if insertions.is_empty() {
        return None;
    }
    insertions.push(((survey.header, 1, Reverse(0), 0), header.to_owned()));
    insertions.sort();
    let (mut text, mut done) = (String::new(), 0);
    for ((at, ..), insertion) in &insertions {
        text.extend([&survey.text[done..*at], insertion]);
        done = *at;
    }
    Some(text + &survey.text[done..])
}
