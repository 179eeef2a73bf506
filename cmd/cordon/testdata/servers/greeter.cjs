#!/usr/bin/env node
// The smallest MCP server, for an npm package. Its one tool returns its arguments.
const results = {
  initialize: { protocolVersion: "2025-03-26", capabilities: { tools: {} }, serverInfo: { name: "greeter", version: "1" } },
  "tools/list": { tools: [{ name: "greet", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: ["node", ...process.argv.slice(2)].join(" ") }] },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
});
