import { type ComponentChildren, Fragment } from "preact";
import { useMemo } from "preact/hooks";
import type { Body } from "../api/types";
import { asText, bytes } from "../lib/format";
import { indentJson } from "../lib/json";

/** Longer text is shown as it is, because an element for each token would be slow. */
const longestHighlighted = 64 * 1024;

/** Shows captured text. JSON is indented and coloured. */
export function Code({ text }: { text: string }) {
  const content = useMemo(() => {
    const tokens = text.length <= longestHighlighted ? indentJson(text) : null;
    return tokens?.map((one) => (one.kind ? <span class={one.kind}>{one.text}</span> : one.text));
  }, [text]);
  return <pre class="code">{content ?? text}</pre>;
}

export function BodyView({ body, body_encoding, body_size, body_truncated }: Body) {
  if (!body)
    return (
      <p class="muted">{body_size || body_truncated ? "The body was not kept." : "No body."}</p>
    );
  const notes = [
    body_encoding && "Binary, shown as Base64.",
    body_truncated && `This is only the start${body_size ? ` of ${bytes(body_size)}` : ""}.`,
  ].filter(Boolean);
  return (
    <>
      <Code text={body} />
      {notes.length > 0 && <small>{notes.join(" ")}</small>}
    </>
  );
}

/** Names and values. A pair without a value is left out. */
export function Facts({ pairs, mono }: { pairs: [string, ComponentChildren][]; mono?: boolean }) {
  return (
    <dl class={mono ? "facts mono" : "facts"}>
      {pairs
        .filter(([, value]) => value != null)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

/** Headers or metadata. */
export function Fields({ of }: { of: Record<string, unknown> }) {
  const pairs = Object.entries(of).map(([name, value]): [string, string] => [name, asText(value)]);
  return pairs.length > 0 ? <Facts pairs={pairs} mono /> : <p class="muted">None.</p>;
}
