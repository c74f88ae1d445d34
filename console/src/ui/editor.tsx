import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { unifiedMergeView } from "@codemirror/merge";
import { EditorState, type Extension, type Text } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import type { RefObject } from "preact";
import { useImperativeHandle, useLayoutEffect, useRef } from "preact/hooks";
import type { Problem } from "../api/types";
import { appearance, languages } from "./editor_setup";

/**
 * In a shadow root CodeMirror uses a constructed style sheet. Elsewhere it adds a `style` element,
 * which the Content-Security-Policy forbids.
 */
function mount(host: HTMLElement, label: string, doc: string, extensions: Extension) {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const name = EditorView.contentAttributes.of({ "aria-label": label });
  return new EditorView({ root, parent: root, doc, extensions: [appearance, name, extensions] });
}

/** Chromium types over a selection by adding inline styles, which the policy forbids too. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), {
      userEvent: "input.type",
      scrollIntoView: true,
    });
    return true;
  },
});

/** The word at a problem's place, or its whole line if it has no column. */
function rangeOf(doc: Text, problem: Problem) {
  const line = doc.line(Math.max(1, Math.min(problem.line ?? 1, doc.lines)));
  // The server counts code points, and the editor counts UTF-16 units.
  const start = problem.column
    ? Array.from(line.text)
        .slice(0, problem.column - 1)
        .join("").length
    : line.text.search(/\S|$/);
  const length = (problem.column ? /^[^\s:]*/ : /^.*/).exec(line.text.slice(start))?.[0].length;
  return { from: line.from + start, to: line.from + start + (length ?? 0) };
}

export interface EditorHandle {
  reveal: (problem: Problem) => void;
}

interface Props {
  label: string;
  language: keyof typeof languages;
  /** The text to start with. To replace it, give the editor another `key`. */
  initial: string;
  onChange: (text: string) => void;
  /** While this is undefined, the last problems stay, and move with the text. */
  problems?: Problem[];
  handle?: RefObject<EditorHandle>;
}

/** Tab is left to the browser, so that the editor does not trap the keyboard. */
export function Editor(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>();
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    if (!host.current) return;
    const { label, language, initial } = latest.current;
    view.current = mount(host.current, label, initial, [
      languages[language],
      history(),
      bracketMatching(),
      lintGutter(),
      typeOverSelection,
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged) latest.current.onChange(state.doc.toString());
      }),
    ]);
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    if (!view.current || !props.problems) return;
    const { state } = view.current;
    const diagnostics = props.problems
      .filter(({ line }) => line !== null)
      .map((problem): Diagnostic => ({ ...problem, ...rangeOf(state.doc, problem) }));
    view.current.dispatch(setDiagnostics(state, diagnostics));
  }, [props.problems]);

  useImperativeHandle(props.handle ?? null, () => ({
    reveal(problem: Problem) {
      if (!view.current) return;
      const anchor = rangeOf(view.current.state.doc, problem).from;
      view.current.dispatch({ selection: { anchor }, scrollIntoView: true });
      view.current.focus();
    },
  }));

  return <div ref={host} class="editor" data-label={props.label} />;
}

/** Shows the config `after`, with its differences from `before` marked. */
export function Difference({ before, after }: { before: string; after: string }) {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!host.current) return;
    const view = mount(host.current, "Differences", after, [
      languages.yaml,
      EditorState.readOnly.of(true),
      before === after
        ? []
        : unifiedMergeView({
            original: before,
            mergeControls: false,
            collapseUnchanged: { margin: 6 },
          }),
    ]);
    return () => view.destroy();
  }, [before, after]);
  return <div ref={host} class="editor" data-label="Differences" />;
}
