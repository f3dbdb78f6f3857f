// Keyframes as a file has them: a mapping from times, or a list in which each has a `time` or a `frame`.

import { isMapping, type Key, type Mapping, type Value } from "../types";

export interface Keyframe {
  /** Its key or its position in the file. */
  at: string | number;
  time: number;
  value: Value;
}

function seconds(typed: Value | undefined): number {
  const parts = String(typed).split(":");
  return parts.reduce((sum, part) => 60 * sum + Number.parseFloat(part), 0) / (/ms$/.test(String(typed)) ? 1000 : 1);
}

export function keyframesOf({ keyframes }: Mapping, fps: number): Keyframe[] {
  const found = Array.isArray(keyframes)
    ? keyframes.map((each, at) => {
        const { time, frame, value = null } = isMapping(each) ? each : {};
        return { at, value, time: typeof frame === "number" ? frame / fps : seconds(time ?? frame) };
      })
    : Object.entries(isMapping(keyframes) ? keyframes : {}).map(([at, value]) => ({ at, value, time: seconds(at) }));
  return found.filter((each) => Number.isFinite(each.time)).sort((one, other) => one.time - other.time);
}

export function keyframeAt(animation: Mapping, time: number, fps: number): Keyframe | undefined {
  return keyframesOf(animation, fps).find((each) => Math.abs(each.time - time) < 0.5 / fps);
}

/** With this value at this time, in place of any keyframe there. */
export function withKeyframe(animation: Mapping, time: number, value: Value, fps: number): Mapping {
  const { keyframes } = animation;
  const at = keyframeAt(animation, time, fps)?.at;
  const short = Number(time.toFixed(4));
  if (!Array.isArray(keyframes))
    return { ...animation, keyframes: { ...(isMapping(keyframes) ? keyframes : {}), [at ?? short]: value } };
  const isByFrame = keyframes.some((each) => isMapping(each) && "frame" in each);
  const added: Mapping = isByFrame ? { frame: Math.round(time * fps), value } : { time: short, value };
  const changed = keyframes.map((each, other) => (other === at && isMapping(each) ? { ...each, value } : each));
  return { ...animation, keyframes: at === undefined ? [...keyframes, added] : changed };
}

export function isAnimation(value: Value | undefined): value is Mapping {
  return isMapping(value) && ["expr", "keyframes", "link", "template"].some((key) => key in value);
}

export function* keyframed(value: Value, key: Key = []): Generator<[Key, Mapping]> {
  if (isMapping(value) && "keyframes" in value) yield [key, value];
  else if (value && typeof value === "object")
    for (const [part, inner] of Object.entries(value)) yield* keyframed(inner, [...key, part]);
}
