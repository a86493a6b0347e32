//! `bridge refs`.

use std::io::{self, Write};

use super::global::Global;
use super::{output, progress};
use crate::base::error::{Result, counted};
use crate::graph::index::Index;
use crate::graph::index::query::{self, Answer};
use crate::project::config::{Flags, Settings};
use crate::store::txn;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bridge refs _parse_line\n  bridge refs Cart.total\n  bridge refs src/cart.py")]
pub struct Args {
    /// A name, or the path of a source file
    #[arg(value_name = "NAME|FILE")]
    target: String,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let (root, workers) = (global.root()?, global.workers());
    if let Some(warning) = txn::pending_warning(&root) {
        output::notify(warning);
    }
    let settings = Settings::load(&root, &args.flags)?;
    let mut index = Index::new(&root, &settings, &workers);
    index.add_absent_files(&root);
    let answer = progress::during("searching", || match root.file_named(&args.target) {
        Some(path) => query::by_file(&mut index, &path),
        None => query::by_name(&mut index, &args.target),
    })?;
    output::result(global, &answer, |out| text(&answer, out)).map(|()| 0)
}

fn text(answer: &Answer, out: &mut dyn Write) -> io::Result<()> {
    for it in &answer.definitions {
        let implicit = it.implicit_use.as_ref().map_or(String::new(), |cause| format!(" ({cause})"));
        output::line(out, &format!("{}:{}: defines {}{implicit}", it.path, it.line, it.name))?;
    }
    for it in &answer.users {
        output::line(
            out,
            &format!("{}:{}: {}{}", it.path, it.line, if it.certain { "" } else { "(perhaps) " }, it.text),
        )?;
    }
    writeln!(out, "{} in {}", counted(answer.users.len(), "use"), counted(answer.files.len(), "file"))
}
