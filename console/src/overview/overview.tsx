import "./overview.css";
import { Workflow, X } from "lucide-preact";
import { useCallback } from "preact/hooks";
import { call } from "../api/client";
import type { Graph, Server, Stats } from "../api/types";
import { age, plural, secondsSince } from "../lib/format";
import { href, navigate, useParameters } from "../lib/router";
import { useGet, useQuery } from "../lib/use_query";
import { Button } from "../ui/button";
import { PageHeader } from "../ui/card";
import { Select } from "../ui/form";
import { Empty, Failed, Loaded } from "../ui/states";
import { Tabs } from "../ui/tabs";
import { Charts } from "./charts";
import { Health } from "./health";
import { nameOf } from "./layout";
import { Topology } from "./topology";

const ranges = [
  ["5", "5 min"],
  ["15", "15 min"],
  ["60", "1 hour"],
] as const;

export function Overview({ server }: { server: Server }) {
  const { pipeline: wanted } = useParameters();
  const pipeline = server.pipelines.find((name) => name === wanted) ?? server.pipelines[0];
  if (pipeline !== undefined) {
    return <PipelineOverview key={pipeline} server={server} pipeline={pipeline} />;
  }
  return (
    <>
      <PageHeader title="Overview" />
      <div class="card">
        <Empty icon={Workflow} title="No pipeline is running">
          <p>Once one runs, its graph, traffic and health appear here.</p>
          {server.mode === "serve" && <a href={href("pipelines")}>Publish a pipeline</a>}
        </Empty>
      </div>
    </>
  );
}

function PipelineOverview({ server, pipeline }: { server: Server; pipeline: string }) {
  const { node, minutes } = useParameters();
  const range = ranges.find(([id]) => id === minutes)?.[0] ?? "60";
  const statsQuery = useGet<Stats>("stats", { pipeline }, { every: 2000 });
  const stats = statsQuery.data?.pipelines[0];

  // The graph can be large, so it is fetched again only after a reload or a publish.
  const revision = stats?.revision;
  const loadGraph = useCallback(
    async (signal: AbortSignal): Promise<Graph & { revision?: number }> => {
      const options = { query: { pipeline }, signal };
      const { pipelines } = await call<{ pipelines: Graph[] }>("GET", "graph", options);
      return { nodes: [], edges: [], ...pipelines[0], revision };
    },
    [pipeline, revision],
  );
  const graph = useQuery(statsQuery.data ? loadGraph : null, { keep: true });
  const selected = graph.data?.nodes.find(({ id }) => id === node);

  if (statsQuery.error && !statsQuery.data) {
    return <Failed error={statsQuery.error} retry={statsQuery.reload} />;
  }
  return (
    <>
      <PageHeader
        title="Overview"
        detail={
          <>
            {server.mode === "serve" && (
              <Select
                label="Pipeline"
                value={pipeline}
                options={server.pipelines.map((name) => [name, name])}
                onChange={(name) => navigate({ pipeline: name, node: null })}
              />
            )}
            <span class="muted">
              {server.mode === "run" && pipeline && `${pipeline} · `}
              up {age(secondsSince(server.started_at))} · {plural(server.shards, "shard")}
            </span>
          </>
        }
        actions={
          <>
            {selected && (
              <Button icon={X} title="Chart all traffic" onClick={() => navigate({ node: null })}>
                Charts of {nameOf(selected)}
              </Button>
            )}
            <Tabs
              segmented
              label="Time range"
              tabs={ranges}
              current={range}
              onChange={(id) => navigate({ minutes: id })}
            />
          </>
        }
      />
      <Charts
        pipeline={pipeline}
        node={selected?.id}
        minutes={Number(range)}
        now={selected ? stats?.nodes[selected.id] : stats?.total}
      />
      <Loaded query={graph}>
        {(data) => <Topology graph={data} stats={stats?.nodes ?? {}} selected={selected} />}
      </Loaded>
      <Health pipeline={pipeline} />
    </>
  );
}
