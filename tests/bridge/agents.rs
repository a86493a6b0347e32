//! Each backend, and each way that it fails. A local server or a script stands in for the model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::project::{Project, Run};
use crate::simplify::{DONE, VALIDATE, good, outcomes, project};

/// A status with more header lines, and a body. Status 0 never answers.
type Answer = (u16, &'static str, String);

pub struct Server {
    pub url: String,
    /// The head, in lower case, and the body of each request.
    pub requests: Arc<Mutex<Vec<(String, Value)>>>,
}

/// Gives `answers` in order, and then the last again.
pub fn serve(answers: Vec<Answer>) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = Server { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
    let requests = Arc::clone(&server.requests);
    std::thread::spawn(move || {
        let mut held = Vec::new();
        for (index, stream) in listener.incoming().enumerate() {
            let mut reader = BufReader::new(stream.unwrap());
            let head: Vec<_> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let head = head.join("\n").to_lowercase();
            let mut body =
                vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0)];
            reader.read_exact(&mut body).unwrap();
            requests.lock().unwrap().push((head, serde_json::from_slice(&body).unwrap_or_default()));
            match &answers[index.min(answers.len() - 1)] {
                (0, ..) => held.push(reader),
                (status, headers, body) => {
                    write!(
                        reader.get_mut(),
                        "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
                        body.len()
                    )
                    .unwrap();
                }
            }
        }
    });
    server
}

pub fn said(api: &str, text: &str, cut_off: bool) -> Answer {
    let body = match api {
        "anthropic" => json!({
            "content": [{"type": "thinking", "thinking": DONE}, {"type": "text", "text": text}],
            "stop_reason": if cut_off { "max_tokens" } else { "end_turn" },
            "usage": {"input_tokens": 90, "cache_read_input_tokens": 10, "output_tokens": 7},
        }),
        _ => json!({
            "choices": [{"message": {"content": Some(text).filter(|it| !it.is_empty())}, "finish_reason": if cut_off { "length" } else { "stop" }}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 7},
        }),
    };
    (200, "", body.to_string())
}

fn with_agent(project: &Project, spec: &str, flags: &[&str]) -> Run {
    project.run(&[&["simplify", "--yes", "--surface", "m.py", "--validate", VALIDATE, "--agent", spec], flags].concat())
}

const NOW: &str = "retry-after: 0\r\n";
const KEY: &str = "key-of-this-test";

#[test]
fn an_api_is_retried_repaired_and_counted() {
    for api in ["anthropic", "openai"] {
        let overloaded = json!({"error": {"type": "overloaded_error", "message": "busy"}}).to_string();
        let past = "retry-after: Thu, 01 Jan 2015 00:00:00 GMT\r\n";
        let passing =
            [(429, "retry-after: 0.2\r\n", String::new()), (529, past, overloaded), (502, "", "<html>".to_owned())];
        let server = serve(
            [
                &passing[..],
                &[said(api, DONE, true), said(api, &good(), false), said(api, "", false), said(api, DONE, false)],
            ]
            .concat(),
        );
        let mut project = project();
        project.env.extend([("ANTHROPIC_API_KEY", KEY.into()), ("OPENAI_API_KEY", KEY.into())]);
        let run = with_agent(&project, &format!("{api}/org/qwen:7b:high"), &["--base-url", &server.url]).ends(0, "");
        assert_eq!(
            (outcomes(&project).as_str(), &run.json["usage"]),
            ("kept cannot-simplify", &json!({"calls": 4, "inputTokens": 400, "outputTokens": 28}))
        );
        assert!(
            ["again in 0.2 s", "busy; trying again in 0.0 s", "again in 2.0 s", "cut off"]
                .iter()
                .all(|it| run.stderr.contains(it)),
            "{}",
            run.stderr
        );
        let (head, body) = &server.requests.lock().unwrap()[0];
        let (path, effort) = if api == "anthropic" {
            ("/v1/messages", &body["output_config"]["effort"])
        } else {
            ("/v1/chat/completions", &body["reasoning_effort"])
        };
        assert!(head.starts_with(&format!("post {path} ")) && head.contains(KEY));
        assert_eq!([&body["model"], effort], ["org/qwen:7b", "high"]);
    }
}

#[test]
fn an_api_that_keeps_failing_stops_the_run() {
    for api in ["anthropic", "openai"] {
        let cases = [
            ((0, "", String::new()), "no answer within", 2),
            ((200, "", "<html>".to_owned()), "answered 200: <html>", 2),
            (said(api, "Sorry.", false), "even after a repair", 4),
            (
                (401, "", json!({"error": {"message": format!("bad key {KEY}")}}).to_string()),
                "401: bad key <REDACTED_TOKEN>",
                2,
            ),
            ((429, NOW, String::new()), "attempt 6", 12),
            ((429, "retry-after: 86400\r\n", String::new()), "would wait 86400 s", 2),
            ((307, "location: /elsewhere\r\n", String::new()), "answered 307", 2),
        ];
        for (answer, wanted, requests) in cases {
            let limit = if answer.0 == 0 { "1000" } else { "60000" };
            let (server, mut project) = (serve(vec![answer]), project());
            project.env.push(("SOME_API_KEY", KEY.into()));
            let flags = ["--base-url", &server.url, "--agent-timeout-ms", limit, "--no-evidence"];
            with_agent(&project, &format!("{api}/m"), &flags).ends(1, "AGENT_FAILED").says("error", wanted);
            assert_eq!(server.requests.lock().unwrap().len(), requests, "{wanted}");
            project.assert_clean();
        }
    }
}

#[test]
fn tls_trusts_the_named_authority_and_goes_through_the_proxy_of_its_scheme() {
    let mut project = project();
    project.shell(
        "cd ..; key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
         openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem
         openssl req -x509 $key -subj /CN=model -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \\
           -addext subjectAltName=DNS:localhost,DNS:model.invalid -addext basicConstraints=CA:FALSE",
    );
    let mut server = project.command("python3");
    server.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/serve_tls.py")).arg(said("openai", DONE, false).2);
    let mut server = server.current_dir(project.path("..")).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let ports = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (model, proxy) = ports.split_once(' ').unwrap();
    let ask = |project: &Project, host: &str| {
        let flags =
            ["--base-url", &format!("https://{host}:{model}/v1"), "--no-evidence", "--agent-timeout-ms", "20000"];
        with_agent(project, "openai/m", &flags)
    };
    ask(&project, "localhost").ends(1, "AGENT_FAILED").says("hint", "SSL_CERT_FILE");
    project.env.push(("SSL_CERT_FILE", project.path("../ca.pem").into()));
    project.env.extend([("HTTPS_PROXY", format!("http://127.0.0.1:{proxy}").into()), ("ALL_PROXY", "no proxy".into())]);
    for host in ["localhost", "model.invalid"] {
        ask(&project, host).ends(0, "").says("stopped", "cannot-simplify");
    }
    assert_eq!(project.read("../tunnels"), format!("model.invalid:{model}\n"));
    drop(server.stdin.take());
    server.wait().unwrap();
}

#[test]
fn a_request_holds_only_what_the_api_takes_and_the_user_gave() {
    let request = |spec: &str, env: &[(&'static str, &str)], query: &str| {
        let (server, mut project) = (serve(vec![said(spec.split('/').next().unwrap(), DONE, false)]), project());
        project.env.extend(env.iter().map(|(name, value)| (*name, value.into())));
        with_agent(&project, spec, &["--base-url", &format!("{}{query}", server.url), "--no-evidence"]).ends(0, "");
        server.requests.lock().unwrap().remove(0)
    };
    let (head, body) = request("anthropic/m:off", &[], "/?api-version=1");
    assert!(head.starts_with("post /v1/messages?api-version=1 ") && !head.contains("x-api-key"), "{head}");
    assert_eq!(json!([body["output_config"]["effort"], body["max_tokens"]]), json!(["low", 32000]));
    let (head, body) = request("anthropic/m:max", &[("ANTHROPIC_AUTH_TOKEN", KEY)], "");
    assert!(head.contains(&format!("authorization: bearer {KEY}")) && body["max_tokens"] == 64000);
    let (_, body) = request("openai/m:off", &[("BRIDGE_MAX_OUTPUT_TOKENS", "900")], "");
    assert_eq!(json!([body["reasoning_effort"], body["max_completion_tokens"]]), json!(["none", 900]));
}

#[test]
fn a_refusal_is_reported_once_and_an_error_inside_a_200_is_retried() {
    let refusals = [
        ("anthropic", json!({"content": [], "stop_reason": "refusal"}), "the model refused"),
        ("openai", json!({"choices": [{"message": {"refusal": "No."}}]}), "refused the request. No."),
        ("openai", json!({"choices": [{"finish_reason": "content_filter"}]}), "content filter"),
    ];
    for (api, body, wanted) in refusals {
        let late = (
            200,
            "retry-after-ms: 100\r\nretry-after: 50\r\n",
            json!({"error": {"code": 502, "message": "upstream"}}).to_string(),
        );
        let server = serve(vec![late, (200, "", body.to_string())]);
        let run = with_agent(&project(), &format!("{api}/m"), &["--base-url", &server.url, "--no-evidence"]);
        assert!(run.ends(1, "AGENT_FAILED").says("error", wanted).stderr.contains("upstream; trying again in 0.1 s"));
        assert_eq!(server.requests.lock().unwrap().len(), 2);
    }
}

#[test]
fn a_request_that_a_local_model_would_cut_gets_a_warning() {
    let (server, project) = (serve(vec![said("openai", DONE, false)]), project());
    project.write("m.py", project.read("m.py") + &"# A long comment.\n".repeat(5000));
    let run = with_agent(&project, "openai/m", &["--base-url", &server.url, "--no-evidence"]).ends(0, "");
    assert!(run.stderr.contains("raise its context length"), "{run:?}");
}

#[test]
fn a_repair_request_has_both_names_for_its_fields() {
    let project = project();
    project.run(&["simplify", "--surface", "m.py", "--proposer", "cat >../request; echo nonsense"]);
    let request: Value = serde_json::from_str(&project.read("../request")).unwrap();
    assert_eq!([&request["priorText"], &request["previousReply"]], ["nonsense\n"; 2]);
    assert!(request["problem"].is_string() && request["errorMessage"] == request["problem"]);
}

#[test]
fn a_dialog_is_dismissed_and_a_message_counts_once() {
    let dialog = json!({"type": "extension_ui_request", "id": "q", "method": "confirm"});
    let block = json!({"type": "assistant", "message": {"id": "m1", "usage": {"input_tokens": 5, "output_tokens": 7}}});
    let scripts = [
        (
            "pi",
            format!(
                "echo '{dialog}'; read -r answer; echo \"$answer\" >$OUTSIDE/answer; echo '{}'",
                json!({"type": "agent_settled"})
            ),
        ),
        ("claude", format!("echo '{block}'; echo '{block}'")),
    ];
    for (name, script) in scripts {
        let project = with_cli(name, "").with_identity();
        project.shell(&format!("cat >../bin/{name} <<'END'\n#!/bin/sh\nread -r prompt\n{script}\nEND"));
        let goal = [
            "optimize",
            "--goal",
            "g",
            "--scope",
            "m.py",
            "--verify",
            "echo 1",
            "--iterations",
            "1",
            "--agent",
            &format!("{name}/m"),
        ];
        let run = project.run(&goal);
        if name == "pi" {
            let answer: Value = serde_json::from_str(&project.read("../answer")).unwrap();
            assert_eq!(answer, json!({"type": "extension_ui_response", "id": "q", "cancelled": true}));
        } else {
            assert_eq!(run.json["usage"]["outputTokens"], 7, "{run:?}");
        }
    }
}

#[test]
fn a_key_that_happens_to_be_set_sends_nothing() {
    let (server, mut project) = (serve(vec![said("anthropic", &good(), false)]), project());
    let arguments = ["run", "--surface", "m.py", "--rounds", "1", "--validate", VALIDATE];
    project.env.push(("ANTHROPIC_BASE_URL", server.url.clone().into()));
    project.env.push(("ANTHROPIC_API_KEY", KEY.into()));
    project.run(&arguments).ends(0, "");
    project.run(&["simplify", "--yes", "--validate", VALIDATE]).ends(0, "");
    assert!(server.requests.lock().unwrap().is_empty());
    project.write("bridge.toml", "agent = 'anthropic/m'\n");
    assert_eq!(project.run(&arguments).ends(0, "").json["kept"], 1);
}

#[test]
fn an_agent_that_cannot_be_called_is_refused_before_any_test_runs() {
    let mut project = project();
    project.env.push(("PATH", project.path("../empty").into()));
    for (spec, wanted) in [
        ("claude/m", "not on the PATH"),
        ("openai/m", "OPENAI_API_KEY"),
        ("claude", "BACKEND"),
        ("other/m", "one of"),
        ("openai@x/m", "--base-url"),
        ("pi/-m", "BACKEND"),
    ] {
        let run = with_agent(&project, spec, &[]);
        assert!(run.status == 1 && run.stderr.contains(wanted) && !run.stderr.contains("running"), "{run:?}");
    }
}

/// A project in which `name` is this script.
pub fn with_cli(name: &str, script: &str) -> Project {
    let mut project = project();
    project.write(
        "../script",
        format!("#!/bin/sh\nprintf '%s\\n' \"$@\" >$OUTSIDE/arguments; cat >$OUTSIDE/stdin\n{script}\n"),
    );
    // Copied by another process, as a file that this one has had open cannot be run while a fork holds it.
    project.shell(&format!("mkdir ../bin; cp ../script ../bin/{name}; chmod +x ../bin/{name}"));
    project
        .env
        .push(("PATH", format!("{}:{}", project.path("../bin").display(), std::env::var("PATH").unwrap()).into()));
    project
}

/// The events by which a CLI answers, and those by which it says that it is rate-limited.
fn events(name: &str, text: &str) -> [Vec<Value>; 2] {
    let pi = |stop, text| json!({"type": "message_end", "message": {"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": stop, "errorMessage": "429", "usage": {"input": 5, "output": 7}}});
    match name {
        "claude" => [false, true].map(|is_error| vec![json!({"type": "result", "is_error": is_error, "result": if is_error { "429" } else { text }, "usage": {"input_tokens": 5, "output_tokens": 7}})]),
        "codex" => [
            vec![json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}), json!({"type": "turn.completed", "usage": {"input_tokens": 5, "output_tokens": 7}})],
            vec![json!({"type": "turn.failed", "error": {"message": "429"}})],
        ],
        "pi" => [vec![pi("stop", text)], vec![pi("error", "")]],
        _ => [vec![json!({"role": "assistant", "content": "Reading."}), json!({"role": "assistant", "content": text})], Vec::new()],
    }
}

#[test]
fn each_cli_edits_a_workspace_and_is_understood() {
    let tools = [
        ("claude", "--tools\nRead,Grep,Glob,Edit,Write\n"),
        ("codex", "--sandbox\nworkspace-write\n"),
        ("pi", "--tools\nread,grep,find,ls,edit,write\n"),
        ("kimi", "--agent-file\n"),
    ];
    for (name, flags) in tools {
        let [answer, limited] =
            events(name, "Done.").map(|events| events.iter().map(|it| format!("{it}\n")).collect::<String>());
        let project = with_cli(
            name,
            "echo warming up; sed -i '/y = x/d; s/return y/return x/' m.py; echo 1 >test_m.py; cat $OUTSIDE/events",
        );
        project.write("../events", answer);
        let run = with_agent(&project, &format!("{name}/a b;c"), &["--rounds", "1"]).ends(0, "");
        assert_eq!(
            json!([run.json["kept"], run.json["usage"]["outputTokens"]]),
            json!([1, if name == "kimi" { 0 } else { 7 }])
        );
        let arguments = project.read("../arguments");
        let no_hooks = [("claude", "disableAllHooks"), ("codex", "features.hooks=false"), ("pi", "--no-approve")];
        assert!(no_hooks.iter().all(|(cli, flag)| *cli != name || arguments.contains(flag)));
        assert!(
            arguments.contains(flags)
                && arguments.contains("\na b;c\n")
                && (arguments + &project.read("../stdin")).contains("Target: m.py")
        );
        assert_eq!(project.shell("git status --porcelain"), " M m.py\n", "its edit to the test is dropped");

        let rate_limit = if name == "kimi" { "echo 429 >&2; exit 1" } else { "cat $OUTSIDE/events" };
        for (script, wanted) in [
            ("sleep 300", "no answer"),
            ("echo garbage", "even after a repair"),
            ("exit 1", "status 1"),
            (rate_limit, "429"),
        ] {
            let project = with_cli(name, script);
            project.write("../events", &limited);
            let limit = if wanted == "no answer" { "200" } else { "60000" };
            with_agent(&project, &format!("{name}/m"), &["--agent-timeout-ms", limit, "--no-evidence"])
                .ends(1, "AGENT_FAILED")
                .says("error", wanted);
        }
    }
}

#[test]
fn a_secret_is_masked_on_its_way_out_and_put_back() {
    let key = format!("sk-{}", "a1B2".repeat(10));
    let code = format!("def connect():\n    key = '{key}'\n    return key\n");
    let project = Project::new(&[("m.py", &code)]);
    let old = "    key = 'BRIDGE_SECRET_1_'\n    return key\n";
    let proposal = json!({"changeSet": [crate::project::replace("m.py", old, "    return 'BRIDGE_SECRET_1_'\n")]});
    let server = serve(vec![said("openai", &proposal.to_string(), false)]);
    let test = "python3 -c 'import m; m.connect()'";
    let flags = [
        "--agent",
        "openai/m",
        "--base-url",
        &server.url,
        "--rounds",
        "1",
        "--accept-gap",
        "function",
        "--validate",
        test,
    ];
    project.run(&[&["run", "--surface", "m.py"], &flags[..]].concat()).ends(0, "");
    assert_eq!(project.read("m.py"), format!("def connect():\n    return '{key}'\n"));
    assert!(server.requests.lock().unwrap().iter().all(|(_, body)| !body.to_string().contains(&key)));
}

#[test]
fn optimize_sends_nothing_ignored_and_nothing_from_outside() {
    let project = Project::without_git(&[("src/m.py", "PUBLIC = 1\n"), (".gitignore", "local.cfg\n")]);
    project.shell("echo PRIVATE | tee local.cfg >../outside; ln -s ../local.cfg src/a; ln -s ../../outside src/b");
    let (project, server) = (project.committed().with_identity(), serve(vec![said("openai", DONE, false)]));
    let goal = ["optimize", "--goal", "less", "--scope", "src", "--verify", "echo 1", "--iterations", "1"];
    project.run(&[&goal[..], &["--agent", "openai/m", "--base-url", &server.url]].concat());
    let sent: String = server.requests.lock().unwrap().iter().map(|(_, body)| body.to_string()).collect();
    assert!(sent.contains("PUBLIC") && !sent.contains("PRIVATE"), "{sent}");
}

#[test]
fn a_limit_on_output_goes_in_each_field_that_the_server_takes() {
    let refusal = (400, "", json!({"error": {"message": "max_tokens is not supported"}}).to_string());
    let (server, mut project) = (serve(vec![refusal, said("openai", DONE, false)]), project());
    project.env.push(("BRIDGE_MAX_OUTPUT_TOKENS", "500".into()));
    with_agent(&project, "openai/m", &["--base-url", &server.url]).ends(0, "");
    let requests = server.requests.lock().unwrap();
    let limits: Vec<_> =
        requests.iter().map(|(_, body)| [&body["max_tokens"], &body["max_completion_tokens"]]).collect();
    assert_eq!(json!(limits), json!([[500, 500], [null, 500]]));
}
