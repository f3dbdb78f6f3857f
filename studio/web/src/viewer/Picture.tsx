// The canvas: zoom, the mouse, a wipe, and the values under the pointer.

import { type KeyboardEvent, type PointerEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { Button } from "../frame/widgets";
import { keepTelling, tell, useTopic } from "../server";
import type { View } from "../types";
import { type Point, SCALE_FOR_VALUES, Stage, type Zoom } from "./stage";

export interface Look {
  channel: string;
  range: [number, number] | null;
}

const STEPS: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function Picture({ view, look }: { view: View; look: Look }) {
  const other = useTopic("view:1");
  const pixels = useTopic("pixels");
  const canvas = useRef<HTMLCanvasElement>(null);
  const drag = useRef<"mouse" | "move" | null>(null);
  const [room, setRoom] = useState<Point>([640, 360]);
  const [zoom, setZoom] = useState<Zoom>(null);
  const [split, setSplit] = useState(0.5);
  const [pointed, setPointed] = useState<Point | null>(null);
  const stage = new Stage(room, view, zoom);
  const pixel = pointed && stage.has(pointed) ? (pointed.map(Math.floor) as Point) : null;

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry?.contentRect.width && entry.contentRect.height)
        setRoom([entry.contentRect.width, entry.contentRect.height]);
    });
    if (canvas.current) observer.observe(canvas.current);
    return () => observer.disconnect();
  }, []);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a picture of another size starts fitted
  useEffect(() => setZoom(null), [view.size.join()]);
  const needed = Math.min(Math.ceil((view.size[0] * stage.scale * devicePixelRatio) / 160) * 160, 2560);
  useEffect(() => keepTelling("look", { ...look, room: [needed, 2560] }), [look, needed]);
  const area = JSON.stringify(stage.scale >= SCALE_FOR_VALUES ? stage.visible() : pixel && [...pixel, 1, 1]);
  useEffect(() => keepTelling("pixels", { area: JSON.parse(area) }), [area]);
  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context || !view.picture?.width || other?.picture?.width === 0) return; // a newer one is on its way
    Object.assign(context.canvas, { width: room[0] * devicePixelRatio, height: room[1] * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);
    stage.draw(context, other, split, pixels);
    if (pixel && stage.scale >= 6) {
      context.strokeStyle = "#fff";
      context.globalCompositeOperation = "difference";
      context.strokeRect(...stage.toCanvas(pixel), stage.scale * view.aspect, stage.scale);
    }
  });

  const at = ({ nativeEvent }: { nativeEvent: MouseEvent }) =>
    stage.toPicture([nativeEvent.offsetX, nativeEvent.offsetY]);
  const mouse = (action: string, event: PointerEvent) =>
    tell("mouse", { action, x: at(event)[0] / view.size[0], y: 1 - at(event)[1] / view.size[1] });
  const onKeyDown = (event: KeyboardEvent) => {
    const way = STEPS[event.key];
    const factor = { "+": 2, "=": 2, "-": 0.5, "1": 1 / stage.scale / devicePixelRatio }[event.key];
    if (event.ctrlKey || event.metaKey || !(way || factor || event.key === "0")) return;
    event.preventDefault();
    if (!way) return setZoom(factor ? stage.zoomed(factor, pointed ?? undefined) : null);
    const [x, y] = pointed ?? stage.middle;
    const far = event.shiftKey ? 10 : 1;
    const next: Point = [x + far * way[0], y + far * way[1]];
    if (stage.has(next)) setPointed(next);
    if (zoom) setZoom(stage.centred(next));
  };
  const side = other?.picture && pointed && stage.toCanvas(pointed)[0] > split * room[0] ? 1 : 0;
  const values = pixel && pixels?.views[side]?.[pixel[1] - pixels.top]?.[pixel[0] - pixels.left];

  return (
    <>
      <div className="stage">
        <canvas
          ref={canvas}
          tabIndex={0}
          data-first
          aria-label={`${view.link}, frame ${view.index}`}
          onKeyDown={onKeyDown}
          onContextMenu={(event) => event.preventDefault()}
          onWheel={(event) => setZoom(stage.zoomed(2 ** Math.max(Math.min(-event.deltaY / 200, 1), -1), at(event)))}
          onPointerDown={(event) => {
            event.currentTarget.setPointerCapture(event.pointerId);
            drag.current = event.button || event.shiftKey || !stage.has(at(event)) ? "move" : "mouse";
            if (drag.current === "mouse") mouse("down", event);
          }}
          onPointerMove={(event) => {
            setPointed(at(event));
            if (drag.current === "mouse") mouse("move", event);
            const middle: Point = [room[0] / 2 - event.movementX, room[1] / 2 - event.movementY];
            if (drag.current === "move") setZoom(stage.centred(stage.toPicture(middle)));
          }}
          onLostPointerCapture={(event) => {
            if (drag.current === "mouse") mouse("up", event);
            drag.current = null;
          }}
          onPointerLeave={() => setPointed(null)}
        />
        {other?.picture && (
          <div className="wipe">
            <span>{view.link}</span>
            <span>{other.link}</span>
            <i style={{ left: `${100 * split}%` }} />
            <input
              type="range"
              aria-label="Wipe"
              max={1}
              step={0.005}
              value={split}
              onChange={(event) => setSplit(event.target.valueAsNumber)}
            />
          </div>
        )}
      </div>
      <div className="tools readout">
        <output aria-label="Pixel">
          {pixel ? (
            <>
              <span>{pixel.join(", ")}</span>
              {values?.map((value, channel) => (
                <b key={channel} className={values.length > 1 ? "rgba"[channel] : ""}>
                  {value}
                </b>
              ))}
            </>
          ) : (
            <span>{view.type}</span>
          )}
        </output>
        <Button icon="less" label="Zoom out" onClick={() => setZoom(stage.zoomed(0.5))} />
        <Button label="One pixel for one" onClick={() => setZoom(stage.zoomed(1 / stage.scale / devicePixelRatio))}>
          {Math.round(100 * stage.scale * devicePixelRatio)}%
        </Button>
        <Button icon="add" label="Zoom in" onClick={() => setZoom(stage.zoomed(2))} />
        <Button icon="fit" label="Fit the picture" pressed={!zoom} onClick={() => setZoom(null)} />
      </div>
    </>
  );
}
