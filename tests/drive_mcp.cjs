// Drives `bridge mcp` with the official TypeScript client, which checks each schema and each result.

const assert = require("node:assert");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function drive(client) {
  const uncalled = new Set((await client.listTools()).tools.map((tool) => tool.name));
  assert(uncalled.has("apply"));

  async function call(name, input = {}) {
    const result = await client.callTool({ name, arguments: input });
    assert(!result.isError, JSON.stringify(result));
    uncalled.delete(name);
    return result.structuredContent;
  }

  assert.equal((await call("measure")).perFile["m.py"].sloc, 4);
  assert.equal((await call("rank")).candidates[0].path, "m.py");
  assert.equal((await call("refs", { target: "f" })).definitions[0].line, 5);
  assert.equal((await call("why", { target: "f" })).answers[0].line, 5);
  assert.deepEqual((await call("duplicates")).groups, []);
  assert.equal((await call("reach", { path: "m.py" })).unreached.length > 0, true);
  assert.equal((await call("rank", { page: 1 })).candidates.length, 1);
  assert((await call("suggest", { whole: true })).proposals[0].changeSet);
  const [{ id, changeSet }] = (await call("suggest")).proposals;
  const report = await call("apply", { id });
  assert(report.validated && !changeSet && !("validationStdoutTail" in report));
  assert.equal((await call("check")).delta.sloc, -2);
  assert.equal((await call("sift")).parts[0].assurance, "dead");
  await call("ledger_append", { entry: report });
  assert.equal((await call("ledger")).rounds[0].outcome, "kept");
  await call("undo");
  assert.deepEqual([...uncalled], []);
}

async function main() {
  const client = new Client({ name: "test", version: "1" });
  const server = { command: process.argv[2], args: ["mcp", "--brief", "--validate", "python3 -B -c 'import m'"], env: process.env };
  await client.connect(new StdioClientTransport(server));
  try {
    await drive(client);
  } finally {
    await client.close();
  }
}

main();
