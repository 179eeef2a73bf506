// Lists odd schemas, and waits for a long call, with the official TypeScript client.
// Arguments: the command that serves stdio.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(1);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const { tools } = await client.listTools();
console.log(tools.map((tool) => `${tool.name}${tool.outputSchema ? "" : " (no output schema)"}`).join(", "));
const options = { timeout: 9000, resetTimeoutOnProgress: true, onprogress() {} };
const result = await client.callTool({ name: "any", arguments: { spin: "y" } }, undefined, options);
assert.equal(result.structuredContent.error.code, "timeout");
await client.close();
