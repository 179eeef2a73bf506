// Runs main.js as an ES module when it only parses as one. Node before 22.7 does not tell by itself.
"use strict";
const fs = require("fs");
const Module = require("module");
const vm = require("vm");

/**
 * @param {string} source
 * @returns {boolean} whether the source has import, export or top-level await
 */
function needsModuleSyntax(source) {
  try {
    vm.compileFunction(source.replace(/^#!/, "//"));
    return false;
  } catch {
    return /\b(import|export|await)\b/.test(source);
  }
}

const runMain = Module.runMain;
/** @param {string} [main] */
Module.runMain = (main = process.argv[1]) => {
  // Children and workers would inherit this file, and must not.
  process.execArgv.splice(0, 2);
  if (needsModuleSyntax(fs.readFileSync(main, "utf8"))) {
    const renamed = main.replace(/\.js$/, ".mjs");
    fs.renameSync(main, renamed);
    main = process.argv[1] = renamed;
    // Scripts often mix require with top-level await.
    globalThis.require = Module.createRequire(main);
  }
  return runMain(main);
};
