import "./failures.css";
import { CircleCheck, MousePointerClick } from "lucide-preact";
import type { FailureGroup, FailureGroups } from "../api/types";
import { ago, count, plural } from "../lib/format";
import { navigate, useParameters } from "../lib/router";
import { useGet } from "../lib/use_query";
import { Card, PageHeader } from "../ui/card";
import { Empty, Loaded } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";
import { Entries } from "./entries";
import { StateBadge, states } from "./states";

const columns: Column<FailureGroup>[] = [
  {
    title: "Cause",
    cell: ({ cause, pipeline, component, newest }) => (
      <span class="cause">
        <strong class="clip" title={cause ?? undefined}>
          {cause ?? "Not tried yet"}
        </strong>
        <small class="clip">{[pipeline, component, ago(newest)].filter(Boolean).join(" · ")}</small>
      </span>
    ),
  },
  { title: "State", width: 96, cell: ({ state }) => <StateBadge state={state} /> },
  { title: "Entries", width: 78, class: "number", cell: (group) => count(group.count) },
];

export function Failures() {
  const failures = useGet<FailureGroups>("failures", {}, { every: 5000 });
  return (
    <>
      <PageHeader
        title="Failures"
        detail={<span class="muted">Messages that eddy has kept, and not delivered</span>}
      />
      <Loaded query={failures}>
        {(data) =>
          data.groups.length > 0 ? (
            <Groups {...data} onChanged={failures.reload} />
          ) : (
            <div class="card">
              <Empty icon={CircleCheck} title="Nothing is stuck">
                <p>
                  Journal entries that keep failing or were set aside, and dead letters, appear
                  here, grouped by their cause.
                </p>
              </Empty>
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function Groups(props: FailureGroups & { onChanged: () => void }) {
  const { groups, total, more_groups, onChanged } = props;
  const { group: wanted } = useParameters();
  const selected = groups.find(({ id }) => id === wanted);
  return (
    <>
      <div class="totals">
        {Object.entries(states).map(([state, { name, tone, meaning }]) => {
          const sum = groups.reduce((n, one) => n + (one.state === state ? one.count : 0), 0);
          return (
            <section key={state} class="card" aria-label={name}>
              <b class={sum > 0 ? `${tone} toned` : "muted"}>{count(sum)}</b>
              <h2>{name}</h2>
              <small>{meaning}</small>
            </section>
          );
        })}
      </div>
      <div class="panes">
        <Card
          title="Causes"
          detail={
            <span class="muted clip">
              {plural(total, "entry", "entries")}
              {more_groups > 0 && `, with ${plural(more_groups, "smaller group")} not shown`}
            </span>
          }
        >
          <PagedTable
            label="Causes"
            size={50}
            columns={columns}
            rows={groups}
            keyOf={({ id }) => id}
            selected={selected?.id}
            onSelect={({ id }) => navigate({ group: id })}
          />
        </Card>
        {selected ? (
          <Entries key={selected.id} group={selected} onChanged={onChanged} />
        ) : (
          <div class="card">
            <Empty icon={MousePointerClick} title="Select a cause">
              <p>Then read its entries, and retry or drop some or all of them.</p>
            </Empty>
          </div>
        )}
      </div>
    </>
  );
}
