//! A place in which commands run: the user's root, or its counterpart in a workspace.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::mirror::Workspace;
use super::redirect;
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{self, Env, Extras, Outcome};
use crate::base::root::Root;
use crate::project::commands::{self, Extent};

#[derive(Clone)]
pub struct WorkDir {
    pub folder: PathBuf,
    pub env: Env,
    /// The folder of bridge's helper files, which `env` may name. `None` in the root itself.
    pub tools: Option<PathBuf>,
    /// The user's root and the workspace's top. `None` in the root itself.
    pub(super) stands_for: Option<(Root, PathBuf)>,
}

impl WorkDir {
    pub fn root(root: &Root) -> WorkDir {
        WorkDir { folder: root.path.clone(), env: Vec::new(), tools: None, stands_for: None }
    }

    pub(super) fn of(root: &Root, workspace: &Workspace) -> std::io::Result<WorkDir> {
        Ok(WorkDir {
            folder: workspace.top.join(root.in_git("")).components().collect(),
            env: redirect::environment(root, &workspace.top, &workspace.tools())?,
            tools: Some(workspace.tools()),
            stands_for: Some((root.clone(), workspace.top.clone())),
        })
    }

    /// The copy of the checkout in `folder`, which stays until its owner removes it. It is made if there is none yet.
    pub fn lasting(root: &Root, folder: &Path) -> std::io::Result<WorkDir> {
        WorkDir::of(root, &Workspace::lasting(root, folder)?)
    }

    /// A command that was written for the root, as it must read here.
    pub fn translate(&self, command: &str) -> String {
        match &self.stands_for {
            Some((root, top)) => redirect::command(command, root, top),
            None => command.to_owned(),
        }
    }

    /// Runs a script that is already meant for this place.
    pub fn run_script(&self, script: &str, limit: Duration, env: &[(&'static str, String)]) -> Result<Outcome> {
        let extras = Extras { env: [&self.env, env].concat(), output_bytes: commands::OUTPUT_BYTES, stdin: None };
        exec::run_with(script, &self.folder, limit, extras).map_err(|error| {
            let hint = "Check that /bin/sh runs, and that the root still exists.";
            Refusal::new(Code::ValidationFailed, format!("cannot start a command: {error}"), hint)
        })
    }

    pub fn run_check(&self, command: &str, extent: Extent, limit: Duration) -> Result<Outcome> {
        self.run_script(&commands::script(&self.translate(command), &self.folder, extent), limit, &[])
    }
}
