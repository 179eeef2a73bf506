// What a Node script and a Node session have in common. interpreter_linux.go describes the answers.
"use strict";
const EventEmitter = require("events");
const fs = require("fs");
const util = require("util");
// In a session, the caller's declarations hide the globals.
const { Buffer } = require("buffer");
const process = require("process");

const ANSWERS = 4;
const MAX_CHARS = 10_000;

/**
 * Parses with the acorn inside Node, which --expose-internals opens.
 * @param {string} source
 * @param {object} options
 * @returns {any} the program, or null if it has a syntax error
 */
function parse(source, options) {
  const acorn = require("internal/deps/acorn/acorn/dist/acorn");
  try {
    return acorn.parse(source, { ecmaVersion: "latest", allowHashBang: true, ...options });
  } catch {
    return null;
  }
}

/**
 * @param {any} program
 * @returns {any} its last statement, if that is an expression
 */
function lastExpression(program) {
  const last = program.body.filter((statement) => statement.type !== "EmptyStatement").pop();
  return last?.type === "ExpressionStatement" ? last : undefined;
}

/**
 * @param {unknown} value
 * @returns {string} its bounded text
 */
function describe(value) {
  let text;
  try {
    // Of a server, a stream or a timer, only the kind is of interest.
    const handle = value instanceof EventEmitter || typeof value?.hasRef === "function";
    text = value === undefined ? "" : util.inspect(value, { depth: handle ? -1 : 4 });
  } catch (error) {
    text = `<a value that cannot be shown: ${error}>`;
  }
  return text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}… [cut at 10,000 characters: print it for the rest]` : text;
}

/**
 * @param {number} status
 * @param {string} value
 */
function answer(status, value) {
  const record = Buffer.from(`     ${value}`);
  record[0] = status;
  record.writeUInt32LE(record.length - 5, 1);
  fs.writeSync(ANSWERS, record);
}

/**
 * Prints an uncaught error with the caller's lines, as they were written, and without Node's frames or these files'.
 * @param {unknown} error
 * @param {Map<string, string>} sources the caller's code, by its name in a stack
 */
function report(error, sources) {
  const text = (util.types.isNativeError(error) ? "" : "Uncaught ") + util.inspect(error);
  const shown = text.replace(/\n( +)at (.*?)( \{|,)?$/gm, (frame, indent, place, after = "") => {
    const [, file, line] = /(?:^|[ (])(?:file:\/\/)?([^ (]+):(\d+):\d+\)?$/.exec(place) ?? [];
    if (file?.startsWith("node:") || file?.startsWith(__dirname)) {
      return after;
    }
    const code = sources.get(file)?.split(/\r?\n/)[line - 1];
    // The column is that of the rewritten line.
    return code === undefined ? frame : `\n${indent}at ${place.replace(/:\d+(\)?)$/, "$1")}\n${indent}  ${code.trim().slice(0, 500)}${after}`;
  });
  process.stderr.write(`${shown}\n`);
}

module.exports = { parse, lastExpression, describe, answer, report };
