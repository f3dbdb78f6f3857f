import {
  BaseEdge,
  type Edge,
  type EdgeProps,
  getBezierPath,
  Handle,
  type Node,
  type NodeProps,
  Position,
  useUpdateNodeInternals,
} from "@xyflow/react";
import { memo, useEffect, useRef } from "react";
import { latest, listen, usePart } from "../server";
import { usePage } from "../state";
import { type Card, nodeOf, type WireData } from "./model";

const SIDES: Record<string, [string, string]> = {
  gl: ["GL", "It runs in OpenGL"],
  device: ["arrays", "It runs on CuPy arrays, or on NumPy's without a GPU"],
  host: ["host", "It runs on the CPU"],
  sound: ["sound", "It is pulled on the CPU, and has no frames"],
};

/** Handles stand beside the thumbnail. */
const along = (at: number, count: number) => ({ top: 23 + (94 * (at + 0.5)) / count });

export const NodeCard = memo(
  function NodeCard({ id, data: card }: NodeProps<Node<Card>>) {
    const isViewed = usePart("player", (player) => nodeOf(player?.showing[0] ?? "") === card.shows && !card.caption);
    const side = SIDES[card.side];
    const output = card.outputs[0];
    const slots = card.inputs.length + Number(card.hasRoom);
    const handles = `${slots} ${card.hasRoom} ${card.outputs.length} ${card.isDriven}`;
    const measured = useRef(handles);
    const measure = useUpdateNodeInternals();
    useEffect(() => {
      if (measured.current !== handles) measure(id);
      measured.current = handles;
    }, [handles, id, measure]);
    return (
      <div className={`card ${card.side} ${card.problem?.severity ?? ""} ${card.isLeftOut ? "left-out" : ""}`}>
        <div className="title">
          <strong title={card.name}>{card.name}</strong>
          <span title={card.type}>{card.type}</span>
          {isViewed && <i className="viewed" title="In the viewer" />}
        </div>
        <div className="thumbnail">
          {output?.kind === "sound" ? <span className="note">♪ {output.type}</span> : <Thumbnail name={card.shows} />}
          {card.problem?.severity === "error" && <p title={card.problem.cause}>{card.problem.cause}</p>}
        </div>
        <div className="facts">
          {side && (
            <b className="side" title={side[1]}>
              {side[0]}
            </b>
          )}
          {card.isSubgraph && <b title="Double-click to step in">sub-graph</b>}
          {card.chain && !card.chain.refusal && <b title={`One pass: ${card.chain.nodes.join(" + ")}`}>fused</b>}
          {card.isConstant && <b title="It never changes, so it runs once">once</b>}
          {card.problem?.severity === "warning" && (
            <b className="warns" title={card.problem.cause}>
              !
            </b>
          )}
          <Detail card={card} />
        </div>
        {Array.from({ length: slots }, (_, at) => (
          <Handle
            key={at}
            id={String(at)}
            type="target"
            position={Position.Left}
            className={at < card.inputs.length ? "" : "spare"}
            style={at === card.inputs.length && at ? { top: 128 } : along(at, card.inputs.length || 1)}
          >
            {card.inputs[at] && <span>{card.inputs[at]}</span>}
          </Handle>
        ))}
        {card.isDriven && <Handle id="driven" type="target" position={Position.Left} isConnectable={false} />}
        {card.outputs.map(({ label, kind, type }, at) => (
          <Handle
            key={at}
            id={String(at)}
            type="source"
            position={Position.Right}
            className={kind}
            title={`${label} ${type}`.trim()}
            style={along(at, card.outputs.length)}
          >
            {card.outputs.length > 1 && <span>{label}</span>}
          </Handle>
        ))}
      </div>
    );
  },
  (one, other) => one.data === other.data,
);

/** Its time if that is asked for, and else what it gives. */
function Detail({ card }: { card: Card }) {
  const showsTimes = usePage((state) => state.showsTimes);
  const time = usePart("times", (times) => {
    const own = showsTimes ? Object.entries(times ?? {}) : [];
    const costs = own.filter(([name]) => `${name}/`.startsWith(`${card.fullName}/`)).map(([, cost]) => cost);
    const [cpu, gpu] = (["cpu", "gpu"] as const).map((on) => costs.reduce((sum, cost) => sum + cost[on], 0));
    const digits = (ms = 0) => (ms >= 100 ? ms.toFixed(0) : ms.toPrecision(2));
    return costs.length ? `${digits(cpu)}${gpu ? ` | GPU ${digits(gpu)}` : ""} ms` : "";
  });
  const text = time || card.caption || card.outputs[0]?.type.replace(" srgb", "");
  return (
    <span className={time ? "time" : ""} title={text}>
      {card.side === "sound" ? "" : text}
    </span>
  );
}

/** A picture is drawn as it comes, with no help from React. */
function Thumbnail({ name }: { name: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const isShown = usePage((state) => state.showsThumbnails);
  const values = usePart(`thumbnail:${name}`, (thumbnail) => thumbnail?.values?.join("  "));
  const label = usePart(`thumbnail:${name}`, (thumbnail) => thumbnail?.label);
  useEffect(() => {
    const draw = () => {
      const picture = latest(`thumbnail:${name}`)?.picture;
      if (!canvas.current) return;
      Object.assign(canvas.current, { width: picture?.width ?? 0, height: picture?.height ?? 0 });
      if (picture) canvas.current.getContext("2d")?.drawImage(picture, 0, 0);
    };
    draw();
    return listen(`thumbnail:${name}`, draw);
  }, [name]);
  return (
    <>
      <canvas ref={canvas} hidden={!isShown || values !== undefined} />
      {isShown && label && <small>{label}</small>}
      {isShown && values !== undefined && (
        <span className={values.length < 12 ? "values one" : "values"}>{values || "no rows"}</span>
      )}
    </>
  );
}

/** Where frames cross between GL and arrays, it names the route. */
export function Wire(props: EdgeProps<Edge<WireData>>) {
  const [path, x, y] = getBezierPath(props);
  const { route, bytes } = props.data ?? {};
  const width = 5.4 * (route?.length ?? 0) + 12;
  return (
    <>
      <BaseEdge path={path} />
      {route && (
        <g className="crossing" transform={`translate(${x} ${y})`}>
          <title>{`${bytes?.toLocaleString("en")} bytes cross between GL and arrays, by the route ${route}`}</title>
          <rect x={-width / 2} y={-8} width={width} height={16} rx={8} />
          <text>{route}</text>
        </g>
      )}
    </>
  );
}
