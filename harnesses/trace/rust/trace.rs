//! Records episodes while the tests run. It is a module of the project's crate, whatever its edition, and with no `std` too.

extern crate std as s;

use self::s::prelude::v1::*;

use self::s::cell::RefCell;
use self::s::collections::{BTreeMap, BTreeSet};
use self::s::fmt::{self, Debug, Write as _};
use self::s::future::Future;
use self::s::io::Write as _;
use self::s::pin::Pin;
use self::s::sync::{Arc, Mutex};
use self::s::task::{Context, Poll};
use self::s::{format, thread};

const FOLDER: &str = "{folder}";
const EPISODES: usize = 5000;
const EPISODES_OF_A_TEST: usize = 200;
const CALLS: usize = 300;
const SHOWN_TEXT: usize = 2000;
pub const UNKNOWN: &str = "{\"$unknown\":true}";

#[derive(Default)]
struct Episode {
    head: String,
    /// Each with the name of its function.
    calls: Vec<(&'static str, String)>,
    marks: BTreeSet<u32>,
}

type Shared = Option<Arc<Mutex<Episode>>>;

s::thread_local!(static CURRENT: RefCell<Shared> = const { RefCell::new(None) });
s::thread_local!(static IS_SHOWING: s::cell::Cell<bool> = const { s::cell::Cell::new(false) });
static COUNTS: Mutex<BTreeMap<(u32, String), usize>> = Mutex::new(BTreeMap::new());

fn current() -> Shared {
    CURRENT.try_with(|it| it.borrow().clone()).ok().flatten().filter(|_| !IS_SHOWING.with(|it| it.get()))
}

fn with_current(work: impl FnOnce(&mut Episode)) {
    if let Some(Ok(mut episode)) = current().as_ref().map(|it| it.lock()) {
        work(&mut episode);
    }
}

fn quote(text: &str) -> String {
    let mut quoted = String::from("\"");
    for c in text.chars() {
        let _ = if c < ' ' || c == '"' || c == '\\' {
            s::write!(quoted, "\\u{:04x}", c as u32)
        } else {
            quoted.write_char(c)
        };
    }
    quoted + "\""
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() > SHOWN_TEXT {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}

/// `(&Show(&value)).shown()` uses `Debug` where the type has it.
pub struct Show<'a, T: ?Sized>(pub &'a T);

pub trait ByDebug {
    fn shown(&self) -> String;
}

pub trait ByNothing {
    fn shown(&self) -> String {
        UNKNOWN.into()
    }
}

impl<T: Debug + ?Sized> ByDebug for Show<'_, T> {
    fn shown(&self) -> String {
        let mut text = Bounded(String::new());
        let was_showing = IS_SHOWING.with(|it| it.replace(true));
        let _ = s::write!(text, "{:?}", self.0);
        IS_SHOWING.with(|it| it.set(was_showing));
        format!("{{\"$debug\":{}}}", quote(&text.0))
    }
}

impl<T: ?Sized> ByNothing for &Show<'_, T> {}

fn fields(values: &[(&str, String)]) -> String {
    let fields: Vec<_> = values.iter().map(|(name, value)| format!("\"{}\":{}", name, value)).collect();
    format!("{{{}}}", fields.join(","))
}

/// One running function. It holds the episode if that began here.
pub struct Frame(Shared);

/// Joins the episode that is running, and says whether a new one is wanted.
pub fn enter(function: u32, name: &str, is_compared: bool) -> bool {
    if current().is_some() {
        // The last call may turn out to stay in the region.
        with_current(|episode| {
            if episode.calls.last().is_some_and(|(callee, _)| callee.rsplit([':', '.']).next() == Some(name)) {
                episode.calls.pop();
            }
        });
        return false;
    }
    let (Ok(mut counts), true) = (COUNTS.lock(), is_compared && !IS_SHOWING.with(|it| it.get())) else { return false };
    let total: usize = counts.values().sum();
    let count = counts.entry((function, thread::current().name().unwrap_or("").into())).or_insert(0);
    let is_wanted = *count < EPISODES_OF_A_TEST && total < EPISODES;
    *count += usize::from(is_wanted);
    is_wanted
}

pub fn begin(function: u32, inputs: &[(&str, String)]) -> Frame {
    let test = quote(thread::current().name().unwrap_or(""));
    let head = format!("\"function\":{},\"test\":{},\"inputs\":{}", function, test, fields(inputs));
    Frame(Some(Arc::new(Mutex::new(Episode { head, ..Episode::default() }))))
}

pub fn idle() -> Frame {
    Frame(None)
}

/// Makes an episode the current one for as long as it lives.
struct Running(Option<Shared>);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(outer) = self.0.take() {
            CURRENT.with(|it| it.replace(outer));
        }
    }
}

impl Frame {
    fn resume(&self) -> Running {
        Running(self.0.clone().map(|episode| CURRENT.with(|it| it.replace(Some(episode)))))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_some()
    }

    pub fn run<T>(&self, body: impl FnOnce() -> T) -> T {
        let _running = self.resume();
        body()
    }

    pub fn poll<F: Future>(&self, body: F) -> Polled<'_, F> {
        Polled(self, Box::pin(body))
    }

    pub fn leave(&mut self, result: String, afterwards: &[(&str, String)]) {
        self.write(&format!("{{\"returns\":{}}},\"afterwards\":{}", result, fields(afterwards)));
    }

    fn write(&mut self, outcome: &str) {
        let Some(shared) = self.0.take() else { return };
        let Ok(episode) = shared.lock() else { return };
        let calls: Vec<_> = episode.calls.iter().map(|(_, call)| call.as_str()).collect();
        let marks: Vec<_> = episode.marks.iter().collect();
        let rest = format!("\"calls\":[{}],\"marks\":{:?},\"isCut\":{}", calls.join(","), marks, calls.len() >= CALLS);
        let line = format!("{{{},{},\"outcome\":{}}}\n", episode.head, rest, outcome);
        let path = format!("{}/episodes/{}", FOLDER, s::process::id());
        let _ = s::fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|mut it| it.write_all(line.as_bytes()));
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        if thread::panicking() {
            self.write("{\"crashes\":\"a panic\"}");
        }
    }
}

pub struct Polled<'a, F>(&'a Frame, Pin<Box<F>>);

impl<F: Future> Future for Polled<'_, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let _running = self.0.resume();
        self.1.as_mut().poll(context)
    }
}

/// Tells the compiler what type an `async` block gives. It never runs.
pub fn never<T>() -> T {
    s::process::abort()
}

pub fn hit(mark: u32) -> bool {
    with_current(|episode| {
        episode.marks.insert(mark);
    });
    true
}

pub fn test(mark: u32, value: bool) -> bool {
    hit(mark + u32::from(value));
    value
}

/// Whether a call on `receiver` is to be noted: an episode is running, and the receiver is no collection, text or number.
pub fn is_outside<T: ?Sized>(_receiver: &T) -> bool {
    let mut name = s::any::type_name::<T>().trim_start_matches('&').trim_start_matches("mut ");
    for pointer in ["alloc::boxed::Box<", "alloc::sync::Arc<", "alloc::rc::Rc<"] {
        name = name.trim_start_matches(pointer);
    }
    let is_standard = ["core::", "alloc::", "std::collections", "std::path", "["].iter().any(|it| name.starts_with(it));
    is_tracing() && !is_standard && name.contains("::")
}

pub fn is_tracing() -> bool {
    current().is_some()
}

pub fn call(callee: &'static str, kind: &str, arguments: &[String]) {
    let call = format!("{{\"callee\":\"{}\",\"kind\":\"{}\",\"arguments\":[{}]}}", callee, kind, arguments.join(","));
    with_current(|episode| {
        if episode.calls.len() < CALLS {
            episode.calls.push((callee, call));
        }
    });
}
