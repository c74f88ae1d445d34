const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** Parses JSON. Where the browser can, an integer above 2^53 keeps its digits for `stringify`. */
export function parseExactly(text: string): unknown {
  if (!rawJSON || !/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) =>
    /^-?\d{16,}$/.test(context?.source ?? "") && !Number.isSafeInteger(value)
      ? rawJSON(context?.source ?? "")
      : value,
  );
}

export interface Token {
  text: string;
  kind?: "key" | "string" | "literal";
}

const deepestIndent = 40;

/**
 * Splits JSON into indented tokens, or returns null for other text. It works on the text, so that
 * numbers, escapes and repeated keys appear as they were sent.
 */
export function indentJson(text: string): Token[] | null {
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  const pieces = text.match(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, deepestIndent))}`;
  return pieces.map((piece, index): Token => {
    switch (piece) {
      case "{":
      case "[":
        depth++;
        return { text: piece + newLine() };
      case "}":
      case "]":
        depth--;
        return { text: newLine() + piece };
      case ",":
        return { text: piece + newLine() };
      case ":":
        return { text: ": " };
      default:
        if (!piece.startsWith('"')) return { text: piece, kind: "literal" };
        return { text: piece, kind: pieces[index + 1] === ":" ? "key" : "string" };
    }
  });
}
