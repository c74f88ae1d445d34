import { Activity, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { pipelinePath } from "../api/client";
import type { Run } from "../api/types";
import { clock, dateTime, duration } from "../lib/format";
import { href } from "../lib/router";
import { useGet } from "../lib/use_query";
import { StatusBadge } from "../ui/badge";
import { Button, CopyButton } from "../ui/button";
import { Card } from "../ui/card";
import { Code, Facts } from "../ui/code";
import { Form, TextInput } from "../ui/form";
import { Empty, Loaded } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";

const columns: Column<Run>[] = [
  { title: "Time", width: 84, class: "muted", cell: ({ time }) => clock(time) },
  { title: "Status", width: 62, cell: ({ status }) => <StatusBadge status={status} /> },
  { title: "Run ID", width: 256, class: "mono", cell: ({ run_id }) => run_id },
  { title: "Route", cell: ({ route }) => route },
  { title: "Duration", width: 84, class: "number", cell: (run) => duration(run.duration_ms) },
];

export function Runs({ name }: { name: string }) {
  const [typed, setTyped] = useState("");
  const [selected, setSelected] = useState<string>();
  const id = typed.trim();
  const listed = useGet<{ runs: Run[] }>(
    pipelinePath(name, "/runs"),
    { id },
    { every: 3000, delay: id ? 150 : 0, keep: true },
  );
  // The list may still be that of an earlier search.
  const firstMatch = listed.data?.runs.find(({ run_id }) => run_id.includes(id));
  return (
    <div class="panes">
      <Card
        title="Recent runs"
        actions={
          <Form onSubmit={() => setSelected(firstMatch?.run_id ?? id)}>
            <TextInput
              type="search"
              label="Run ID"
              placeholder="Find a run by its ID"
              value={typed}
              onInput={setTyped}
            />
          </Form>
        }
      >
        <Loaded query={listed}>
          {({ runs }) =>
            runs.length > 0 ? (
              <PagedTable
                label="Runs"
                size={50}
                columns={columns}
                rows={runs}
                keyOf={({ run_id }) => run_id}
                selected={selected}
                onSelect={({ run_id }) => setSelected(run_id)}
              />
            ) : (
              <Empty icon={Activity} title={id ? "No recent run has this ID" : "No runs yet"}>
                <p>
                  A run is one request to the published version. Its caller gets the ID in{" "}
                  <code>X-Request-Id</code>.
                  {id && " For an older run, type its whole ID and press Enter to search the log."}
                </p>
              </Empty>
            )
          }
        </Loaded>
      </Card>
      {selected && <RunDetail name={name} id={selected} onClose={() => setSelected(undefined)} />}
    </div>
  );
}

function RunDetail({ name, id, onClose }: { name: string; id: string; onClose: () => void }) {
  const found = useGet<{ run: Run | null; lines: string[] }>(
    pipelinePath(name, `/runs/${encodeURIComponent(id)}`),
  );
  return (
    <Card
      title="Run"
      detail={<code class="muted clip">{id}</code>}
      actions={
        <>
          <CopyButton text={id} what="run ID" />
          <Button icon={X} label="Close" variant="quiet" onClick={onClose} />
        </>
      }
    >
      <Loaded query={found}>
        {({ run, lines }) => (
          <div class="scroll padded stack">
            {run ? (
              <Facts
                pairs={[
                  ["Status", <StatusBadge status={run.status} />],
                  ["Time", dateTime(run.time)],
                  ["Duration", duration(run.duration_ms)],
                  ["Route", run.route],
                ]}
              />
            ) : (
              <p class="muted">This run is no longer among the recent ones.</p>
            )}
            <h3>Warnings and errors</h3>
            {lines.length > 0 ? <Code text={lines.join("\n")} /> : <p class="muted">None.</p>}
            <a href={href("requests", { source: "archive", id })}>Look for it in the archive</a>
          </div>
        )}
      </Loaded>
    </Card>
  );
}
