// Rewrites a cell of a Node session into a script, since only a script's declarations last. Lines keep their numbers.
"use strict";
const { parse, lastExpression } = require("./notebook.cjs");

/** @typedef {{start: number, end: number, text: string}} Edit */

/**
 * @param {any} node an import declaration
 * @param {string} gate
 * @returns {string} statements that declare the same names
 */
function dynamicImport(node, gate) {
  const key = (name) => name.raw ?? name.name;
  const attributes = (node.attributes ?? []).map((pair) => `${key(pair.key)}: ${pair.value.raw}`);
  const loaded = `(await ${gate}.import(${node.source.raw}${attributes.length > 0 ? `, { with: { ${attributes} } }` : ""}))`;
  const declare = ({ type, local, imported }) => {
    if (type === "ImportNamespaceSpecifier") {
      return `let ${local.name} = ${loaded};`;
    }
    return `let { ${imported ? key(imported) : "default"}: ${local.name} } = ${loaded};`;
  };
  return node.specifiers.map(declare).join("") || `${loaded};`;
}

/**
 * @param {any} node
 * @param {boolean} top whether no function is around the node
 * @param {string} gate
 * @returns {Generator<Edit>}
 */
function* edits(node, top, gate) {
  const { type, start, end } = node;
  if (type === "ImportDeclaration") {
    return yield { start, end, text: `;${dynamicImport(node, gate)}` };
  } else if (type === "MetaProperty" && node.meta.name === "import") {
    return yield { start, end, text: `${gate}.meta` };
  } else if (type === "ImportExpression") {
    yield { start, end: start + "import".length, text: `${gate}.import` };
  } else if (type === "ExportNamedDeclaration" || type === "ExportDefaultDeclaration" || type === "ExportAllDeclaration") {
    const inner = node.declaration;
    if (!inner) {
      return yield { start, end, text: ";" };
    }
    yield { start, end: start + "export".length, text: ";" };
    if (type === "ExportDefaultDeclaration") {
      yield { start: start + "export".length, end: inner.start, text: inner.id ? "" : `${gate}.unused =` };
    }
  }
  const gated = top && type === "AwaitExpression";
  if (gated) {
    yield { start, end: start + "await".length, text: `await ${gate}(` };
  }
  const children = Object.values(node).flat().filter((child) => typeof child?.type === "string");
  for (const child of children.sort((a, b) => a.start - b.start)) {
    // V8 lets a later cell declare a name again only with the same keyword.
    if (child.kind === "const" && (type === "Program" || type === "ExportNamedDeclaration")) {
      yield { start: child.start, end: child.start + "const".length, text: "let" };
    }
    const iterated = top && node.await && child === node.right;
    if (iterated) {
      yield { start: child.start, end: child.start, text: ` ${gate}.each((` };
    }
    yield* edits(child, top && !type.includes("Function"), gate);
    if (iterated) {
      yield { start: child.end, end: child.end, text: "))" };
    }
  }
  if (gated) {
    yield { start: end, end, text: ")" };
  }
}

/**
 * @param {string} source
 * @param {string} gate the name of a function that each top-level await goes through, with `each`, `import` and `meta`
 * @returns {{script: string, hasValue: boolean}}
 */
function rewrite(source, gate) {
  const program = parse(source, { allowAwaitOutsideFunction: true, allowImportExportEverywhere: true });
  let script = "";
  let at = 0;
  for (const { start, end, text } of program && /\b(import|export|await|const)\b/.test(source) ? edits(program, true, gate) : []) {
    script += source.slice(at, start) + text + source.slice(start, end).replace(/[^\n]/g, "");
    at = end;
  }
  return { script: script + source.slice(at), hasValue: Boolean(program && lastExpression(program)) };
}

module.exports = { rewrite };
