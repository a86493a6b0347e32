//! `bridge why`.

use std::io::{self, Write};

use super::global::Global;
use super::{output, progress};
use crate::base::error::Result;
use crate::graph::index::why::{Explanation, Verdict};
use crate::project::config::{Flags, Settings};
use crate::propose::suggest;
use crate::store::txn;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bridge why --whole-program Cart.total\n  bridge why --whole-program src/cart.ts")]
pub struct Args {
    /// The name of a definition, a dependency, a translation key or a class, or the path of a file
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
    let index = progress::during("reading the code", || suggest::load(&root, &settings, &workers));
    index.check_complete()?;
    let why = index.view().with_resources().why(&root.file_named(&args.target).unwrap_or(args.target))?;
    output::result(global, &why, |out| why.answers.iter().try_for_each(|it| text(it, out))).map(|()| 0)
}

fn text(Explanation { target, verdict, rule, doubt, chain }: &Explanation, out: &mut dyn Write) -> io::Result<()> {
    let name =
        target.name.as_ref().map_or(target.path.clone(), |name| format!("`{name}` ({}:{})", target.path, target.line));
    let rule = rule.as_deref().unwrap_or_default();
    let doubt = doubt.as_ref().map_or(String::new(), |id| format!(" (a guess, which --dismiss {id} takes back)"));
    match verdict {
        Verdict::Dead => return output::line(out, &format!("{name} is dead: no entry point leads to it")),
        Verdict::Kept => return output::line(out, &format!("{name} stays: {rule}{doubt}")),
        Verdict::Used => output::line(out, &format!("{name} is used{doubt}:"))?,
        Verdict::TestOnly => output::line(out, &format!("{name} is used only by tests:"))?,
    }
    for (number, step) in chain.iter().enumerate() {
        let place = format!("  {}:{} {}", step.path, step.line, step.name.as_deref().unwrap_or_default());
        let note = if number == 0 { format!(" ({rule})") } else { String::new() };
        output::line(out, &format!("{}{note}", place.trim_end()))?;
    }
    Ok(())
}
