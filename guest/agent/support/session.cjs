// Runs the cells of a Node session. interpreter_linux.go describes the orders and the answers.
"use strict";
// The caller's declarations hide the globals, so these are taken first.
const { Atomics, Buffer, Error, Int32Array, Map, Object, Promise, Set, SharedArrayBuffer, Symbol, process, setImmediate } = globalThis;
const fs = require("fs");
const inspector = require("inspector");
const Module = require("module");
const net = require("net");
const util = require("util");
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");

const ORDERS = 3;
const INTERRUPTS = 5;
const MAIN = "/work/main.js";

/**
 * Stops a main thread that is too busy to handle the agent's SIGINT. This runs in a worker.
 * @param {Int32Array} running its one item is the number of the cell under way, or 0
 */
function watch(running) {
  new net.Socket({ fd: INTERRUPTS, writable: false }).on("data", () => {
    const cell = Atomics.load(running, 0);
    if (cell !== 0 && Atomics.wait(running, 0, cell, 500) === "timed-out") {
      const session = new inspector.Session();
      session.connectToMainThread();
      session.post("Runtime.terminateExecution", () => session.disconnect());
    }
  });
}

/**
 * Calls back with the fields of each order.
 * @param {(fields: string[]) => void} obey
 */
function readOrders(obey) {
  let data = Buffer.alloc(0);
  new net.Socket({ fd: ORDERS, writable: false }).on("data", (more) => {
    data = Buffer.concat([data, more]);
    const fields = [];
    for (let at = 1; at + 4 <= data.length; ) {
      const end = at + 4 + data.readUInt32LE(at);
      if (end > data.length) {
        return;
      }
      fields.push(data.toString("utf8", at + 4, (at = end)));
    }
    if (fields.length === 3) {
      data = Buffer.alloc(0);
      setImmediate(obey, fields); // Code that is terminated must not take this stream's state with it.
    }
  });
}

function serve() {
  const notebook = require("./notebook.cjs");
  const { rewrite } = require("./cell.cjs");
  const sources = new Map();
  const running = new Int32Array(new SharedArrayBuffer(4));
  const session = new inspector.Session();
  session.connect();
  /** @type {((status: number, value?: string) => void) | undefined} ends the cell under way */
  let end;
  let stdin;
  // If a promise that the inspector waits for is collected, the inspector's callback crashes Node.
  const awaiting = new Set();

  process.argv.splice(1, Infinity, MAIN);
  process.execArgv.length = 0;
  const main = Object.assign(new Module(MAIN), { filename: MAIN });
  const ownRequire = Object.assign(Module.createRequire(MAIN), { main });
  Object.assign(globalThis, { require: ownRequire, module: main, exports: main.exports, __filename: MAIN, __dirname: "/work" });
  Object.defineProperty(process, "stdin", { get: () => (stdin ??= fs.createReadStream("", { fd: 0, autoClose: false })) });
  // A package is looked for from the file that imports it.
  main._compile("module.import = (name, options) => import(name, options);", MAIN);
  const meta = { url: `file://${MAIN}`, filename: MAIN, dirname: "/work", main: true };

  /** @param {unknown} error */
  function fail(error) {
    notebook.report(error, sources);
    end?.(1);
  }
  // An exception would not do, since the code may catch it.
  process.exit = (code = process.exitCode) => {
    end?.(+code || 0);
    session.post("Runtime.terminateExecution");
    for (;;);
  };
  process.on("uncaughtException", fail).on("unhandledRejection", fail);
  process.on("SIGINT", () => {
    if (end) {
      process.stderr.write("Interrupted. Timers and asynchronous functions that the code has started go on.\n");
      end(130);
    }
  });
  new Worker(__filename, { workerData: running, execArgv: [], env: {} }).unref();

  /**
   * @param {{objectId?: string, unserializableValue?: string, value?: unknown}} remote
   * @returns {unknown} the value that the inspector describes
   */
  function local({ objectId, unserializableValue, value }) {
    if (objectId === undefined) {
      return unserializableValue === undefined ? value : vm.runInThisContext(unserializableValue);
    }
    Object.defineProperty(globalThis, "cordon$take", { configurable: true, value: (taken) => (value = taken) });
    session.post("Runtime.callFunctionOn", { objectId, functionDeclaration: "(value) => void cordon$take(value)", arguments: [{ objectId }] });
    session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
    return value;
  }

  readOrders(([name, source]) => {
    sources.set(name, source);
    stdin = undefined;
    let evaluated = false;
    const finish = (end = (status, value = "") => {
      if (end !== finish) {
        return;
      }
      end = undefined;
      Atomics.store(running, 0, 0);
      Atomics.notify(running, 0);
      setImmediate(async () => {
        if (!evaluated) {
          session.disconnect(); // The inspector then waits for nothing.
          session.connect();
          awaiting.clear();
        }
        for (const stream of [process.stdout, process.stderr].filter((stream) => stream.writableLength > 0)) {
          await new Promise((done) => stream.write("", done));
        }
        status ||= +process.exitCode || 0;
        process.exitCode = 0;
        notebook.answer(status, value);
      });
    });
    Atomics.store(running, 0, sources.size);
    // A cell that has ended while it was waiting never wakes.
    const pass = (awaited) => {
      const passed = Promise.resolve(awaited).finally(() => (end === finish ? awaiting.delete(passed) : new Promise(() => {})));
      awaiting.add(passed);
      return passed;
    };
    const each = (items) => {
      const all = (async function* () {
        yield* items;
      })();
      return { [Symbol.asyncIterator]: () => ({ next: () => pass(all.next()), return: () => pass(all.return()) }) };
    };
    const gate = `cordon$${sources.size}`;
    Object.defineProperty(globalThis, gate, { value: Object.assign(pass, { each, meta, import: main.import }) });
    const { script, hasValue } = rewrite(source, gate);
    const expression = `${script}\n//# sourceURL=${name}`;
    session.post("Runtime.evaluate", { expression, replMode: true, objectGroup: "cell" }, (error, reply) => {
      if (error || end !== finish) {
        return; // It was terminated or abandoned.
      }
      evaluated = true;
      const { result, exceptionDetails: thrown } = reply;
      const value = local(thrown?.exception ?? result);
      if (thrown) {
        if (value instanceof Error && value.name === "SyntaxError" && !value.stack.includes(name)) {
          value.stack = `${value}\n    at ${name}:${thrown.lineNumber + 1}:1`;
        }
        return fail(value);
      }
      // Waiting one turn lets a rejection that nothing handles count for this cell.
      const show = (settled) => setImmediate(finish, 0, hasValue ? notebook.describe(settled) : "");
      return hasValue && util.types.isPromise(value) ? pass(value).then(show, fail) : show(value);
    });
  });
  notebook.answer(0, "");
}

isMainThread ? serve() : watch(workerData);
