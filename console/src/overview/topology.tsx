import { SearchX } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { Graph, GraphNode, StatsByNode } from "../api/types";
import { duration, plural, rate, share } from "../lib/format";
import { navigate } from "../lib/router";
import { Card } from "../ui/card";
import { Select, TextInput } from "../ui/form";
import { Empty } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";
import { Diagram } from "./diagram";
import { matchOf, nameOf, subgraph } from "./layout";

/** With more routes than this, the graph shows one at a time, beside a list. */
const mostRoutesDrawn = 5;

const orders = [
  ["config", "Config order"],
  ["rate", "Busiest"],
  ["error_rate", "Most errors"],
  ["p99_ms", "Slowest"],
] as const;

interface Props {
  graph: Graph;
  stats: StatsByNode;
  selected?: GraphNode;
}

export function Topology(props: Props) {
  const { graph } = props;
  const inputs = useMemo(() => graph.nodes.filter(({ kind }) => kind === "input"), [graph]);
  const routed = inputs.some(({ route }) => route !== null);
  const [first] = inputs;
  if (first && inputs.length > mostRoutesDrawn) {
    return <RouteBrowser {...props} routes={inputs} first={first} />;
  }
  return (
    <Card
      title={routed ? "Routes" : "Pipeline"}
      detail={<span class="muted">{plural(graph.nodes.length, "component")}</span>}
      actions={<small>Select a component to chart it</small>}
    >
      {first && <Diagram {...props} />}
    </Card>
  );
}

function RouteBrowser(props: Props & { routes: GraphNode[]; first: GraphNode }) {
  const { graph, stats, selected, routes, first } = props;
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState<(typeof orders)[number][0]>("config");
  const [chosen, setChosen] = useState<string>();

  const ofSelected = (one: GraphNode) =>
    one === selected || (one.route !== null && one.route === selected?.route);
  const route = routes.find(ofSelected) ?? routes.find(({ id }) => id === chosen) ?? first;
  const drawn = useMemo(() => subgraph(graph, route), [graph, route]);

  const wanted = filter.trim().toLowerCase();
  const rows = routes.filter((one) =>
    `${one.label} ${matchOf(one) ?? one.type}`.toLowerCase().includes(wanted),
  );
  if (order !== "config") {
    rows.sort((a, b) => (stats[b.id]?.[order] ?? 0) - (stats[a.id]?.[order] ?? 0));
  }

  const figure = (title: string, cell: Column<GraphNode>["cell"]) => ({
    title,
    cell,
    width: 72,
    class: "number",
  });
  const columns: Column<GraphNode>[] = [
    { title: "Route", cell: (one) => <span title={matchOf(one)}>{nameOf(one)}</span> },
    figure("Rate", ({ id }) => rate(stats[id]?.rate ?? 0)),
    figure("Errors", ({ id }) => (
      <span class={stats[id]?.error_rate ? "bad toned" : undefined}>
        {share(stats[id]?.error_rate, stats[id]?.rate)}
      </span>
    )),
    figure("p99", ({ id }) => duration(stats[id]?.p99_ms)),
  ];

  return (
    <Card
      title="Routes"
      detail={<span class="muted">{plural(routes.length, "route")}</span>}
      actions={
        <>
          <TextInput
            type="search"
            label="Filter routes"
            placeholder="Filter by label, host or path"
            value={filter}
            onInput={setFilter}
          />
          <Select label="Order" value={order} options={orders} onChange={setOrder} />
        </>
      }
    >
      <div class="route-browser">
        <div>
          {rows.length === 0 ? (
            <Empty icon={SearchX} title="No route matches" />
          ) : (
            <PagedTable
              key={`${wanted} ${order}`}
              label="Routes"
              size={8}
              columns={columns}
              rows={rows}
              keyOf={({ id }) => id}
              selected={route.id}
              onSelect={({ id }) => {
                setChosen(id);
                navigate({ node: id });
              }}
            />
          )}
        </div>
        <Diagram graph={drawn} stats={stats} selected={selected} />
      </div>
    </Card>
  );
}
