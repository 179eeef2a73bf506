// Answers Cordon's questions with both generations of the official TypeScript client.
// Arguments: those of the tool publish, the URL of a running server, its token, and the command that serves stdio.
import assert from "node:assert/strict";
import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [given, url, token, command, ...args] = process.argv.slice(1);
const call = { name: "publish", arguments: JSON.parse(given) };
const info = { name: "test", version: "1" };
const stdio = { command, args, env: process.env };
const http = [new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }];
const older = { capabilities: { elicitation: {} } };
const newest = { ...older, versionNegotiation: { mode: { pin: "2026-07-28" } } };

for (const [client, transport, method] of [
  [new Client(info, older), new StdioClientTransport(stdio), ElicitRequestSchema],
  [new Client(info, older), new StreamableHTTPClientTransport(...http), ElicitRequestSchema],
  [new v2.Client(info, newest), new v2stdio.StdioClientTransport(stdio), "elicitation/create"],
  [new v2.Client(info, newest), new v2.StreamableHTTPClientTransport(...http), "elicitation/create"],
]) {
  const answers = [{ action: "decline" }, { action: "accept", content: {} }, { action: "accept", content: { remember: true } }];
  client.setRequestHandler(method, ({ params }) => {
    assert.match(params.message, /^Cordon asks[^]*ana,91000/);
    return answers.shift();
  });
  await client.connect(transport);
  await client.listTools();
  assert.equal((await client.callTool(call)).structuredContent.error.code, "denied");
  for (let i = 0; i < 3; i++) {
    assert.match((await client.callTool(call)).structuredContent.text, /signed: true/);
  }
  assert.equal(answers.length, 0);
  await client.close();
  console.log("ok");
}
