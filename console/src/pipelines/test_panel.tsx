import { CircleCheck, CircleMinus, CircleX, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { ApiError, call, pipelinePath } from "../api/client";
import type { TestResult } from "../api/types";
import { plural, sentence } from "../lib/format";
import { parseHeaderLines } from "../lib/header_lines";
import { useAction } from "../lib/use_action";
import { StatusBadge } from "../ui/badge";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Code } from "../ui/code";
import { Field, Form, TextInput } from "../ui/form";
import { ErrorNotice, Notice } from "../ui/states";

const firstRequest = { payload: '{"name": "Ada"}', path: "", key: "", headers: "" };
type TestRequest = typeof firstRequest;

/** The last payload of each pipeline, so that a look at another tab does not lose it. */
const payloads = new Map<string, string>();

async function runTest(name: string, { payload, path, key, headers }: TestRequest) {
  const sent = parseHeaderLines(headers).map(([field, value]): [string, string] => [
    "Eddy-Test-Header",
    `${field}: ${value}`,
  ]);
  if (key) sent.push(["X-Api-Key", key]);
  try {
    const options = { query: { path }, body: payload, headers: sent };
    return await call<TestResult>("POST", pipelinePath(name, "/test"), options);
  } catch (error) {
    // A test that ran and failed still has results.
    const reply = error instanceof ApiError ? (error.reply as Partial<TestResult> | null) : null;
    if (reply?.nodes) return reply as TestResult;
    throw error;
  }
}

interface Props {
  name: string;
  /** The config in the editor. */
  text: string;
  prepare: () => Promise<void>;
  onTested: (passed: boolean) => void;
}

export function TestPanel({ name, text, prepare, onTested }: Props) {
  const [request, setRequest] = useState({
    ...firstRequest,
    payload: payloads.get(name) ?? firstRequest.payload,
  });
  const [result, setResult] = useState<TestResult & { of: string }>();
  const test = useAction(async () => {
    payloads.set(name, request.payload);
    setResult(undefined);
    await prepare();
    const ended = await runTest(name, request);
    setResult({ ...ended, of: text });
    onTested(ended.passed);
  });
  const bind = (part: keyof TestRequest) => ({
    value: request[part],
    onInput: (typed: string) => setRequest({ ...request, [part]: typed }),
  });

  return (
    <Card
      title="Live test"
      actions={
        <Button icon={Play} busy={test.busy} onClick={test.run}>
          Save and test
        </Button>
      }
    >
      <Form class="scroll padded stack" onSubmit={test.run}>
        <Field label="Payload" hint="The test is live: the draft's outputs really send.">
          <TextInput rows={3} {...bind("payload")} />
        </Field>
        <details>
          <summary>Path, API key and headers</summary>
          <div class="stack">
            <Field label="Path">
              <TextInput placeholder="The input's own path" {...bind("path")} />
            </Field>
            <Field label="API key" hint="A webhook needs the secret of an API user.">
              <TextInput type="password" {...bind("key")} />
            </Field>
            <Field label="Headers">
              <TextInput rows={2} placeholder="Name: value" {...bind("headers")} />
            </Field>
          </div>
        </details>
        <div class="stack" aria-live="polite">
          <ErrorNotice error={test.error} />
          {result && <Report result={result} outdated={result.of !== text} />}
        </div>
      </Form>
    </Card>
  );
}

function Report({ result, outdated }: { result: TestResult; outdated: boolean }) {
  const { passed, detail, warnings, nodes, response } = result;
  return (
    <>
      <Notice tone={outdated ? "info" : passed ? "good" : "bad"}>
        {outdated && "The draft has changed since this test. "}
        {passed ? "The test passed." : sentence(detail ?? "the test failed.")}
      </Notice>
      {warnings && <Notice tone="warn">{warnings.trim()}</Notice>}
      <ol class="test-nodes" aria-label="Results">
        {nodes.map(({ node, type, count, messages, error }) => (
          <li>
            {error ? (
              <CircleX class="bad toned" aria-label="Failed" />
            ) : count > 0 ? (
              <CircleCheck class="good toned" />
            ) : (
              <CircleMinus class="muted" />
            )}
            <div class="stack tight">
              <header class="row">
                <h3 class="clip">{node}</h3>
                <span class="muted">{type}</span>
                <small class="end">{plural(count, "message")}</small>
              </header>
              {error && <p class="bad toned verbatim">{error}</p>}
              {messages.map((message) => (
                <Code text={message} />
              ))}
            </div>
          </li>
        ))}
      </ol>
      {response && (
        <>
          <h3 class="row">
            Response <StatusBadge status={response.status} />
          </h3>
          {response.body && <Code text={response.body} />}
        </>
      )}
    </>
  );
}
