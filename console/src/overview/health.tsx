import { HeartPulse } from "lucide-preact";
import type { HealthCheck } from "../api/types";
import { age, bytes, count, plural, sentence } from "../lib/format";
import { href } from "../lib/router";
import { useGet } from "../lib/use_query";
import { Badge } from "../ui/badge";
import { Card } from "../ui/card";
import { Empty, Loaded } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";

const tones = { down: "bad", degraded: "warn", up: "good" } as const;

function describe({ kind, state, detail, figures = {} }: HealthCheck) {
  const { failures, entries, set_aside, bytes: size, oldest_age_seconds: oldest } = figures;
  return [
    // The figures say as much as a degraded journal's detail.
    detail && !(kind === "journal" && state === "degraded") && sentence(detail),
    failures !== undefined && plural(failures, "failure"),
    entries !== undefined && `${count(entries)} waiting`,
    set_aside && `${count(set_aside)} set aside`,
    size && bytes(size),
    oldest && `oldest ${age(oldest)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

const columns: Column<HealthCheck>[] = [
  {
    title: "State",
    width: 104,
    cell: ({ state }) => <Badge tone={tones[state]}>{sentence(state)}</Badge>,
  },
  { title: "Kind", width: 100, cell: ({ kind }) => sentence(kind) },
  { title: "Name", width: 240, class: "mono", cell: ({ name }) => name },
  { title: "Component", width: 260, class: "mono muted", cell: ({ node }) => node },
  {
    title: "Details",
    cell: (check) => (
      <span title={describe(check)}>
        {check.kind === "journal" && check.state !== "up" ? (
          <a href={href("failures")}>{describe(check)}</a>
        ) : (
          describe(check)
        )}
      </span>
    ),
  },
];

export function Health({ pipeline }: { pipeline: string }) {
  const health = useGet<{ checks: HealthCheck[] }>("health", { pipeline }, { every: 3000 });
  const summary = Object.entries(tones).map(([state, tone]) => {
    const found = health.data?.checks.filter((check) => check.state === state).length;
    return found ? <Badge key={state} tone={tone}>{`${count(found)} ${state}`}</Badge> : null;
  });
  return (
    <Card title="Health" detail={summary}>
      <Loaded query={health}>
        {({ checks }) =>
          checks.length === 0 ? (
            <Empty icon={HeartPulse} title="Nothing to check yet">
              <p>Upstreams, Kafka brokers and the journal appear here once they are in use.</p>
            </Empty>
          ) : (
            <PagedTable
              label="Health checks"
              size={8}
              columns={columns}
              rows={checks}
              keyOf={({ node, kind, name }) => `${node} ${kind} ${name}`}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
