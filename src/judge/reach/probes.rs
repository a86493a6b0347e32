//! Plants probes in source text. A probe that runs leaves a file, so any runner and any process will do.
//! Where it can, it notes in that file which test is running.

use std::io;

use tempfile::TempDir;

use super::Insertions;
use crate::graph::index::File;

const NOTE_BYTES: u64 = 16 << 10;

pub struct Probes {
    folder: TempDir,
    /// For each probe, its file's number and its site.
    planted: Vec<(usize, usize)>,
}

/// A temporary folder whose path can go into a string literal of any language.
pub fn plain_folder(prefix: &str) -> io::Result<TempDir> {
    let is_plain =
        |path: &str| path.starts_with('/') && path.chars().all(|c| c.is_ascii_alphanumeric() || "/_-.".contains(c));
    let parent = Some(std::env::temp_dir()).filter(|it| it.to_str().is_some_and(is_plain)).unwrap_or("/tmp".into());
    // What is written there may hold secrets.
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(parent)
}

impl Probes {
    pub fn new() -> io::Result<Probes> {
        Ok(Probes { folder: plain_folder("bridge-probes-")?, planted: Vec::new() })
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
        Some(with_probes(file, &fill(&table.header), Insertions::default(), call)? + &fill(&table.footer))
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

/// The text of `file` with `header`, `insertions`, and the call that `call` gives for each site. `None` if nothing goes in.
pub fn with_probes(
    file: &File,
    header: &str,
    mut insertions: Insertions,
    mut call: impl FnMut(usize) -> Option<String>,
) -> Option<String> {
    let (survey, forms) = (&file.survey, &file.language?.family().table.probes.forms);
    for (index, site) in survey.sites.iter().enumerate() {
        let Some(probe) = &site.probe else { continue };
        let Some((before, after)) = forms.get(&*probe.form) else { continue };
        let Some(call) = call(index) else { continue };
        insertions.wrap(probe.around.clone(), before.replace("{call}", &call), after.replace("{call}", &call));
    }
    if insertions.is_empty() {
        return None;
    }
    insertions.insert(survey.header, header);
    Some(insertions.apply(&survey.text, 0..survey.text.len()))
}
