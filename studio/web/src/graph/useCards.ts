// React Flow's nodes and edges, kept in step with the file. Where cards stand is this browser's own affair.

import { type Edge, type Node, useEdgesState, useNodesState, type XYPosition } from "@xyflow/react";
import { useEffect, useMemo, useState } from "react";
import { usePart } from "../server";
import { remembered, useGraph, usePage } from "../state";
import { CARD, type Card, cardOf, layOut, type WireData, wiresOf } from "./model";
import { useKnown } from "./useKnown";

const isSame = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

export function useCards() {
  const graph = useGraph();
  const known = useKnown();
  const scope = usePage((state) => state.scope);
  const selected = usePage((state) => state.selected);
  const store = `places ${usePart("pipeline", (pipeline) => pipeline?.folder)}/${graph?.file}`;
  const [moved, setMoved] = useState<[string, XYPosition][]>([]);
  const [nodes, setNodes, onNodesChange] = useNodesState<Node<Card>>([]);
  const [edges, setEdges, onEdgesChange] = useEdgesState<Edge<WireData>>([]);
  const cards = useMemo(() => graph?.nodes.map((node) => cardOf(node, scope, known)) ?? [], [graph, scope, known]);
  const wires = useMemo(() => (graph ? wiresOf(graph, scope, known) : []), [graph, scope, known]);
  const shape = JSON.stringify([cards.map((card) => card.name), wires.map((wire) => [wire.source, wire.target])]);
  const laidOut = useMemo(() => layOut(...(JSON.parse(shape) as Parameters<typeof layOut>)), [shape]);

  useEffect(() => setMoved(remembered.get(store, [])), [store]);
  useEffect(() => {
    const places = new Map([...laidOut, ...moved]);
    setNodes((earlier) => {
      const byName = new Map(earlier.map((node) => [node.id, node]));
      return cards.map((card) => {
        const old = byName.get(card.name);
        const position = old?.dragging ? old.position : (places.get(card.name) ?? { x: 0, y: 0 });
        const data = old && isSame(old.data, card) ? old.data : card;
        const isSelected = selected.includes(card.name);
        if (old?.data === data && old.selected === isSelected && isSame(old.position, position)) return old;
        const ariaLabel = `${card.name}, ${card.type}`;
        return { ...old, ...CARD, id: card.name, type: "card", position, data, selected: isSelected, ariaLabel };
      });
    });
  }, [cards, laidOut, moved, selected, setNodes]);
  useEffect(() => {
    setEdges((earlier) => {
      const byId = new Map(earlier.map((edge) => [edge.id, edge]));
      return wires.map((wire) => {
        const old = byId.get(wire.id);
        return old && isSame({ ...old, selected: undefined }, wire) ? old : wire;
      });
    });
  }, [wires, setEdges]);

  /** With no nodes, all go back to where the layout has them. */
  const keepPlaces = (dragged: Node[]) => {
    const own = dragged.map((node): [string, XYPosition] => [node.id, node.position]);
    const all = dragged.length ? [...new Map([...moved, ...own])] : [];
    setMoved(all);
    remembered.set(store, all.length ? all : undefined);
  };
  return { nodes, edges, onNodesChange, onEdgesChange, keepPlaces };
}
