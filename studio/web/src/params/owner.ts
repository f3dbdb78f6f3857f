// What the rows of one node, or of the file, share.

import { latest, tell } from "../server";
import { scopeOf } from "../state";
import type { Key, Schema, Value } from "../types";

export interface Owner {
  /** Its key in the file. */
  key: Key;
  /** In the whole pipeline. "" for the file's own keys. */
  name: string;
  /** Whether a key is read only once, and so cannot be animated. */
  isFixed: (key: Key) => boolean;
  size?: number[] | null;
  /** The outputs that could drive a value, with their first few items as in `light.mean[0]`. */
  arrays: { link: string; isOne: boolean }[];
  /** All outputs. */
  links: string[];
}

export interface RowProps {
  owner: Owner;
  /** Its key within the owner. */
  at: Key;
  schema: Schema;
  value: Value | undefined;
  typed?: string;
}

/** Behind a time map, a node has a time of its own, and none while it is not shown. */
export function momentOf(owner: Owner): { time: number | null; fps: number; isOwn?: boolean } {
  const own = latest(`moment:${owner.name}`);
  return own?.isOwn ? own : (latest("player") ?? { time: 0, fps: 30 });
}

/** Show a value before it is saved, in every use of the node's file. */
export function drag({ name }: Owner, at: Key, value: Value) {
  const graphs = latest("graphs") ?? {};
  const scope = scopeOf(name);
  for (const [other, { file }] of Object.entries(graphs))
    if (name && file === graphs[scope]?.file)
      tell("drag", { key: [other + name.slice(scope.length), ...at].join("."), value });
  if (!name && at[0] === "vars") tell("drag", { key: at.join("."), value });
}
