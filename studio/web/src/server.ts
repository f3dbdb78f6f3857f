// The socket: commands go out, and the latest value of each topic comes in.

import { useCallback, useSyncExternalStore } from "react";
import type { Topics } from "./types";

export interface Reply {
  refusal?: string;
  remark?: string;
  data?: Uint8Array;
}

const token = new URLSearchParams(location.search).get("token") ?? "";
const values = new Map<string, unknown>();
const listeners = new Map<string, Set<() => void>>();
const waiting = new Map<number, (reply: Reply) => void>();
const standing = new Map<string, object>();
const NOT_CONNECTED = { refusal: "The studio is not connected, so nothing was changed." };
let socket: WebSocket | undefined;
let count = 0;

export function address(path: string, query: Record<string, string> = {}): string {
  return `${path}?${new URLSearchParams({ ...query, token })}`;
}

export function latest<T extends keyof Topics>(topic: T): Topics[T] | undefined {
  return values.get(topic) as Topics[T] | undefined;
}

export function listen(topic: keyof Topics, listener: () => void): () => void {
  const own = listeners.get(topic) ?? new Set();
  listeners.set(topic, own.add(listener));
  return () => own.delete(listener);
}

/** One thing of a topic. The component is drawn again only when that changes. */
export function usePart<T extends keyof Topics, P>(topic: T, pick: (value: Topics[T] | undefined) => P): P {
  const subscribe = useCallback((listener: () => void) => listen(topic, listener), [topic]);
  return useSyncExternalStore(subscribe, () => pick(latest(topic)));
}

export function useTopic<T extends keyof Topics>(topic: T): Topics[T] | undefined {
  return usePart(topic, (value) => value);
}

function publish(topic: string, value: unknown) {
  const earlier = values.get(topic) as { picture?: ImageBitmap } | undefined;
  values.set(topic, value ?? undefined);
  for (const listener of [...(listeners.get(topic) ?? [])]) listener();
  earlier?.picture?.close();
}

export function tell(command: string, keys: object = {}) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify([command, keys, 0]));
}

/** A setting, which is told again after a lost connection. */
export function keepTelling(command: string, keys: object) {
  standing.set(command, keys);
  tell(command, keys);
}

export function ask<R = object>(command: string, keys: object = {}): Promise<Partial<R> & Reply> {
  return new Promise((resolve) => {
    const done = resolve as (reply: Reply) => void;
    if (socket?.readyState !== WebSocket.OPEN) return done(NOT_CONNECTED);
    waiting.set(++count, done);
    socket.send(JSON.stringify([command, keys, count]));
  });
}

/** Mappings get no prototype, so that a node may be called `constructor`. */
function parse(text: string) {
  return JSON.parse(text, (_, value) =>
    value && typeof value === "object" && !Array.isArray(value) ? Object.setPrototypeOf(value, null) : value,
  );
}

async function receive(batch: ArrayBuffer) {
  const lengths = new DataView(batch);
  const messages = [];
  for (let at = 0; at < batch.byteLength; ) {
    const head = new Uint8Array(batch, at + 8, lengths.getUint32(at, true));
    const data = new Uint8Array(batch, at + 8 + head.length, lengths.getUint32(at + 4, true));
    const [topic, value] = parse(new TextDecoder().decode(head));
    const isPicture = data.length > 0 && !topic.startsWith("reply:");
    messages.push({ topic, value, data, picture: isPicture ? createImageBitmap(new Blob([data])) : undefined });
    at = data.byteOffset + data.length;
  }
  const pictures = await Promise.all(messages.map((message) => message.picture));
  messages.forEach(({ topic, value, data }, at) => {
    if (topic.startsWith("reply:")) {
      const number = Number(topic.slice(6));
      waiting.get(number)?.({ ...value, data });
      waiting.delete(number);
    } else publish(topic, pictures[at] ? { ...value, picture: pictures[at] } : value);
  });
}

export function connect() {
  const url = new URL(address("socket"), location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const own = new WebSocket(url);
  let received = Promise.resolve();
  own.binaryType = "arraybuffer";
  own.onopen = () => {
    socket = own;
    publish("connection", "open");
    for (const [command, keys] of standing) tell(command, keys);
  };
  own.onmessage = (event) => {
    received = received
      .then(() => receive(event.data))
      .catch(reportError)
      .then(() => (socket === own ? tell("confirm") : undefined));
  };
  own.onclose = async () => {
    for (const done of waiting.values()) done({ refusal: "The connection was lost before the studio answered." });
    waiting.clear();
    if (latest("connection") !== "refused") publish("connection", "lost");
    const answer = await fetch(address("studio.css"), { method: "HEAD" }).catch(() => undefined);
    if (answer?.status === 401) publish("connection", "refused");
    else setTimeout(connect, 1000);
  };
}
