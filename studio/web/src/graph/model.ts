// From a file's graph and the engine's facts to the cards and wires that are drawn.

import dagre from "@dagrejs/dagre";
import type { Edge, XYPosition } from "@xyflow/react";
import type { Facts, Graph, GraphNode, Key, Output, Problem, Topics } from "../types";

export const CARD = { width: 168, height: 140 };
const GAP = { x: 76, y: 22 };

export type Card = {
  name: string;
  /** In the whole pipeline. */
  fullName: string;
  type: string;
  /** The node whose thumbnail it shows. */
  shows: string;
  side: string;
  inputs: string[];
  hasRoom: boolean;
  isDriven: boolean;
  outputs: Output[];
  /** What an output node writes. */
  caption: string;
  isSubgraph: boolean;
  isLeftOut: boolean;
  isConstant: boolean;
  problem?: Pick<Problem, "severity" | "cause">;
  chain?: Topics["chains"][number];
};

export type WireData = { node: string; key: Key; route?: string; bytes?: number };

export type Known = Partial<Pick<Topics, "catalog" | "graphs" | "facts" | "problems" | "chains">>;

export const nodeOf = (link: string) => link.split(".")[0] ?? "";

export function meant(link: string, facts?: Facts): string {
  return facts?.standsFor[link] ?? link;
}

export function outputOf(link: string, facts?: Facts): Output | undefined {
  const [name = "", label] = meant(link, facts).split(".");
  return facts?.nodes[name]?.outputs.find((output) => label === undefined || output.label === label);
}

export function outputsOf(fullName: string, { facts, graphs }: Known): Output[] {
  const own = facts?.nodes[fullName]?.outputs;
  const labels = graphs?.[`${fullName}/`]?.outputs ?? [""];
  const unknown = { type: "", kind: "picture" } as const;
  return own ?? labels.map((label) => ({ ...(outputOf(linkTo(fullName, label), facts) ?? unknown), label }));
}

const linkTo = (name: string, label: string) => (label ? `${name}.${label}` : name);

/** Every output of a graph, as its file would name it. */
export function linksOf(graph: Graph, scope: string, known: Known): (Output & { link: string })[] {
  return graph.nodes.flatMap(({ name }) =>
    outputsOf(scope + name, known).map((output, at) => ({ ...output, link: at ? linkTo(name, output.label) : name })),
  );
}

export function typeOf(node: GraphNode, scope: string, { catalog, facts }: Known) {
  return facts?.nodes[scope + node.name]?.type ?? catalog?.types[String(node.values.type)];
}

/** A named input goes by its name, and any other by its position. */
export function slotOf(node: GraphNode, at: number): string | number {
  const label = node.inputs[at]?.key[1];
  return typeof label === "string" ? label : at;
}

export function problemsOf(fullName: string, problems: Problem[] = []): Problem[] {
  return problems.filter((problem) => `${problem.node}/`.startsWith(`${fullName}/`));
}

export function cardOf(node: GraphNode, scope: string, known: Known): Card {
  const { facts, graphs, chains } = known;
  const fullName = scope + node.name;
  const own = facts?.nodes[fullName];
  const problem = problemsOf(fullName, known.problems)[0];
  const isSink = own?.outputs.length === 0;
  const most = typeOf(node, scope, known)?.inputs[1] ?? Number.POSITIVE_INFINITY;
  return {
    name: node.name,
    fullName,
    type: String(node.values.type ?? ""),
    shows: nodeOf(meant(isSink && node.inputs[0] ? scope + node.inputs[0].link : fullName, facts)),
    side: own?.side ?? "",
    inputs: node.inputs.map((_, at) => String(slotOf(node, at)).replace(/^\d+$/, "")),
    hasRoom: node.inputs.length < most,
    isDriven: node.drivers.length > 0,
    outputs: outputsOf(fullName, known),
    caption: isSink && typeof node.values.path === "string" ? node.values.path.replace(/(:\/\/).*/, "$1…") : "",
    isSubgraph: Boolean(graphs?.[`${fullName}/`]),
    isLeftOut: facts?.leftOut.includes(fullName) ?? false,
    isConstant: own?.constant ?? false,
    problem: problem && { severity: problem.severity, cause: problem.cause },
    chain: chains?.find((chain) => chain.nodes.includes(fullName)),
  };
}

export function wiresOf(graph: Graph, scope: string, known: Known): Edge<WireData>[] {
  const { facts } = known;
  const names = new Set(graph.nodes.map((node) => node.name));
  return graph.nodes.flatMap((node) =>
    [...node.inputs, ...node.drivers].flatMap(({ key, link }, at) => {
      const source = names.has(nodeOf(link)) ? nodeOf(link) : (link.split("/")[0] ?? "");
      if (!names.has(source)) return [];
      const isInput = at < node.inputs.length;
      const output = outputOf(scope + link, facts);
      const port = linkTo(nodeOf(meant(scope + link, facts)), output?.label ?? "");
      const crossing = facts?.crossings.find(
        ({ from, to }) => isInput && from === port && `${to}/`.startsWith(`${scope}${node.name}/`),
      );
      const position = outputsOf(scope + source, known).findIndex(({ label }) => link === linkTo(source, label));
      return {
        id: JSON.stringify([node.name, key, link]),
        type: "wire",
        source,
        sourceHandle: String(Math.max(position, 0)),
        target: node.name,
        targetHandle: isInput ? String(at) : "driven",
        className: `${output?.kind ?? "picture"} ${isInput ? "" : "drives"}`,
        ariaLabel: `${link} to ${node.name}`,
        data: { node: node.name, key, route: crossing?.route, bytes: crossing?.bytes },
      };
    }),
  );
}

/** From left to right. Nodes with no wire stand in rows below the others, since the panel is wide. */
export function layOut(names: string[], wires: [string, string][]): Map<string, XYPosition> {
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: GAP.y, ranksep: GAP.x });
  const wired = new Set(wires.flat());
  const numbers = new Map(names.filter((name) => wired.has(name)).map((name, at) => [name, `n${at}`]));
  // Among equally good orders, dagre takes the reverse of the one that it is given.
  for (const number of [...numbers.values()].reverse()) graph.setNode(number, { ...CARD });
  for (const [from, to] of wires.toReversed())
    if (from !== to) graph.setEdge(numbers.get(from) ?? "", numbers.get(to) ?? "", {});
  dagre.layout(graph);
  const places = new Map(
    [...numbers].map(([name, number]) => [name, { x: graph.node(number).x, y: graph.node(number).y }]),
  );
  const [across, down] = [CARD.width + GAP.x, CARD.height + GAP.y];
  const top = Math.max(0, ...[...places.values()].map(({ y }) => y + down));
  const loose = names.filter((name) => !wired.has(name));
  const columns = Math.max(5, Math.ceil(Math.sqrt(2 * loose.length)));
  for (const [at, name] of loose.entries())
    places.set(name, { x: CARD.width / 2 + (at % columns) * across, y: top + Math.floor(at / columns) * down });
  return places;
}
