//! The page of `rank --html`, in a real browser.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::project::{Project, wait_until};
use crate::rank::tangled;

struct Browser {
    child: Child,
    output: BufReader<ChildStdout>,
    session: Value,
    sent: u64,
}

impl Browser {
    fn open(project: &Project, page: &str) -> Browser {
        let script = "HOME=$OUTSIDE exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking \
                      --host-resolver-rules='MAP * ~NOTFOUND' --remote-debugging-pipe --user-data-dir=$OUTSIDE/browser 3<&0 4>&1 >/dev/null 2>&1";
        let mut child = project.command("sh").args(["-c", script]).stdin(Stdio::piped()).spawn().unwrap();
        let mut browser =
            Browser { output: BufReader::new(child.stdout.take().unwrap()), child, session: Value::Null, sent: 0 };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].clone();
        browser.call("Runtime.enable", json!({}));
        browser.call("Page.navigate", json!({"url": format!("file://{}", project.path(page).display())}));
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            assert!(self.output.read_until(0, &mut bytes).unwrap() > 0, "the browser has gone");
            let answer: Value = serde_json::from_slice(&bytes[..bytes.len() - 1]).unwrap();
            assert_ne!(answer["method"], "Runtime.exceptionThrown", "{answer}");
            if answer["id"] == self.sent {
                return answer["result"].clone();
            }
        }
    }

    fn get(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"]
            .clone()
    }

    fn texts(&mut self, selector: &str) -> Value {
        self.get(&format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent)"))
    }

    fn press(&mut self, keys: &[&str]) {
        for key in keys {
            let (code, text) = match *key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                _ => (0, ""),
            };
            for kind in ["keyDown", "keyUp"] {
                self.call(
                    "Input.dispatchKeyEvent",
                    json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
                );
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

#[test]
fn the_page_works_by_keyboard_and_names_stay_text() {
    let hostile = "b/<img src=x onerror=document.title=1><!--<script>{data}</script>.py";
    let project = Project::new(&[("a/big.py", &tangled(30)), ("b/two.py", &tangled(3)), (hostile, &tangled(5))]);
    assert_eq!(project.run(&["rank", "--html", "../page.html"]).status, 0);
    let browser = std::cell::RefCell::new(Browser::open(&project, "../page.html"));
    wait_until("the page is drawn", || browser.borrow_mut().texts("#range") == json!(["1 to 3 of 3"]));
    let (mut browser, names) = (browser.into_inner(), "#rows td:first-child");
    assert_eq!(browser.texts(names), json!(["a/big.py", hostile, "b/two.py"]));
    assert_eq!(browser.get("[document.title, document.images.length]"), json!(["root: bridge rank", 0]));

    browser.press(&["Tab", "Tab", "Tab", "ArrowRight", "Enter"]);
    assert_eq!(
        (browser.texts("#crumbs button"), browser.texts(names)),
        (json!(["all", "b"]), json!([hostile, "b/two.py"]))
    );
    browser.press(&["Escape"]);
    assert_eq!(browser.texts("#crumbs button"), json!(["all"]));
    browser.press(&["Enter", "Enter"]);
    assert_eq!(browser.texts(names), json!(["a/big.py", "knot, line 3", "f, line 1"]));

    browser.get("document.querySelector('#crumbs button').click(); document.querySelectorAll('th button')[3].focus()");
    browser.press(&["Enter", "Enter"]);
    assert_eq!(browser.texts("#rows td:nth-child(4)"), json!(["7", "9", "34"]));

    let [light, dark] = ["light", "dark"].map(|scheme| {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.get("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(light, dark);
}

#[test]
fn the_page_labels_inner_tiles_and_opens_a_file_to_its_findings() {
    let dead = format!("{}def _dead():\n    return '<b>'\n", tangled(9));
    let project = Project::new(&[("top/a/one.py", &dead), ("top/b/two.py", &tangled(7)), ("setup.py", "A = 1\n")]);
    assert_eq!(project.run(&["rank", "--html", "../page.html", "--since", "2.years"]).status, 0);
    let browser = std::cell::RefCell::new(Browser::open(&project, "../page.html"));
    wait_until("the page is drawn", || browser.borrow_mut().texts("#range") == json!(["1 to 3 of 3"]));
    let mut browser = browser.into_inner();
    assert_eq!(browser.texts("#tiles span"), json!(["top/", "a/", "b/", "one.py", "two.py"]));
    assert!(
        browser.texts("#summary").to_string().contains("2 removable. Churn counts the commits of the last 2 years")
    );
    assert!(!browser.texts("th").to_string().contains("Lint"));
    browser.get("measure.selectedIndex = 3; measure.onchange(); document.querySelector('#rows button').click()");
    assert!(browser.get("document.querySelector('#tiles button').title").to_string().contains("removable lines"));
    assert!(browser.texts(".finding del").to_string().contains("-    return '<b>'"));
}

#[test]
fn the_page_of_a_pull_request_opens_its_diffs_by_keyboard_and_code_stays_text() {
    let project = crate::sift::edited();
    project.shell(r#"sed -i 's|in items\]|&  # <img src=x onerror=document.title=1></pre>|' shop.py"#);
    project.run(&["sift", "--validate", crate::sift::VALIDATE, "--html", "../page.html"]).ends(0, "");
    let browser = std::cell::RefCell::new(Browser::open(&project, "../page.html"));
    wait_until("the page is there", || browser.borrow_mut().texts("h2") == json!(["Commits", "Refused"]));
    let mut browser = browser.into_inner();
    assert_eq!(browser.texts("#commits td:nth-child(2)"), json!(["3"]));
    assert_eq!(browser.texts("#refused summary"), json!(["`postage` in shop.py", "`heaviest` in shop.py"]));
    let is_shown = "document.querySelector('ins').checkVisibility()";
    assert_eq!(browser.get(is_shown), false);
    browser.press(&["Tab", "Enter"]);
    assert_eq!(browser.get(is_shown), true);
    assert!(browser.texts("#commits ins")[0].as_str().unwrap().ends_with("onerror=document.title=1></pre>"));
    assert_eq!(browser.get("[document.title, document.images.length]"), json!(["bridge sift", 0]));
    project.run(&["sift", "--validate", "true", "--html", "shop.py"]).ends(1, "USAGE").says("error", "is no page");
}
