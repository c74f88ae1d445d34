import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { EditorView, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

/** Enough to colour Bloblang, and so JSON too. Only the server parses it. */
const bloblang = StreamLanguage.define({
  token(stream) {
    if (stream.match(/^#.*/)) return "comment";
    if (stream.match(/^"(?:[^"\\]|\\.)*"(?=\s*:)/)) return "propertyName";
    if (stream.match(/^"(?:[^"\\]|\\.)*"?/)) return "string";
    if (stream.match(/^(?:\d+(?:\.\d+)?|true|false|null)\b/)) return "number";
    if (stream.match(/^\.?\w+(?=\()/)) return "propertyName";
    if (stream.match(/^(?:root|this|meta|let|if|else|match|map|import)\b/)) return "keyword";
    if (!stream.match(/^[.$@]?\w+/)) stream.next();
    return null;
  },
});

export const languages = { yaml: yaml(), bloblang, json: bloblang };

const highlighting = HighlightStyle.define([
  { tag: tags.comment, color: "var(--muted)" },
  { tag: tags.propertyName, color: "var(--syntax-key)" },
  { tag: tags.string, color: "var(--syntax-string)" },
  { tag: tags.number, color: "var(--syntax-literal)" },
  { tag: tags.keyword, color: "var(--syntax-keyword)" },
]);

const tint = (colour: string, percent: number) =>
  `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`;

// The colours are the page's variables, so one theme serves both light and dark.
const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65", fontVariantLigatures: "none" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 6px 0 12px" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--border-strong)" },
  ".cm-diagnostic": { fontFamily: "var(--sans)", maxWidth: "480px" },
  ".cm-lint-marker": { width: "0.8em", height: "0.8em", marginTop: "0.2em" },
  ".cm-lintRange-error": { backgroundColor: tint("bad", 12) },
  "&.cm-merge-b .cm-changedLine": { background: tint("good", 12) },
  "&.cm-merge-b .cm-changedText": { background: tint("good", 28) },
  ".cm-deletedChunk": { background: tint("bad", 12) },
  "&.cm-merge-b .cm-deletedChunk .cm-deletedText": { background: tint("bad", 28) },
  "&.cm-editor .cm-collapsedLines": { background: "var(--sunken)", color: "var(--muted)" },
});

export const appearance = [
  lineNumbers(),
  EditorView.lineWrapping,
  syntaxHighlighting(highlighting),
  theme,
];
