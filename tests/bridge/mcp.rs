//! `mcp`, through the official clients.

use crate::project::Project;
use crate::runners::{node_packages, python_tool};

#[test]
fn the_official_client_drives_every_tool() {
    let project = Project::new(&[(
        "m.py",
        "def _dead():\n    pass\n\n\ndef f(x):\n    if x > 9:\n        return 0\n    return x + 1\n",
    )]);
    let python = python_tool("jsonschema", "mcp==2.4.1").join("python");
    project.shell(&format!("'{}' '{}/tests/drive_mcp.py' $BRIDGE", python.display(), env!("CARGO_MANIFEST_DIR")));
    project.assert_clean();
}

#[test]
fn the_official_typescript_client_lists_and_calls_the_tools() {
    let project = Project::new(&[("m.py", "def _dead():\n    pass\n\n\ndef f():\n    pass\n")]);
    let packages = node_packages("@modelcontextprotocol/sdk@1.32.3");
    let script = format!("{}/tests/drive_mcp.cjs", env!("CARGO_MANIFEST_DIR"));
    project.shell(&format!("NODE_PATH='{}' node '{script}' $BRIDGE", packages.display()));
    project.assert_clean();
}
