// Moving in time.

import { latest, tell } from "../server";

let asked = { index: 0, when: Number.NEGATIVE_INFINITY };

/** The frame that was last asked for, until the engine can be expected to have said so. */
function wanted(): number {
  return performance.now() - asked.when < 500 ? asked.index : (latest("player")?.index ?? 0);
}

export function seek(index: number) {
  const last = (latest("player")?.length ?? 2 ** 31 - 1) - 1;
  asked = { index: Math.min(Math.max(Math.round(index), 0), last), when: performance.now() };
  tell("seek", { index: asked.index });
}

export function step(frames: number) {
  tell("play", { playing: false });
  seek(wanted() + frames);
}

export function togglePlay() {
  asked.when = Number.NEGATIVE_INFINITY;
  tell("play", { playing: !latest("player")?.playing });
}
