// Lets `require` load a project's TypeScript, JSX and modules, with the compiler that the project has installed.
"use strict";
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
/** @type {any} */
const Module = require("node:module");

const EXTENSIONS = [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"];
/** Under pnpm, a compiler can be found only from the packages that depend on it. */
const BUNDLERS = [[], ["vite"], ["vitest", "vite"], ["tsx"], ["tsup"]];

/** @type {((source: string, file: string) => string) | undefined} */
let compiler;
let home = "";

/** A package that the project or one of its bundlers has installed. @param {string} name @param {string} from @returns {any} */
function findPackage(name, from) {
  for (const packages of BUNDLERS) {
    try {
      const place = packages.reduce((outer, it) => Module.createRequire(outer).resolve(`${it}/package.json`), from);
      return Module.createRequire(place)(name);
    } catch {
      continue;
    }
  }
  return undefined;
}

/** @param {string} from @returns {((source: string, file: string) => string) | undefined} */
function findCompiler(from) {
  const esbuild = findPackage("esbuild", from);
  if (esbuild) {
    const tsconfigRaw = { compilerOptions: { experimentalDecorators: true, useDefineForClassFields: false } };
    return (source, file) => {
      const loader = /\.[cm]?ts$/.test(file) ? "ts" : file.endsWith(".tsx") ? "tsx" : "jsx";
      return esbuild.transformSync(source, { loader, format: "cjs", jsx: "automatic", target: "node18", keepNames: true, tsconfigRaw }).code;
    };
  }
  const typescript = findPackage("typescript", from);
  // From version 7 on, it is no library.
  if (!typescript?.transpileModule) return undefined;
  const compilerOptions = { module: "commonjs", target: "es2021", jsx: "react-jsx", esModuleInterop: true, experimentalDecorators: true };
  return (source, file) => typescript.transpileModule(source, { compilerOptions, fileName: file.replace(/\.m(.s)$/, ".$1") }).outputText;
}

/** `source` as CommonJS, if there is a compiler. A restarted process finds it done. @param {string} source @param {string} file */
function compile(source, file) {
  const stored = path.join(os.tmpdir(), require("node:crypto").createHash("sha1").update(file + source).digest("hex"));
  if (fs.existsSync(stored)) return fs.readFileSync(stored, "utf8");
  compiler ??= findCompiler(home || file);
  const code = compiler?.(source, file);
  if (code !== undefined) fs.writeFileSync(stored, code);
  return code;
}

/** CommonJS has no `import.meta`. @param {string} source */
function withoutImportMeta(source) {
  if (!source.includes("import.meta")) return source;
  const meta = 'url: module.require("node:url").pathToFileURL(module.filename).href, filename: module.filename, dirname: module.path';
  return `${source.replaceAll("import.meta", "__importMeta()")}\nfunction __importMeta() { return { ${meta}, env: process.env }; }`;
}

/** @param {{folder: string, imports: Record<string, Record<string, string>>}} settings */
function install({ folder, imports }) {
  const resolve = Module._resolveFilename;
  // bridge knows the aliases, and that `./a.js` may mean `a.ts`.
  Module._resolveFilename = function (/** @type {string} */ request, /** @type {any} */ parent, /** @type {any[]} */ ...rest) {
    const known = parent?.filename && imports[path.relative(folder, parent.filename)]?.[request];
    return known ? path.join(folder, known) : resolve.call(this, request, parent, ...rest);
  };
  const load = Module._extensions[".js"];
  for (const extension of EXTENSIONS) {
    Module._extensions[extension] = (/** @type {any} */ module, /** @type {string} */ file) => {
      const isOwn = file.startsWith(folder) && !file.slice(folder.length).includes("node_modules");
      const source = isOwn ? fs.readFileSync(file, "utf8") : "";
      const needsCompiler = isOwn && (/(ts|x)$/.test(file) || /^(\/\*.*?\*\/)?(import|export)[\s{*]/m.test(source));
      home ||= needsCompiler ? file : "";
      const code = needsCompiler ? compile(withoutImportMeta(source), file) : undefined;
      return code === undefined ? load(module, file) : module._compile(code, file, "commonjs");
    };
  }
}

/** Code without imports, as plain JavaScript. For that, a tool will do that cannot make CommonJS. Its markup calls `exports.element`.
 * @param {string} source */
function strip(source, file = "piece.ts") {
  const rolldown = findPackage("rolldown/utils", home || file);
  const jsx = { runtime: "classic", pragma: "exports.element", pragmaFrag: "exports.element" };
  const stripped = rolldown?.transformSync(file.replace(/\.[cm]?js$/, ".jsx"), source, { jsx, tsconfig: false }).code;
  return stripped || (compile(source, file) ?? Module.stripTypeScriptTypes?.(source) ?? source);
}

module.exports = { install, strip };
