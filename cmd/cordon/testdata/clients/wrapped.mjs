// Uses the real server-everything and server-filesystem through `cordon wrap`, with the official
// TypeScript clients. Arguments: cordon, the folder that server-filesystem has, and the two locks.
import assert from "node:assert/strict";
import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, shared, everythingLock, filesystemLock] = process.argv.slice(1);
const info = { name: "test", version: "1" };
const wrap = (lock) => ({ command, args: ["wrap", lock], env: process.env });
// An emulated VM on a busy machine can take longer to start than a client waits by default.
const patient = { timeout: 600_000 };

const everything = new Client(info);
await everything.connect(new StdioClientTransport(wrap(everythingLock)));
const call = (name, args, options) => everything.callTool({ name, arguments: args }, undefined, { ...patient, ...options });
assert.match(everything.getInstructions(), /Everything Server/);
assert.equal((await call("echo", { message: "naïve 漢字" })).content[0].text, "Echo: naïve 漢字");
assert.ok((await everything.listTools()).tools.some((tool) => tool.name === "get-sum"));
assert.equal(typeof (await call("get-structured-content", { location: "Chicago" })).structuredContent.temperature, "number");
assert.ok((await call("get-tiny-image", {})).content.some((part) => part.type === "image"));
assert.doesNotMatch((await call("get-env", {})).content[0].text, /HOST_ONLY|GITHUB_TOKEN/);
const steps = [];
await call("trigger-long-running-operation", { duration: 1, steps: 3 }, { onprogress: ({ progress }) => steps.push(progress) });
assert.deepEqual(steps.filter(Number.isInteger).slice(0, 3), [0, 1, 2]);
const prompt = await everything.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
assert.match(prompt.messages[0].content.text, /Oslo/);
const ref = { type: "ref/prompt", name: "completable-prompt" };
assert.deepEqual((await everything.complete({ ref, argument: { name: "department", value: "Eng" } })).completion.values, ["Engineering"]);
const [{ uri }] = (await everything.listResources()).resources;
assert.match((await everything.readResource({ uri })).contents[0].text, /Everything/);
assert.match((await everything.readResource({ uri: "demo://resource/dynamic/text/7" })).contents[0].text, /Resource 7/);
await everything.close();
console.log("ok");

const files = new v2.Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await files.connect(new v2stdio.StdioClientTransport(wrap(filesystemLock)));
const use = (name, args) => files.callTool({ name, arguments: args }, patient);
assert.equal((await use("read_text_file", { path: `${shared}/notes.txt` })).content[0].text, "as it is now");
assert.ok((await files.listTools()).tools.some((tool) => tool.name === "write_file"));
const written = await use("write_file", { path: `${shared}/notes.txt`, content: "rewritten" });
assert.equal(written.isError, true);
assert.match(written.content[0].text, /read-only file system/);
assert.equal((await use("read_text_file", { path: `${shared}/notes.txt` })).content[0].text, "as it is now");
assert.equal((await use("read_text_file", { path: everythingLock })).isError, true);
await files.close();
console.log("ok");
