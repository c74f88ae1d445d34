import { CircleAlert, CircleCheck, Rocket, Save, Undo2 } from "lucide-preact";
import { useCallback, useRef, useState } from "preact/hooks";
import { call, pipelinePath } from "../api/client";
import type { Draft, Pipeline, Problem } from "../api/types";
import { sentence } from "../lib/format";
import { useStore } from "../lib/store";
import { useAction } from "../lib/use_action";
import { useGet, useQuery } from "../lib/use_query";
import { Badge } from "../ui/badge";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Confirm } from "../ui/dialog";
import { Editor, type EditorHandle } from "../ui/editor";
import { ErrorNotice, Loaded } from "../ui/states";
import { Publish } from "./publish";
import { TestPanel } from "./test_panel";
import { setUnsaved, unsaved } from "./unsaved";

interface Props {
  pipeline: Pipeline;
  onChanged: () => void;
}

export function DraftEditor(props: Props) {
  const stored = useGet<Draft>(pipelinePath(props.pipeline.name));
  return <Loaded query={stored}>{(draft) => <Workbench {...props} opened={draft} />}</Loaded>;
}

function Workbench({ pipeline, onChanged, opened }: Props & { opened: Draft }) {
  const { name } = pipeline;
  const [saved, setSaved] = useState(opened);
  const edited = useStore(unsaved).get(name);
  const text = edited ?? saved.text;
  const [asking, setAsking] = useState<"publish" | "discard">();
  const [discards, setDiscards] = useState(0);
  const editor = useRef<EditorHandle>(null);

  const lintText = useCallback(
    (signal: AbortSignal) =>
      call<{ problems: Problem[] }>("POST", pipelinePath(name, "/lint"), { body: text, signal }),
    [name, text],
  );
  const lint = useQuery(lintText, { delay: 300, keep: true });

  /** Makes the server's draft the text in the editor, even if someone else has changed it. */
  const save = async () => {
    const { draft } = await call<Pick<Draft, "draft">>("PUT", pipelinePath(name), { body: text });
    setSaved({ ...saved, text, draft });
    // The user may have typed on in the meantime.
    const latest = unsaved.value.get(name) ?? saved.text;
    setUnsaved(name, latest === text ? undefined : latest);
    onChanged();
  };
  const saving = useAction(save);
  const advance = (draft: Draft["draft"]) => setSaved((last) => ({ ...last, draft }));
  const discard = () => {
    setUnsaved(name, undefined);
    setDiscards(discards + 1);
    return Promise.resolve();
  };

  const dirty = edited !== undefined;
  const publishable = !dirty && saved.draft === "tested";
  const saveOnKey = (event: KeyboardEvent) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (dirty) saving.run();
  };

  return (
    <div class="panes workbench" onKeyDown={saveOnKey}>
      <Card
        title="Draft"
        detail={
          dirty ? (
            <Badge tone="warn">Unsaved</Badge>
          ) : (
            <Badge tone={publishable ? "good" : "neutral"}>{sentence(saved.draft)}</Badge>
          )
        }
        actions={
          <>
            {dirty && (
              <Button variant="quiet" icon={Undo2} onClick={() => setAsking("discard")}>
                Discard
              </Button>
            )}
            <Button icon={Save} disabled={!dirty} busy={saving.busy} onClick={saving.run}>
              Save
            </Button>
            <Button
              variant="primary"
              icon={Rocket}
              disabled={!publishable}
              title={publishable ? undefined : "A changed draft must pass a test first"}
              onClick={() => setAsking("publish")}
            >
              Publish
            </Button>
          </>
        }
      >
        <ErrorNotice error={saving.error ?? lint.error} />
        <Editor
          key={discards}
          label="Config"
          language="yaml"
          initial={text}
          problems={lint.stale ? undefined : lint.data?.problems}
          handle={editor}
          onChange={(typed) => setUnsaved(name, typed === saved.text ? undefined : typed)}
        />
        {lint.data && (
          <Problems problems={lint.data.problems} onChoose={(one) => editor.current?.reveal(one)} />
        )}
      </Card>
      <TestPanel
        name={name}
        text={text}
        prepare={save}
        onTested={(passed) => advance(passed ? "tested" : "saved")}
      />
      {asking === "publish" && (
        <Publish
          pipeline={pipeline}
          onClose={() => setAsking(undefined)}
          onPublished={(published) => {
            setSaved({ ...saved, text: published, draft: "published" });
            // Someone else may have saved the draft since the editor opened.
            if (published !== text) setDiscards(discards + 1);
            onChanged();
          }}
        />
      )}
      {asking === "discard" && (
        <Confirm
          danger
          title="Discard your changes?"
          verb="Discard"
          action={discard}
          onClose={() => setAsking(undefined)}
        >
          <p>The editor goes back to the saved draft.</p>
        </Confirm>
      )}
    </div>
  );
}

function Problems(props: { problems: Problem[]; onChoose: (problem: Problem) => void }) {
  return (
    <ul class="problems" aria-label="Problems" aria-live="polite">
      {props.problems.length === 0 && (
        <li class="row muted">
          <CircleCheck class="good toned" /> No problems
        </li>
      )}
      {props.problems.map((problem) => (
        <li>
          <button onClick={() => props.onChoose(problem)}>
            <CircleAlert class={problem.severity === "error" ? "bad toned" : "warn toned"} />
            {problem.line !== null && <span class="muted">Line {problem.line}</span>}
            <span class="verbatim">{problem.message}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}
