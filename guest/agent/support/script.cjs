// Runs main.js as CommonJS or as an ES module, and answers with its last expression.
"use strict";
const fs = require("fs");
const Module = require("module");
const util = require("util");
const notebook = require("./notebook.cjs");

/**
 * Has the script hand over its last expression. A worker that loads the same file sets a plain property.
 * @param {string} source
 * @param {{start: number, end: number}} last
 * @returns {string}
 */
function capture(source, { start, end }) {
  let text = "";
  Object.defineProperty(globalThis, Symbol.for("cordon"), {
    set(value) {
      const keep = (settled) => (text = notebook.describe(settled));
      util.types.isPromise(value) ? value.then(keep) : keep(value);
    },
  });
  process.on("exit", () => text && notebook.answer(0, text));
  return `${source.slice(0, start)}globalThis[Symbol.for("cordon")] = (${source.slice(start, end).replace(/;$/, "")});${source.slice(end)}`;
}

const runMain = Module.runMain;
/** @param {string} [main] */
function runScript(main = process.argv[1]) {
  Module.runMain = runMain;
  process.execArgv.length = 0; // Children would inherit this file.
  const source = fs.readFileSync(main, "utf8");
  let program = notebook.parse(source, { allowReturnOutsideFunction: true });
  // Node before 22.7 does not tell an ES module by itself.
  if (!program && /\b(import|export|await)\b/.test(source)) {
    program = notebook.parse(source, { sourceType: "module" });
    fs.renameSync(main, (main = process.argv[1] = main.replace(/\.js$/, ".mjs")));
    // Scripts often mix require with top-level await.
    globalThis.require = Module.createRequire(main);
  }
  const last = program && notebook.lastExpression(program);
  if (last) {
    fs.writeFileSync(main, capture(source, last));
  }
  // Only Node's own report says where an ES module has a syntax error.
  if (program || main.endsWith(".js")) {
    process.on("uncaughtException", (error) => {
      if (process.listenerCount("uncaughtException") === 1) {
        notebook.report(error, new Map([[main, source]]));
        process.exit(1);
      }
    });
  }
  return runMain(main);
}

if (require("worker_threads").isMainThread) {
  Module.runMain = runScript;
}
