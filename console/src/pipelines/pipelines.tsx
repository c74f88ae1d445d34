import "./pipelines.css";
import { Plus, Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, pipelinePath } from "../api/client";
import type { Pipeline, Server } from "../api/types";
import { href, navigate, useParameters } from "../lib/router";
import { useGet } from "../lib/use_query";
import { Button } from "../ui/button";
import { Card, PageHeader } from "../ui/card";
import { Confirm } from "../ui/dialog";
import { Field, TextInput } from "../ui/form";
import { Empty, Loaded } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";
import { PipelinePage, PipelineState } from "./pipeline";

const listPipelines = () => call<{ pipelines: Pipeline[] }>("GET", "pipelines");

const template = (name: string) => `input:
  http_server:
    path: /${name}

pipeline:
  processors:
    - label: greet
      mapping: |
        root.greeting = "Hello, " + this.name

output:
  sync_response: {}
`;

const columns: Column<Pipeline>[] = [
  { title: "Name", width: 240, cell: ({ name }) => <strong>{name}</strong> },
  { title: "State", width: 110, cell: (pipeline) => <PipelineState pipeline={pipeline} /> },
  { title: "Version", width: 90, cell: ({ version }) => (version ? `v${version}` : null) },
  { title: "URL", class: "mono muted", cell: ({ urls }) => urls.join(" ") },
];

export function Pipelines({ server }: { server: Server }) {
  if (server.mode === "serve") return <HostedPipelines />;
  return (
    <>
      <PageHeader title="Pipelines" />
      <div class="card">
        <Empty icon={Workflow} title="This eddy runs one config file">
          <p>
            To change it, edit the file and send eddy SIGHUP. To edit, test and publish pipelines
            here, start <code>eddy serve</code> instead.
          </p>
          <a href={href("overview")}>See the running pipeline</a>
        </Empty>
      </div>
    </>
  );
}

function HostedPipelines() {
  const { name } = useParameters();
  const listed = useGet<{ pipelines: Pipeline[] }>("pipelines", {}, { every: 3000 });
  return (
    <Loaded query={listed}>
      {({ pipelines }) => {
        const open = pipelines.find((pipeline) => pipeline.name === name);
        return open ? (
          <PipelinePage key={name} pipeline={open} onChanged={listed.reload} />
        ) : (
          <PipelineList pipelines={pipelines} onChanged={listed.reload} />
        );
      }}
    </Loaded>
  );
}

function PipelineList({ pipelines, onChanged }: { pipelines: Pipeline[]; onChanged: () => void }) {
  const [filter, setFilter] = useState("");
  const [creating, setCreating] = useState(false);
  const rows = pipelines.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  return (
    <>
      <PageHeader
        title="Pipelines"
        actions={
          <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
            New pipeline
          </Button>
        }
      />
      <Card
        title="All pipelines"
        actions={
          <TextInput
            type="search"
            label="Filter pipelines"
            placeholder="Filter by name"
            value={filter}
            onInput={setFilter}
          />
        }
      >
        {rows.length > 0 ? (
          <PagedTable
            label="Pipelines"
            size={25}
            columns={columns}
            rows={rows}
            keyOf={({ name }) => name}
            onSelect={({ name }) => navigate({ name })}
          />
        ) : (
          <Empty icon={Workflow} title={filter ? "No pipeline matches" : "No pipelines yet"}>
            <p>A new pipeline starts as a draft. Test the draft, and then publish it.</p>
          </Empty>
        )}
      </Card>
      {creating && <NewPipeline onCreated={onChanged} onClose={() => setCreating(false)} />}
    </>
  );
}

function NewPipeline({ onCreated, onClose }: { onCreated: () => void; onClose: () => void }) {
  const [typed, setTyped] = useState("");
  const create = async () => {
    const name = typed.trim();
    if (!/^[a-z\d][\w-]*$/i.test(name)) throw new Error("That is not a valid name.");
    // A PUT would replace the draft of a pipeline that exists.
    const { pipelines } = await listPipelines();
    if (pipelines.some((one) => one.name === name)) throw new Error(`${name} already exists.`);
    await call("PUT", pipelinePath(name), { body: template(name) });
    onCreated();
    navigate({ name });
  };
  return (
    <Confirm title="New pipeline" verb="Create" action={create} onClose={onClose}>
      <Field label="Name" hint="Up to 64 letters, digits, - and _. Start with a letter or a digit.">
        <TextInput autofocus placeholder="orders" value={typed} onInput={setTyped} />
      </Field>
    </Confirm>
  );
}
