import {
  Background,
  type FinalConnectionState,
  getViewportForBounds,
  type Node,
  type NodeChange,
  ReactFlow,
  useReactFlow,
  useStore,
} from "@xyflow/react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { addNode, focusPanel } from "../frame/keys";
import { Button, Enlarge } from "../frame/widgets";
import { usePart } from "../server";
import { currentGraph, edit, enter, scopeOf, select, setOptions, stepOut, usePage } from "../state";
import { CARD, type Card, slotOf } from "./model";
import { NodeCard, Wire } from "./NodeCard";
import { useCards } from "./useCards";

const NODE_TYPES = { card: NodeCard };
const EDGE_TYPES = { wire: Wire };
const WAYS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

// These reach every card, so they must be the same functions each time.
const showAgain = () => select(usePage.getState().selected);
const stepInto = (_: unknown, node: Node) => enter(`${usePage.getState().scope}${node.id}/`);
/** React Flow complains of a wire whose handle comes a moment later. */
const ignore = () => {};

function boundsOf(nodes: Node[]) {
  const [across = [], down = []] = (["x", "y"] as const).map((axis) => nodes.map((node) => node.position[axis]));
  const [x, y] = [Math.min(...across), Math.min(...down)];
  return { x, y, width: Math.max(...across) - x + CARD.width, height: Math.max(...down) - y + CARD.height };
}

/** The nearest card that lies that way. */
function neighbour(nodes: Node[], from: Node | undefined, [x, y]: [number, number]): Node | undefined {
  if (!from) return nodes[0];
  const distance = ({ position }: Node) => {
    const [across, down] = [position.x - from.position.x, position.y - from.position.y];
    const ahead = across * x + down * y;
    return ahead > 1 ? ahead + 2 * Math.abs(across * y + down * x) : Number.POSITIVE_INFINITY;
  };
  return nodes.filter((node) => Number.isFinite(distance(node))).sort((a, b) => distance(a) - distance(b))[0];
}

/** A wire may be let go on an input, anywhere on a card, or on nothing, which asks for a new node. */
function finishWire(event: MouseEvent | TouchEvent, state: FinalConnectionState) {
  const ends = [
    { handle: state.fromHandle, node: state.fromNode },
    { handle: state.isValid ? state.toHandle : null, node: state.toNode },
  ];
  const source = ends.find((end) => end.handle?.type === "source");
  const target = ends.find((end) => end.handle?.type === "target");
  if (!source?.node) return;
  const label = Number(source.handle?.id) && (source.node.data as Card).outputs[Number(source.handle?.id)]?.label;
  const link = label ? `${source.node.id}.${label}` : source.node.id;
  const { clientX, clientY } = "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
  const under = document.elementFromPoint(clientX, clientY);
  const name = target?.node?.id ?? under?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
  const node = currentGraph()?.nodes.find((each) => each.name === name);
  const at = Number(target?.handle?.id ?? Number.POSITIVE_INFINITY);
  if (node && name !== source.node.id)
    edit("wire", { link, node: name, slot: at < node.inputs.length ? slotOf(node, at) : null });
  else if (under?.matches(".react-flow__pane"))
    usePage.setState({ dialog: { name: "add", after: link, isBranch: true } });
}

export function GraphPanel() {
  const { nodes, edges, onNodesChange, onEdgesChange, keepPlaces } = useCards();
  const scope = usePage((state) => state.scope);
  const selected = usePage((state) => state.selected);
  const unreadable = usePart("pipeline", (pipeline) => pipeline?.unreadable);
  const flow = useReactFlow();
  const box = useRef<HTMLDivElement>(null);
  const width = useStore((state) => state.width);
  const height = useStore((state) => state.height);
  const isFar = useStore((state) => state.transform[2] < 0.55);
  // Until it is moved by hand, the whole graph stays in view.
  const [movedIn, setMovedIn] = useState<string | null>(null);
  const fit = () => setMovedIn(null);
  const bounds = JSON.stringify(movedIn === scope || !nodes.length ? null : boundsOf(nodes));
  useEffect(() => {
    const own = JSON.parse(bounds);
    if (own && width && height) flow.setViewport(getViewportForBounds(own, width, height, 0.05, 1.25, "20px"));
  }, [bounds, width, height, flow]);
  const latestName = nodes.find((node) => node.id === selected.at(-1))?.id;
  useEffect(() => {
    const timer = setTimeout(() => {
      const place = flow.getNode(latestName ?? "")?.position;
      const [x, y] = [(place?.x ?? 0) + CARD.width / 2, (place?.y ?? 0) + CARD.height / 2];
      const { x: left, y: top } = flow.flowToScreenPosition({ x, y });
      const seen = box.current?.getBoundingClientRect();
      if (place && seen?.width && (left < seen.left || left > seen.right || top < seen.top || top > seen.bottom))
        flow.setCenter(x, y, { zoom: flow.getZoom(), duration: 150 });
    }, 100);
    return () => clearTimeout(timer);
  }, [latestName, flow]);

  const change = (changes: NodeChange<Node<Card>>[]) => {
    onNodesChange(changes);
    const names = new Set(usePage.getState().selected);
    const picks = changes.filter((each) => each.type === "select");
    for (const pick of picks) names[pick.selected ? "add" : "delete"](pick.id);
    if (picks.length) select([...names].filter((name) => flow.getNode(name)));
  };

  const actionFor = (event: KeyboardEvent): (() => unknown) | undefined => {
    const chosen = selected.filter((name) => nodes.some((node) => node.id === name));
    const last = flow.getNode(selected.at(-1) ?? "");
    const way = WAYS[event.key];
    if (event.ctrlKey || event.metaKey)
      return event.key === "d" && chosen.length ? () => edit("duplicate", { nodes: chosen }) : undefined;
    if (way) {
      const next = neighbour(nodes, last, way)?.id;
      return () => next && select([...(event.shiftKey ? chosen.filter((name) => name !== next) : []), next]);
    }
    const wires = edges.filter(
      (edge) => edge.selected && !chosen.includes(edge.source) && !chosen.includes(edge.target),
    );
    const remove = () => edit("delete", { nodes: chosen, wires: wires.map((edge) => edge.data) });
    return {
      Delete: remove,
      Backspace: remove,
      Enter: () => (last?.data.isSubgraph ? enter(`${scope}${last.id}/`) : focusPanel("Parameters")),
      Escape: () => (chosen.length ? select([]) : stepOut()),
      F2: () => document.querySelector<HTMLInputElement>("#node-name")?.select(),
      f: fit,
    }[event.key];
  };

  return (
    <>
      <GraphTools
        fit={fit}
        tidy={() => {
          keepPlaces([]);
          fit();
        }}
      />
      <div
        ref={box}
        className={`flow ${unreadable ? "stale" : ""} ${isFar ? "far" : ""}`}
        role="application"
        aria-label="Nodes and wires. The arrow keys select."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes keys for all the cards
        tabIndex={0}
        data-first
        onPointerDownCapture={() => box.current?.focus({ focusVisible: false })}
        onKeyDown={(event) => {
          const action = actionFor(event);
          if (action) event.preventDefault();
          action?.();
        }}
      >
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onNodesChange={change}
          onEdgesChange={onEdgesChange}
          onConnectEnd={finishWire}
          onNodeDragStop={(_event, _node, dragged) => keepPlaces(dragged)}
          onNodeClick={showAgain}
          onNodeDoubleClick={stepInto}
          onNodeDragStart={() => setMovedIn(scope)}
          onMove={(event) => event && setMovedIn(scope)}
          onError={ignore}
          minZoom={0.05}
          maxZoom={2.5}
          connectionRadius={24}
          nodeDragThreshold={3}
          selectNodesOnDrag={false}
          connectOnClick={false}
          nodesFocusable={false}
          edgesFocusable={false}
          deleteKeyCode={null}
          panActivationKeyCode={null}
          zoomOnDoubleClick={false}
          disableKeyboardA11y
          proOptions={{ hideAttribution: true }}
        >
          <Background gap={24} />
        </ReactFlow>
        {nodes.length === 0 && (
          <p className="placeholder">{unreadable ? "The YAML cannot be read." : "No nodes yet. Press A to add one."}</p>
        )}
        <span className="unseen" aria-live="polite">
          {selected.join(", ")}
        </span>
      </div>
    </>
  );
}

function GraphTools({ fit, tidy }: { fit: () => void; tidy: () => void }) {
  const { scope, showsTimes, showsThumbnails } = usePage();
  const file = usePart("pipeline", (pipeline) => pipeline?.file);
  const unreadable = usePart("pipeline", (pipeline) => pipeline?.unreadable);
  const way = [scope];
  while (way[0]) way.unshift(scopeOf(way[0].slice(0, -1)));
  return (
    <div className="tools">
      <Button icon="add" className="plain" onClick={addNode}>
        Add node
      </Button>
      <nav aria-label="Sub-graphs">
        {scope &&
          way.map((each, at) => (
            <Button key={each} aria-current={each === scope} onClick={() => enter(each)}>
              {each.slice(way[at - 1]?.length, -1) || file}
            </Button>
          ))}
        {unreadable && <span className="error">As it was before the YAML broke</span>}
      </nav>
      <Button
        icon="clock"
        label="Each node's time"
        pressed={showsTimes}
        onClick={() => setOptions({ showsTimes: !showsTimes })}
      />
      <Button
        icon="picture"
        label="Thumbnails. Without them, only what is in the viewer runs"
        pressed={showsThumbnails}
        onClick={() => setOptions({ showsThumbnails: !showsThumbnails })}
      />
      <Button icon="tidy" label="Lay out again" onClick={tidy} />
      <Button icon="fit" label="Fit the graph" onClick={fit} />
      <Enlarge panel="Graph" />
    </div>
  );
}
