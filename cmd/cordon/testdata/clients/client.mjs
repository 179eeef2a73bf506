// Lists and calls Cordon's tools with both generations of the official TypeScript client.
// Arguments: the URL of a running server, its token, and the command that serves stdio.
import assert from "node:assert/strict";
import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, token, command, ...args] = process.argv.slice(1);
const info = { name: "test", version: "1" };
const stdio = { command, args, env: process.env };
const http = [new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }];
const newest = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

for (const [client, transport] of [
  [new Client(info), new StdioClientTransport(stdio)],
  [new Client(info), new StreamableHTTPClientTransport(...http)],
  [new v2.Client(info, newest), new v2stdio.StdioClientTransport(stdio)],
  [new v2.Client(info, newest), new v2.StreamableHTTPClientTransport(...http)],
]) {
  await client.connect(transport);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["parse_document", "run_code", "search_files"]);
  for (const path of ["report.pdf", "report.docx"]) {
    const result = await client.callTool({ name: "parse_document", arguments: { path } });
    assert.match(result.structuredContent.text, /Harbour survey/);
    assert.equal(result.structuredContent.sandbox.tier, "wasm");
  }
  const refused = await client.callTool({ name: "parse_document", arguments: { path: "../secret" } });
  assert.equal(refused.isError, true);
  assert.equal(refused.structuredContent.error.code, "denied");
  await client.close();
  console.log("ok");
}
