import { ChevronRight, RotateCw, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, pipelinePath } from "../api/client";
import type { Pipeline } from "../api/types";
import { sentence } from "../lib/format";
import { href, navigate, useParameters } from "../lib/router";
import { Badge } from "../ui/badge";
import { Button, CopyButton } from "../ui/button";
import { Confirm } from "../ui/dialog";
import { Notice } from "../ui/states";
import { Tabs } from "../ui/tabs";
import { toast } from "../ui/toasts";
import { DraftEditor } from "./draft";
import { Log } from "./log";
import { Runs } from "./runs";
import { setUnsaved } from "./unsaved";
import { Versions } from "./versions";

const tabs = [
  ["editor", "Editor"],
  ["versions", "Versions"],
  ["runs", "Runs"],
  ["log", "Log"],
] as const;

const tones = {
  draft: "neutral",
  starting: "info",
  running: "good",
  unready: "warn",
  finished: "neutral",
  failed: "bad",
  deleting: "warn",
} as const;

export function PipelineState({ pipeline: { state } }: { pipeline: Pipeline }) {
  return <Badge tone={tones[state]}>{sentence(state)}</Badge>;
}

export function PipelinePage(props: { pipeline: Pipeline; onChanged: () => void }) {
  const { pipeline, onChanged } = props;
  const { name, version, urls, reason } = pipeline;
  const { tab: wanted } = useParameters();
  const tab = tabs.find(([id]) => id === wanted)?.[0] ?? "editor";
  const [asking, setAsking] = useState<"restart" | "delete">();
  const close = () => setAsking(undefined);

  const restart = async () => {
    await call("POST", pipelinePath(name, "/restart"));
    toast(`Restarted ${name}`);
    onChanged();
  };
  const remove = async () => {
    await call("DELETE", pipelinePath(name));
    setUnsaved(name, undefined);
    toast(`Deleted ${name}`);
    onChanged();
    navigate({ name: null, tab: null });
  };

  return (
    <>
      <header class="page-header">
        <span class="row">
          <a href={href("pipelines")}>Pipelines</a>
          <ChevronRight class="muted" />
          <h1>{name}</h1>
        </span>
        <PipelineState pipeline={pipeline} />
        {!!version && <Badge tone="neutral">v{version}</Badge>}
        {urls.map((url) => (
          <span key={url} class="row url">
            <code class="clip">{url}</code>
            <CopyButton text={url} what="URL" />
          </span>
        ))}
        <span class="row end">
          <Button icon={RotateCw} disabled={!version} onClick={() => setAsking("restart")}>
            Restart
          </Button>
          <Button icon={Trash2} onClick={() => setAsking("delete")}>
            Delete
          </Button>
        </span>
      </header>
      {reason && <Notice tone={tones[pipeline.state]}>{sentence(reason)}</Notice>}
      <Tabs label="Section" tabs={tabs} current={tab} onChange={(id) => navigate({ tab: id })} />
      {tab === "editor" && <DraftEditor pipeline={pipeline} onChanged={onChanged} />}
      {tab === "versions" && <Versions name={name} onChanged={onChanged} />}
      {tab === "runs" && <Runs name={name} />}
      {tab === "log" && <Log name={name} />}

      {asking === "restart" && (
        <Confirm title={`Restart ${name}?`} verb="Restart" action={restart} onClose={close}>
          <p>eddy starts version {version} afresh. Requests in flight finish first.</p>
        </Confirm>
      )}
      {asking === "delete" && (
        <Confirm danger title={`Delete ${name}?`} verb="Delete" action={remove} onClose={close}>
          <p>
            Its URLs stop working at once. After it has delivered its journal entries, eddy erases
            its draft, versions and log. This cannot be undone.
          </p>
        </Confirm>
      )}
    </>
  );
}
