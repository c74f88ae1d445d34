import dagre from "@dagrejs/dagre";
import type { Graph, GraphNode } from "../api/types";

export const nodeSize = { width: 196, height: 86 };

export function matchOf({ http }: GraphNode) {
  return http && http.hosts.join(", ") + http.path;
}

export const nameOf = (node: GraphNode) => node.label || (matchOf(node) ?? node.type);

/** The nodes that `start` leads to, with those of its route. */
export function subgraph(graph: Graph, start: GraphNode): Graph {
  const targets = new Map<string, string[]>();
  for (const { from, to } of graph.edges) targets.set(from, [...(targets.get(from) ?? []), to]);

  const kept = new Set([start.id]);
  for (const { id, route } of graph.nodes) if (route && route === start.route) kept.add(id);
  // A set's iterator also visits what is added on the way.
  for (const id of kept) for (const next of targets.get(id) ?? []) kept.add(next);

  const nodes = graph.nodes.filter(
    ({ id, route }) => kept.has(id) && (route === null || route === start.route),
  );
  const ids = new Set(nodes.map(({ id }) => id));
  return { nodes, edges: graph.edges.filter(({ from, to }) => ids.has(from) && ids.has(to)) };
}

interface Position {
  x: number;
  y: number;
}

/** An SVG path that passes each point horizontally. */
function curve(points: Position[]) {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      if (!last) return `M${x},${y}`;
      const middle = (last.x + x) / 2;
      return `C${middle},${last.y} ${middle},${y} ${x},${y}`;
    })
    .join("");
}

/** Places the nodes from left to right. */
export function layOut({ nodes, edges }: Graph) {
  const placed = new dagre.graphlib.Graph();
  placed.setGraph({ rankdir: "LR", nodesep: 14, ranksep: 40, marginx: 18, marginy: 18 });
  for (const { id } of nodes) placed.setNode(id, { ...nodeSize });
  for (const { from, to } of edges) placed.setEdge(from, to, {});
  dagre.layout(placed);

  const side = (id: string, direction: number) => {
    const { x, y } = placed.node(id);
    return { x: x + (direction * nodeSize.width) / 2, y };
  };
  const { width = 0, height = 0 } = placed.graph();
  return {
    width,
    height,
    nodes: nodes.map((node) => {
      const { x, y } = side(node.id, -1);
      return { node, left: x, top: y - nodeSize.height / 2 };
    }),
    edges: edges.map(({ from, to }) => {
      // Every second point is in a column of nodes. The edge runs straight past those.
      const bends = placed
        .edge(from, to)
        .points.slice(1, -1)
        .filter((_, index) => index % 2 === 1)
        .flatMap(({ x, y }) => [-1, 1].map((way) => ({ x: x + (way * nodeSize.width) / 2, y })));
      return { from, to, path: curve([side(from, 1), ...bends, side(to, -1)]) };
    }),
  };
}
