// What this page alone knows: where it is in the graph, what is selected, and what it has to say.

import { create } from "zustand";
import { ask, keepTelling, latest, listen, type Reply, useTopic } from "./server";
import type { Graph } from "./types";

interface State {
  /** "" for the pipeline, or a sub-graph's name and a slash. */
  scope: string;
  selected: string[];
  isPinned: boolean;
  wipe: string;
  /** The panel that has all the room. */
  enlarged: string;
  showsTimes: boolean;
  showsThumbnails: boolean;
  dialog: { name: "add"; after?: string; isBranch?: boolean } | { name: "job" | "keys" } | null;
  /** The file in the editor, and a line to go to. */
  place: { file: string; line?: number | null; takesFocus?: boolean } | null;
  notice: { text: string } | null;
}

export const usePage = create<State>(() => ({
  scope: "",
  selected: [],
  isPinned: false,
  wipe: "",
  enlarged: "",
  showsTimes: false,
  showsThumbnails: true,
  dialog: null,
  place: null,
  notice: null,
}));

export function currentGraph(): Graph | undefined {
  return latest("graphs")?.[usePage.getState().scope];
}

export function useGraph(): Graph | undefined {
  const scope = usePage((state) => state.scope);
  return useTopic("graphs")?.[scope];
}

export function say(text: string) {
  usePage.setState({ notice: { text } });
}

/** A command whose refusal is shown. */
export async function act<R = object>(command: string, keys: object = {}): Promise<Partial<R> & Reply> {
  const reply = await ask<R>(command, keys);
  const text = reply.refusal ?? reply.remark;
  if (text) say(text);
  return reply;
}

/** A change to the graph on show. Nodes that it makes or renames are selected. */
export async function edit(command: string, keys: object): Promise<boolean> {
  const { names, refusal } = await act<{ names: string[] }>(command, { graph: usePage.getState().scope, ...keys });
  if (names) select(names);
  return !refusal;
}

let viewed = "";

export function view(link: string = viewed, wipe: string = usePage.getState().wipe) {
  viewed = link;
  usePage.setState({ wipe });
  keepTelling("view", { links: wipe ? [link, wipe] : link ? [link] : [] });
}

/** The viewer follows. */
export async function rename(node: string, name: string): Promise<boolean> {
  const { scope, wipe } = usePage.getState();
  const old = scope + node;
  const renamed = (link: string) =>
    link.startsWith(old) && /^($|[./])/.test(link.slice(old.length)) ? scope + name + link.slice(old.length) : link;
  const isDone = await edit("rename", { node, name });
  if (isDone) view(renamed(viewed), renamed(wipe));
  return isDone;
}

/** One node goes to the viewer, unless that is pinned, and its code to the editor. */
export function select(names: string[]) {
  const { scope, isPinned } = usePage.getState();
  const graph = currentGraph();
  const node = names.length === 1 ? graph?.nodes.find((each) => each.name === names[0]) : undefined;
  usePage.setState({ selected: names });
  if (!graph || !node) return;
  const code = node.files.find((file) => !/\.ya?ml$/.test(file));
  usePage.setState({ place: code ? { file: code } : { file: graph.file, line: node.line } });
  if (!isPinned) view(scope + node.name);
}

export function enter(scope: string, names: string[] = []) {
  const graph = latest("graphs")?.[scope];
  if (!graph) return;
  usePage.setState({ scope, place: { file: graph.file } });
  select(names);
}

/** The innermost graph that holds a node, by its name in the whole pipeline. */
export function scopeOf(name: string): string {
  const scopes = Object.keys(latest("graphs") ?? {}).filter((scope) => name.startsWith(scope));
  return scopes.sort((one, other) => other.length - one.length)[0] ?? "";
}

export function reveal(name: string) {
  enter(scopeOf(name), [name.slice(scopeOf(name).length)]);
}

export function stepOut() {
  const { scope } = usePage.getState();
  if (scope) reveal(scope.slice(0, -1));
}

export function setOptions(options: Partial<Pick<State, "showsTimes" | "showsThumbnails">>) {
  usePage.setState(options);
  keepTelling("options", { times: usePage.getState().showsTimes, thumbnails: usePage.getState().showsThumbnails });
}

listen("graphs", () => {
  if (!currentGraph()) usePage.setState({ scope: "", selected: [] });
});

/** The browser may refuse to keep anything. */
function memory(storage: () => Storage) {
  return {
    get<T>(name: string, usual: T): T {
      try {
        return JSON.parse(storage().getItem(name) ?? "null") ?? usual;
      } catch {
        return usual;
      }
    },
    set(name: string, value: unknown) {
      try {
        if (value === undefined) storage().removeItem(name);
        else storage().setItem(name, JSON.stringify(value));
      } catch {}
    },
  };
}

export const remembered = memory(() => localStorage);
export const keptInTab = memory(() => sessionStorage);
