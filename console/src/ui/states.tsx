import { CircleAlert, CircleCheck, Info, type LucideIcon, RefreshCw } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { sentence } from "../lib/format";
import type { Query } from "../lib/use_query";
import type { Tone } from "./badge";
import { Button } from "./button";

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <props.icon />
      <h3>{props.title}</h3>
      {props.children}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Failed({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div role="alert">
      <Empty icon={CircleAlert} title="This could not be loaded">
        <p class="verbatim">{sentence(error.message)}</p>
        <Button icon={RefreshCw} onClick={retry}>
          Try again
        </Button>
      </Empty>
    </div>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  const Icon = tone === "good" ? CircleCheck : tone === "info" ? Info : CircleAlert;
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

export function ErrorNotice({ error }: { error?: Error }) {
  return error ? <Notice tone="bad">{sentence(error.message)}</Notice> : null;
}

/** Shows a query's data, or else that it is loading or has failed. */
export function Loaded<T>(props: { query: Query<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, reload } = props.query;
  if (data === undefined) return error ? <Failed error={error} retry={reload} /> : <Loading />;
  return (
    <>
      {error && <Notice tone="warn">This may be out of date. {sentence(error.message)}</Notice>}
      {props.children(data)}
    </>
  );
}
