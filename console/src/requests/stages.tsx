import type { Change, RequestRecord, Step } from "../api/types";
import { duration, plural } from "../lib/format";
import { StatusBadge } from "../ui/badge";
import { BodyView } from "../ui/code";
import { Notice } from "../ui/states";

const nameOf = (step: Step) =>
  step.kind === "attempt"
    ? (step.upstream?.server ?? "attempt")
    : step.label || step.type || step.path;

/** Orders the steps so that each is followed by those that ran inside it. */
function nested(steps: Step[], parent: number | null = null, depth = 0): [Step, number][] {
  return steps
    .filter((step) => step.parent === parent)
    .flatMap((step): [Step, number][] => [[step, depth], ...nested(steps, step.id, depth + 1)]);
}

const changesCount = ({ messages_in, messages_out }: Step) =>
  messages_out !== null && messages_out !== messages_in;

export function Stages({ record }: { record: RequestRecord }) {
  const { steps } = record;
  // The steps that only pass an error on would repeat it.
  const isFirstWithError = (step: Step) =>
    step.error !== null &&
    (step.id === record.failure?.step ||
      (step.error !== record.failure?.error &&
        steps?.find(({ error }) => error === step.error) === step));
  const notable = steps?.filter(
    (step) => step.changes.length > 0 || isFirstWithError(step) || changesCount(step),
  );
  return (
    <>
      <Waterfall record={record} />
      {!steps && <p class="muted">An archive keeps no stages. The live list has them.</p>}
      {record.truncated && <Notice tone="info">Some steps or changes were left out.</Notice>}
      {record.concealed && (
        <Notice tone="info">
          Values are masked. A stage read more than a trace keeps, so eddy cannot tell which of them
          are credentials.
        </Notice>
      )}
      {notable?.length === 0 && <p class="muted">No stage changed the message.</p>}
      {notable?.map((step) => (
        <StepReport key={step.id} step={step} />
      ))}
    </>
  );
}

function Waterfall({ record }: { record: RequestRecord }) {
  const steps = record.steps ?? [];
  // A step can outlast the response, as a mirror does.
  const ends = steps.map((step) => step.start_ms + (step.duration_ms ?? 0));
  const total = Math.max(record.duration_ms ?? 0, ...ends) || 1;
  const bar = (kind: string, start: number, length: number | null) => (
    <span class="track">
      <i
        class={kind}
        style={{
          left: `${(100 * start) / total}%`,
          width: `${(100 * (length ?? total - start)) / total}%`,
        }}
      />
    </span>
  );
  return (
    <ol class="waterfall" aria-label="Waterfall">
      <li>
        <strong>Whole request</strong>
        {bar("whole", 0, record.duration_ms)}
        <span>{duration(record.duration_ms)}</span>
      </li>
      {nested(steps).map(([step, depth]) => (
        <li key={step.id} title={`${step.path}, from ${duration(step.start_ms)}`}>
          <span class="row" style={{ paddingLeft: 12 * Math.min(depth, 6) }}>
            <span class={step.error === null ? "clip" : "clip bad toned"}>{nameOf(step)}</span>
            {step.upstream?.status ? <StatusBadge status={step.upstream.status} /> : null}
          </span>
          {bar(step.error === null ? step.kind : "failed", step.start_ms, step.duration_ms)}
          <span>{step.duration_ms === null ? "running" : duration(step.duration_ms)}</span>
        </li>
      ))}
    </ol>
  );
}

function StepReport({ step }: { step: Step }) {
  const batch = Math.max(step.messages_in ?? 0, step.messages_out ?? 0) > 1;
  return (
    <section class="step stack tight" aria-label={nameOf(step)}>
      <header class="row">
        <h3>{nameOf(step)}</h3>
        <code class="muted clip">{step.path}</code>
        {changesCount(step) && (
          <small class="end">
            {plural(step.messages_in ?? 0, "message")} in, {step.messages_out} out
            {step.shared && ", in a batch with other requests"}
          </small>
        )}
      </header>
      {step.error !== null && <p class="bad toned verbatim">{step.error}</p>}
      {step.changes.length > 0 && (
        <ul class="changes mono">
          {step.changes.map((change) => (
            <ChangeLine change={change} batch={batch} />
          ))}
        </ul>
      )}
      {step.result && (
        <details>
          <summary>Body after this stage</summary>
          <BodyView {...step.result} />
        </details>
      )}
    </section>
  );
}

const operations = {
  add: { sign: "+", tone: "good" },
  remove: { sign: "−", tone: "bad" },
  replace: { sign: "~", tone: "warn" },
};

function ChangeLine({ change, batch }: { change: Change; batch: boolean }) {
  const { sign, tone } = operations[change.op];
  const name = change.in === "metadata" ? `@${change.path}` : change.path || "body";
  return (
    <li class={tone}>
      <b class="toned" aria-label={change.op}>
        {sign}
      </b>
      <span>
        {batch && <span class="muted">[{change.message}] </span>}
        {name}
      </span>
      <span>
        {change.before !== undefined && <del>{JSON.stringify(change.before)}</del>}
        {change.before !== undefined && change.after !== undefined && " → "}
        {change.after !== undefined && <ins>{JSON.stringify(change.after)}</ins>}
      </span>
    </li>
  );
}
