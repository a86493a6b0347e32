//! What the stages share: the project, the options, the tester, and the way to write.

use std::collections::{BTreeMap, HashMap};

use super::options::Options;
use super::tester::Tester;
use crate::base::error::Result;
use crate::base::exec::{self, interrupt};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::judge::behaviour::Memory;
use crate::judge::reach::Lcov;
use crate::project::config::{PathSet, Settings};
use crate::project::scan::Workers;
use crate::store::change::Plan;
use crate::store::repository::Checkout;
use crate::store::scratch::Lab;
use crate::store::txn::Transaction;
use crate::syntax::rewrite::assumption::Assumption;

/// The lines of a linter's output that have a position, by their text without numbers, as code moves.
pub type Complaints = BTreeMap<String, Vec<String>>;

/// `apply` takes one change through the stages with it, and `simplify` many.
pub struct Job<'a> {
    pub root: &'a Root,
    pub settings: &'a Settings,
    pub options: &'a Options,
    pub workers: &'a Workers,
    pub notify: Notify<'a>,
    /// `None` for a dry run, which writes and runs nothing.
    pub checkout: Option<&'a Checkout>,
    pub coverage: Option<Lcov>,
    /// What follows from the settings' assumptions, for the change at hand.
    pub constants: Vec<Assumption>,
    pub tester: Tester<'a>,
    /// While a change is sifted, what its comparisons have done so far.
    pub(super) memory: Option<Memory>,
    /// By its command, what a linter says of the checkout as it is.
    pub(super) known_complaints: HashMap<String, Option<Complaints>>,
}

/// What becomes of a change in the root if all goes well.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Keep,
    RollBack,
}

/// What came of a transaction. After a refusal the files are as they were, unless its code is fatal.
pub struct Written {
    /// Its id, if it wrote anything.
    pub transaction: Option<String>,
    pub result: Result<()>,
}

impl Written {
    pub fn is_rolled_back(&self) -> bool {
        self.transaction.is_some() && self.result.as_ref().is_err_and(|refusal| !refusal.code.is_fatal())
    }
}

impl<'a> Job<'a> {
    /// It has no checks yet.
    pub fn new(
        root: &'a Root,
        settings: &'a Settings,
        options: &'a Options,
        workers: &'a Workers,
        notify: Notify<'a>,
        checkout: Option<&'a Checkout>,
    ) -> Self {
        let lab = Lab::new(root, settings, options.lab, notify);
        let tester = Tester::new(root, lab, settings.timeout(options.timeout_ms), notify);
        let (coverage, constants, memory, known_complaints) = Default::default();
        Job {
            root,
            settings,
            options,
            workers,
            notify,
            checkout,
            coverage,
            constants,
            tester,
            memory,
            known_complaints,
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.checkout.is_none()
    }

    pub(super) fn checkout(&self) -> &'a Checkout {
        self.checkout.expect("a dry run ends with the gates")
    }

    pub(super) fn allowed_paths(&self) -> Option<&'a PathSet> {
        self.options.allowed_paths.as_ref().or(self.settings.allowed_paths.as_ref())
    }

    /// The checks as one command, without secrets.
    pub fn shown_command(&self) -> Option<String> {
        self.tester.command().as_deref().map(exec::mask)
    }

    /// Fails if unproven code must stay out of the user's files, as it must unless the command or the user says otherwise.
    pub fn check_root_is_allowed(&self) -> Result<()> {
        if self.options.isolated { self.tester.lab.check_in_place() } else { Ok(()) }
    }

    /// Does `work` while `plan` is in the user's files. Whatever goes wrong, the plan is rolled back.
    pub fn transact(&mut self, plan: &Plan, then: Then, work: &mut dyn FnMut(&mut Self) -> Result<()>) -> Written {
        let checkout = self.checkout();
        let mut id = None;
        let result = checkout.store().and_then(|store| {
            let mut transaction = Transaction::new(&store, plan, self.options.run.as_deref())?;
            let written = transaction.write();
            if written.is_ok() || transaction.has_written() {
                id = Some(transaction.id().to_owned());
            }
            let outcome = written.and_then(|()| {
                let (worked, intact) = transaction.watching(|| work(self));
                // What git has taken matters more than the verdict.
                checkout.check(Some(plan))?;
                worked?;
                intact?;
                if then == Then::Keep { transaction.commit() } else { interrupt::check() }
            });
            match (outcome, then) {
                (Ok(()), Then::Keep) => Ok(()),
                (Ok(()), Then::RollBack) => transaction.roll_back().trouble().map_or(Ok(()), Err),
                (Err(cause), _) => Err(transaction.roll_back().after(cause)),
            }
        });
        Written { transaction: id, result }
    }
}
