// usage: node build.js FOLDER
//
// Bundles the console. Writes console_files.cpp, which holds each file compressed, and
// licenses.txt, which holds the licence of each bundled library.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const root = dirname(fileURLToPath(import.meta.url));
const read = (...path) => readFileSync(join(root, ...path), "utf8");

const contentTypes = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
  ".woff2": "font/woff2",
};

function licenses({ outputs }) {
  const folders = Object.values(outputs)
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const { name, version } = JSON.parse(read(folder, "package.json"));
    const file = readdirSync(join(root, folder)).find((one) => /^licen[cs]e/i.test(one));
    if (!file) throw new Error(`${name} has no licence file`);
    return `${"=".repeat(80)}\n${name} ${version}\n\n${read(folder, file).trim()}\n`;
  });
  return ["eddy's web console includes these libraries and fonts.\n", ...notices].join("\n");
}

/** Points each `./NAME.EXT` in the page at that file's name with its hash. */
function page(assets) {
  return read("src/index.html").replace(/"\.\/(\w+)(\.\w+)"/g, (_, stem, extension) => {
    const found = assets.find((one) => one.startsWith(`${stem}-`) && one.endsWith(extension));
    if (!found) throw new Error(`the bundle has no ${stem}${extension}`);
    return `"assets/${found}"`;
  });
}

function cpp(files) {
  const rows = files.map(([path, contents]) => {
    const bytes = gzipSync(contents, { level: 9 });
    const literal = Array.from(bytes, (byte) => `\\${byte.toString(8)}`).join("");
    const type = contentTypes[extname(path) || ".html"];
    return `  {"${path}", "${type}", {"${literal}", ${bytes.length}}},`;
  });
  return `#include "app/console/files.hpp"
constexpr eddy::app::console_file files[] = {\n${rows.join("\n")}\n};
std::span<const eddy::app::console_file> eddy::app::console_files() { return files; }\n`;
}

const folder = resolve(process.argv[2]);
const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["src/main.tsx", "src/icon.svg"],
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy", ".woff2": "file" },
  outdir: "assets",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  legalComments: "none",
  metafile: true,
  write: false,
});
const assets = outputFiles.map(({ path, contents }) => [basename(path), contents]);
const notices = licenses(metafile);

mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "licenses.txt"), notices);
writeFileSync(
  join(folder, "console_files.cpp"),
  cpp([
    ["/", page(assets.map(([name]) => name))],
    ["/licenses.txt", notices],
    ...assets.map(([name, contents]) => [`/assets/${name}`, contents]),
  ]),
);
