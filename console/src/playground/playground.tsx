import "./playground.css";
import { Trash2 } from "lucide-preact";
import { useCallback, useMemo } from "preact/hooks";
import { call } from "../api/client";
import type { MappingResult, Problem } from "../api/types";
import { parseHeaderLines } from "../lib/header_lines";
import { Store, useStore } from "../lib/store";
import { useQuery } from "../lib/use_query";
import { Badge } from "../ui/badge";
import { CopyButton } from "../ui/button";
import { Card, PageHeader } from "../ui/card";
import { BodyView, Fields } from "../ui/code";
import { Editor } from "../ui/editor";
import { Field, TextInput } from "../ui/form";
import { Empty, ErrorNotice, Loading, Notice } from "../ui/states";

/** Outlasts a visit to another screen. It is not stored, since a sample may be private. */
const work = new Store({
  mapping: `root = this.without("password")
root.email = this.email.lowercase()
root.total = this.items.map_each(i -> i.price * i.quantity).sum()
meta priority = if @plan == "pro" { "high" } else { "normal" }
`,
  input: `{
  "email": "Ada@Example.com",
  "password": "correct horse",
  "items": [{"sku": "A-1", "price": 12.5, "quantity": 2}]
}
`,
  metadata: "plan: pro",
});

const edit = (part: keyof typeof work.value) => (text: string) =>
  work.set({ ...work.value, [part]: text });

export function Playground() {
  const { mapping, input, metadata } = useStore(work);
  const run = useCallback(
    async (signal: AbortSignal) => {
      const body = { mapping, input, metadata: Object.fromEntries(parseHeaderLines(metadata)) };
      return call<MappingResult>("POST", "playground", { body, signal });
    },
    [mapping, input, metadata],
  );
  const { data: result, error, stale } = useQuery(run, { delay: 150, keep: true });
  const problems = useMemo(
    (): Problem[] => (result?.error ? [{ ...result.error, severity: "error" }] : []),
    [result],
  );

  return (
    <>
      <PageHeader
        title="Playground"
        detail={<span class="muted">Try a Bloblang mapping. Nothing is sent on or stored.</span>}
      />
      <div class="panes">
        <div class="playground-inputs">
          <Card title="Mapping">
            <Editor
              label="Mapping"
              language="bloblang"
              initial={mapping}
              problems={stale ? undefined : problems}
              onChange={edit("mapping")}
            />
          </Card>
          <Card title="Sample">
            <Editor label="Sample" language="json" initial={input} onChange={edit("input")} />
            <footer class="bar">
              <Field label="Metadata">
                <TextInput
                  rows={2}
                  placeholder="name: value"
                  value={metadata}
                  onInput={edit("metadata")}
                />
              </Field>
            </footer>
          </Card>
        </div>
        <Card
          title="Result"
          detail={result?.error && <Badge tone="bad">Error</Badge>}
          actions={result?.output && <CopyButton text={result.output} what="result" />}
        >
          <div class="scroll padded stack" aria-live="polite">
            <ErrorNotice error={error} />
            {result ? <Result result={result} /> : !error && <Loading />}
          </div>
        </Card>
      </div>
    </>
  );
}

function Result({ result }: { result: MappingResult }) {
  const { error, deleted, output, output_encoding, metadata } = result;
  if (error) {
    return (
      <Notice tone="bad">
        <strong>
          {error.stage === "compile" ? "The mapping does not compile" : "The mapping failed"}
          {error.line !== null && ` at line ${error.line}`}
          {error.column !== null && `, column ${error.column}`}
        </strong>
        <p>{error.message}</p>
      </Notice>
    );
  }
  if (deleted) return <Empty icon={Trash2} title="The mapping deletes this message" />;
  return (
    <>
      <BodyView body={output} body_encoding={output_encoding} />
      <h3>Metadata</h3>
      <Fields of={metadata} />
    </>
  );
}
