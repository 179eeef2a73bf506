// Analyses a workbook in one session with the official TypeScript client, and prints the workbook that it makes.
// Arguments: the steps as JSON, and the command that serves stdio.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [steps, command, ...args] = process.argv.slice(1);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools(); // The client then checks each result against the tool's schema.

let reply = { session: "new" };
for (const { value, images = 0, ...step } of JSON.parse(steps)) {
  const call = { name: "run_code", arguments: { language: "python", session: reply.session, ...step } };
  const result = await client.callTool(call, undefined, { onprogress() {}, resetTimeoutOnProgress: true });
  reply = result.structuredContent;
  assert.deepEqual([reply.exit_code, reply.stderr, reply.value], [0, "", value], JSON.stringify(reply));
  assert.equal(result.content.filter((block) => block.type === "image").length, images);
}
assert.equal(reply.session, undefined);
assert.equal(reply.files.length, 1);
console.log((await client.callTool({ name: "parse_document", arguments: { path: reply.files[0].uri } })).structuredContent.text);
await client.close();
