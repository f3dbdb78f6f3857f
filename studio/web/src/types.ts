// What the server sends, by topic.

export type Value = null | boolean | number | string | Value[] | { [key: string]: Value };
export type Mapping = { [key: string]: Value };
export type Key = (string | number)[];

export interface Schema {
  type?: string | string[];
  description?: string;
  default?: Value;
  enum?: Value[];
  const?: Value;
  format?: string;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  anyOf?: Schema[];
  items?: Schema;
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
  range?: [number, number];
  control?: "colour" | "link";
  needed?: boolean;
}

export interface NodeType {
  family: string;
  summary: string;
  inputs: [number, number | null];
  keys: Record<string, Schema>;
  fixed: string[];
}

export interface Use {
  key: Key;
  link: string;
}

export interface GraphNode {
  name: string;
  line: number;
  values: Mapping;
  typed: Record<string, string>;
  inputs: Use[];
  drivers: Use[];
  files: string[];
}

export interface Graph {
  file: string;
  settings: Mapping;
  variables: Record<string, Schema>;
  outputs: string[];
  nodes: GraphNode[];
}

export interface Output {
  label: string;
  type: string;
  kind: "picture" | "array" | "sound";
}

export interface NodeFacts {
  side: "gl" | "device" | "host" | "sound";
  outputs: Output[];
  size: [number, number] | null;
  params: Record<string, Schema> | null;
  /** It is the user's code, and is made anew to go back in time. */
  replays: boolean;
  reads: string[];
  type: NodeType | null;
  constant?: boolean;
  ownTime?: boolean;
}

export interface Facts {
  nodes: Record<string, NodeFacts>;
  leftOut: string[];
  standsFor: Record<string, string>;
  crossings: { from: string; to: string; route: string; bytes: number }[];
  tracks: { node: string; clips: { node: string; start: number; end: number | null }[] }[];
}

export interface Problem {
  severity: "error" | "warning";
  node: string | null;
  cause: string;
  fix: string;
  trace: string;
  places: { file: string; line: number | null }[];
}

export interface Player {
  playing: boolean;
  index: number;
  time: number;
  length: number | null;
  duration: number | null;
  fps: number;
  live: boolean;
  stream: boolean;
  status: string;
  replayed: number | null;
  working: boolean;
  stopped: boolean;
  showing: string[];
  hasSound: boolean;
}

export interface Table {
  shape: number[];
  dtype: string;
  row: number;
  column: number;
  columns: string[];
  cells: string[][];
}

export interface View {
  link: string;
  index: number;
  table?: Table;
  type: string;
  size: [number, number];
  aspect: number;
  fullScale: number;
  range: [number, number];
  lossless?: boolean;
  picture?: ImageBitmap;
}

export interface Thumbnail {
  /** The output that it shows, unless that is the first. */
  label: string;
  values?: string[];
  picture?: ImageBitmap;
}

export interface Job {
  kind: "render" | "test";
  number: number;
  state: "running" | "done" | "failed" | "cancelled";
  done?: number;
  total?: number | null;
  error?: string;
  warnings?: string[];
  frames?: number;
  seconds?: number;
  device?: string;
  outputs?: { file: string; isThere: boolean }[];
  summary?: string;
  tests?: { name: string; status: string; why: string; canAccept: boolean }[];
}

export interface Topics {
  connection: "open" | "lost" | "refused";
  pipeline: { file: string; folder: string; isNew: boolean; unreadable: string | null };
  catalog: {
    types: Record<string, NodeType>;
    common: Record<string, Schema>;
    settings: Record<string, Schema>;
    starters: { name: string; title: string; summary: string }[];
  };
  graphs: Record<string, Graph>;
  history: { undo: string | null; redo: string | null };
  engine: { state: "starting" | "ready" | "busy" | "crashed"; why?: string; node?: string; seconds?: number };
  machine: { gl: string; arrays: string };
  facts: Facts;
  chains: { nodes: string[]; refusal: string | null }[];
  times: Record<string, { cpu: number; gpu: number }>;
  problems: Problem[];
  player: Player;
  pixels: { left: number; top: number; views: (string[][][] | null)[] };
  job: Job;
  [view: `view:${number}`]: View;
  [thumbnail: `thumbnail:${string}`]: Thumbnail;
  [moment: `moment:${string}`]: { time: number | null; fps: number; isOwn: boolean; driven: Mapping };
  [file: `file:${string}`]: { text: string | null };
}

export function isMapping(value: Value | undefined): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
