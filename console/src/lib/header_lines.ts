/** Reads lines of `Name: value`. Throws on any other line that is not blank. */
export function parseHeaderLines(text: string): [string, string][] {
  return text
    .split("\n")
    .filter((line) => line.trim() !== "")
    .map((line, index) => {
      const [, name, value = ""] = /^\s*([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
      if (!name) throw new Error(`Write entry ${index + 1} as "Name: value".`);
      return [name, value.trim()];
    });
}
