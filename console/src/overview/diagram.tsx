import { Database, LogIn, Send, SquareFunction } from "lucide-preact";
import { useMemo, useRef } from "preact/hooks";
import type { Graph, GraphNode, NodeStats, StatsByNode } from "../api/types";
import { duration, rate, share } from "../lib/format";
import { navigate } from "../lib/router";
import { useWidth } from "../lib/use_width";
import { layOut, matchOf, nameOf, nodeSize } from "./layout";

const icons = { input: LogIn, processor: SquareFunction, buffer: Database, output: Send };

/** Below this the figures are hard to read, so the diagram scrolls instead. */
const smallestScale = 0.78;

export function Diagram(props: { graph: Graph; stats: StatsByNode; selected?: GraphNode }) {
  const { graph, stats, selected } = props;
  const { width, height, nodes, edges } = useMemo(() => layOut(graph), [graph]);
  const frame = useRef<HTMLDivElement>(null);
  const scale = Math.max(smallestScale, Math.min(1, (useWidth(frame) || width) / width));

  return (
    <div ref={frame} class="diagram">
      <div style={{ width: Math.floor(width * scale), height: Math.floor(height * scale) }}>
        <div style={{ width, height, scale: String(scale) }}>
          <svg width={width} height={height} aria-hidden>
            <marker id="arrow" refX="6" refY="4" markerWidth="7" markerHeight="8">
              <path d="M2,1.5 6,4 2,6.5z" />
            </marker>
            {edges.map(({ from, to, path }) => (
              <path
                key={`${from} ${to}`}
                d={path}
                class={stats[from]?.rate && stats[to]?.rate ? "edge busy" : "edge"}
              />
            ))}
          </svg>
          {nodes.map(({ node, left, top }) => (
            <button
              key={node.id}
              class={`node ${node.kind} ${stats[node.id]?.error_rate ? "failing" : ""}`}
              style={{ left, top, ...nodeSize }}
              title={node.id}
              aria-pressed={node === selected}
              onClick={() => navigate({ node: node === selected ? null : node.id })}
            >
              <NodeFace node={node} stats={stats[node.id]} />
            </button>
          ))}
        </div>
      </div>
    </div>
  );
}

function NodeFace({ node, stats }: { node: GraphNode; stats?: NodeStats }) {
  const Icon = icons[node.kind];
  const described = node.label ? (matchOf(node) ?? node.type) : node.id;
  return (
    <>
      <span class="row">
        <Icon />
        <span class="names">
          <strong class="clip">{nameOf(node)}</strong>
          <small class="clip">{described}</small>
        </span>
      </span>
      <span class="figures">
        <span>
          {rate(stats?.rate ?? 0)}
          <small>rate</small>
        </span>
        <span class={stats?.error_rate ? "bad toned" : undefined}>
          {share(stats?.error_rate, stats?.rate)}
          <small>errors</small>
        </span>
        <span>
          {duration(stats?.p99_ms)}
          <small>p99</small>
        </span>
      </span>
    </>
  );
}
