//! Runs bridge's programs on one version of a Rust crate, as an example of that crate. harnesses/README.md gives the
//! protocol. Rust has no reflection, so bridge writes a line for each public function, and those lines use this.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::iter::Peekable;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::Chars;

/// The messages of panics that the code did not ask for. They mark an input that it is not meant for.
const CRASHES: [&str; 8] =
    ["attempt to", "index out of", "byte index", "called `", "range ", "slice index", "capacity overflow", "begin <="];

/// JSON of nothing but arrays and strings.
#[derive(Clone, Default)]
pub struct Wire {
    text: String,
    items: Vec<Wire>,
}

impl Wire {
    fn read(json: &mut Peekable<Chars>) -> Option<Wire> {
        let mut wire = Wire::default();
        if json.next()? == '[' {
            while json.next_if_eq(&']').is_none() {
                json.next_if_eq(&',');
                wire.items.push(Wire::read(json)?);
            }
            return Some(wire);
        }
        loop {
            wire.text.push(match json.next()? {
                '"' => return Some(wire),
                '\\' => match json.next()? {
                    'u' => char::from_u32(u32::from_str_radix(&json.take(4).collect::<String>(), 16).ok()?)?,
                    escape => "\n\t\r\x08\x0c\"\\".chars().nth("ntrbf\"\\".find(escape)?)?,
                },
                other => other,
            });
        }
    }

    /// The value without what says how to wrap it. Here the type of the parameter says that.
    fn inner(&self) -> &Wire {
        if self.items[0].text == "as" {
            self.items[2].inner()
        } else {
            self
        }
    }

    fn part(&self, tags: &[&str]) -> Option<&Wire> {
        self.inner().items.get(1).filter(|_| tags.contains(&self.inner().items[0].text.as_str()))
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for c in text.chars() {
        if c < ' ' || c == '"' || c == '\\' {
            json += &format!("\\u{:04x}", c as u32);
        } else {
            json.push(c);
        }
    }
    json + "\""
}

/// A step's result, for as long as no later step has taken it.
type Slot = Rc<RefCell<Option<Box<dyn Any>>>>;
type Shower = Box<dyn Fn() -> String>;

#[derive(Default)]
pub struct Run {
    slots: Vec<Slot>,
    /// For each step, what shows its result and the arguments that it may have changed.
    showers: Vec<Vec<Shower>>,
    /// The receiver of the running step, unless that is an entry, and then its arguments.
    wires: Vec<Wire>,
}

/// What a step has given: its status, its text, and the name of its type.
pub struct Outcome(pub &'static str, pub String, pub &'static str);

pub type Member = fn(&mut Run) -> Option<Outcome>;

/// What can be made from a value on the wire.
pub trait Argument: Sized + 'static {
    fn make(wire: &Wire, run: &Run) -> Option<Self>;

    /// A vector of bytes can be given as text.
    fn from_text(_: &str) -> Option<Vec<Self>> {
        None
    }
}

impl Run {
    pub fn get<T: Argument>(&self, index: usize) -> Option<T> {
        T::make(self.wires.get(index)?, self)
    }

    fn slot_of(&self, wire: &Wire) -> Option<Slot> {
        self.slots.get(wire.part(&["result"])?.text.parse::<usize>().ok()?).cloned()
    }

    /// For an object that is lent to the call.
    pub fn slot(&self, index: usize) -> Option<Slot> {
        self.slot_of(self.wires.get(index)?)
    }

    /// For a plain value that is lent to the call, which may change it.
    pub fn lend<T: Argument + Debug>(&mut self, index: usize) -> Option<Rc<RefCell<T>>> {
        let value = Rc::new(RefCell::new(self.get::<T>(index)?));
        let shown = Rc::clone(&value);
        self.showers.last_mut()?.push(Box::new(move || format!("{:?}", shown.borrow())));
        Some(value)
    }

    /// Gives an object to a call that consumes it. `copy` saves it for later steps.
    pub fn take<T: 'static>(&self, wire: &Wire, copy: fn(&T) -> Option<T>) -> Option<T> {
        let slot = self.slot_of(wire)?;
        let mut held = slot.try_borrow_mut().ok()?;
        copy(held.as_ref()?.downcast_ref()?).or_else(|| held.take()?.downcast().ok().map(|value| *value))
    }

    pub fn keep<T: 'static>(&mut self, value: T, kind: &'static str, show: fn(&T) -> String) -> Option<Outcome> {
        let (text, slot) = (show(&value), Rc::clone(self.slots.last()?));
        *slot.borrow_mut() = Some(Box::new(value));
        self.showers.last_mut()?.push(Box::new(move || {
            slot.borrow().as_ref().and_then(|value| value.downcast_ref()).map(show).unwrap_or_default()
        }));
        Some(Outcome("value", text, kind))
    }

    /// For a method that returns its receiver.
    pub fn same(&mut self, kind: &'static str) -> Option<Outcome> {
        *self.slots.last_mut()? = self.slot(0)?;
        Some(Outcome("value", String::new(), kind))
    }
}

macro_rules! parsed {
    ($($kind:ty)*) => {$(
        impl Argument for $kind {
            fn make(wire: &Wire, _: &Run) -> Option<Self> {
                wire.part(&["int", "float", "bool"])?.text.parse().ok()
            }

            fn from_text(text: &str) -> Option<Vec<Self>> {
                text.bytes().map(|byte| byte.to_string().parse().ok()).collect()
            }
        }
    )*};
}
parsed!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);

macro_rules! converted {
    ($([$($generics:tt)*] $kind:ty = |$value:ident: $from:ty| $convert:expr;)*) => {$(
        impl<$($generics)*> Argument for $kind {
            fn make(wire: &Wire, run: &Run) -> Option<Self> {
                let $value = <$from>::make(wire, run)?;
                Some($convert)
            }
        }
    )*};
}
// What is borrowed is leaked, so that a result may hold on to it.
converted! {
    [] char = |text: String| text.chars().next()?;
    [] &'static str = |text: String| Box::leak(text.into_boxed_str());
    [] std::borrow::Cow<'static, str> = |text: String| text.into();
    [] PathBuf = |text: String| text.into();
    [] &'static Path = |text: &'static str| Path::new(text);
    [] Cursor<Vec<u8>> = |bytes: Vec<u8>| Cursor::new(bytes);
    [T: Argument] &'static T = |value: T| Box::leak(Box::new(value));
    [T: Argument] Box<T> = |value: T| Box::new(value);
    [T: Argument] &'static [T] = |items: Vec<T>| items.leak();
    [T: Argument] std::vec::IntoIter<T> = |items: Vec<T>| items.into_iter();
    [T: Argument] VecDeque<T> = |items: Vec<T>| items.into();
    [T: Argument + Eq + Hash] HashSet<T> = |items: Vec<T>| items.into_iter().collect();
    [T: Argument + Ord] BTreeSet<T> = |items: Vec<T>| items.into_iter().collect();
    [K: Argument + Eq + Hash, V: Argument] HashMap<K, V> = |pairs: Vec<(K, V)>| pairs.into_iter().collect();
    [K: Argument + Ord, V: Argument] BTreeMap<K, V> = |pairs: Vec<(K, V)>| pairs.into_iter().collect();
}

impl Argument for String {
    fn make(wire: &Wire, _: &Run) -> Option<Self> {
        Some(wire.part(&["text"])?.text.clone())
    }
}

impl<T: Argument> Argument for Option<T> {
    fn make(wire: &Wire, run: &Run) -> Option<Self> {
        if matches!(wire.items[0].text.as_str(), "null" | "absent") {
            return Some(None);
        }
        T::make(wire, run).map(Some)
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn make(wire: &Wire, run: &Run) -> Option<Self> {
        match wire.part(&["list", "map"]) {
            Some(list) => list.items.iter().map(|item| T::make(item, run)).collect(),
            None => T::from_text(&String::make(wire, run)?),
        }
    }
}

impl<A: Argument, B: Argument> Argument for (A, B) {
    fn make(wire: &Wire, run: &Run) -> Option<Self> {
        // An entry of a map is a bare pair.
        let pair = &wire.part(&["list"]).unwrap_or(wire).items;
        let [first, second] = [pair.first()?, pair.get(1)?].map(|it| Some(it).filter(|it| !it.items.is_empty()));
        Some((A::make(first?, run)?, B::make(second?, run)?))
    }
}

/// Picks the best of the traits below that a type has: a method is sought on `&&Probe` before `&Probe` and `Probe`.
pub struct Probe<'a, T: ?Sized>(pub &'a T);

pub trait ByDisplay {
    fn show(&self) -> String;
}

impl<T: Display + ?Sized> ByDisplay for &&Probe<'_, T> {
    fn show(&self) -> String {
        let text = self.0.to_string();
        let is_scalar = text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
        if is_scalar && !std::any::type_name::<T>().to_lowercase().contains("str") {
            text
        } else {
            format!("{text:?}")
        }
    }
}

pub trait ByDebug {
    fn show(&self) -> String;
}

impl<T: Debug + ?Sized> ByDebug for &Probe<'_, T> {
    fn show(&self) -> String {
        debug(self.0)
    }
}

/// Without the private names that only one version has, which are the process's arguments, and without a hash order.
pub fn debug<T: Debug + ?Sized>(value: &T) -> String {
    let text = format!("{value:?}");
    let is_shown = |name: String| text.contains(&format!(" {name}: ")) || text.contains(&format!("{name} {{"));
    if std::env::args().skip(1).any(is_shown) {
        return "a value".to_owned();
    } else if !std::any::type_name::<T>().contains("::hash::") {
        return text;
    }
    let mut entries: Vec<_> = text.split([',', '{', '}']).map(str::trim).collect();
    entries.sort_unstable();
    entries.join(" ")
}

pub trait ByNothing<T> {
    fn show(&self) -> String {
        "a value".to_owned()
    }

    fn copy(&self) -> Option<T> {
        None
    }
}

impl<T> ByNothing<T> for Probe<'_, T> {}

pub trait ByClone<T> {
    fn copy(&self) -> Option<T>;
}

impl<T: Clone> ByClone<T> for &Probe<'_, T> {
    fn copy(&self) -> Option<T> {
        Some(self.0.clone())
    }
}

fn step(members: &HashMap<&str, Member>, run: &mut Run, step: &[Wire], kinds: &[&str]) -> Option<Outcome> {
    let (action, receiver, name) = (step[0].text.as_str(), &step[1], &step[2].text);
    run.slots.push(Slot::default());
    run.showers.push(Vec::new());
    run.wires = step[3].items.iter().map(|argument| argument.items[1].clone()).collect();
    let key = match action {
        // What is lent cannot be kept, so nothing is shared with the caller.
        "make" | "spoil" => return Some(Outcome("value", String::new(), "")),
        "case" => format!("case {}", run.get::<usize>(1)?),
        _ if receiver.items[0].text == "entry" => format!("entry {} {name}", receiver.items[1].text),
        _ => {
            run.wires.insert(0, receiver.clone());
            format!("{} {name}", kinds.get(receiver.part(&["result"])?.text.parse::<usize>().ok()?)?)
        }
    };
    let member = members.get(key.as_str())?;
    panic::catch_unwind(AssertUnwindSafe(|| member(run))).unwrap_or_else(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Some(match message.filter(|message| !CRASHES.iter().any(|crash| message.starts_with(crash))) {
            // It quotes the source.
            Some(message) if message.starts_with("assertion") => Outcome("error", "a failed assertion".to_owned(), ""),
            Some(message) => Outcome("error", format!("a panic: {message}"), ""),
            None => Outcome("crash", "a panic".to_owned(), ""),
        })
    })
}

/// `members` are known by the type of their receiver, a space, and their name.
pub fn serve(members: Vec<(&'static str, Member)>, take_hits: fn() -> Vec<usize>) -> std::io::Result<()> {
    let members = members.into_iter().collect();
    let mut replies = std::fs::OpenOptions::new().write(true).open("/dev/fd/4")?;
    panic::set_hook(Box::new(|_| {}));
    for line in BufReader::new(std::fs::File::open("/dev/fd/3")?).lines() {
        let (mut run, mut kinds, mut outcomes) = (Run::default(), Vec::new(), Vec::new());
        for wire in Wire::read(&mut line?.chars().peekable()).unwrap_or_default().items {
            let missing = Outcome("missing", String::new(), "");
            let Outcome(status, text, kind) = step(&members, &mut run, &wire.items, &kinds).unwrap_or(missing);
            kinds.push(kind);
            outcomes.push(format!("[{status:?},{},{kind:?},{:?}]", quoted(&text), take_hits()));
        }
        let show = |shower: &Shower| panic::catch_unwind(AssertUnwindSafe(shower)).unwrap_or_default();
        let afterwards: Vec<_> = run
            .showers
            .iter()
            .map(|showers| quoted(&showers.iter().map(show).collect::<Vec<_>>().join("; ")))
            .collect();
        drop(run);
        take_hits();
        std::io::stdout().flush()?;
        replies.write_all(format!("[[{}],[{}],[]]\n", outcomes.join(","), afterwards.join(",")).as_bytes())?;
    }
    Ok(())
}
