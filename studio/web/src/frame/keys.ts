// The keys that work everywhere, and the list of all keys.

import { saveOpenFile } from "../code/drafts";
import { act, usePage } from "../state";
import { step, togglePlay } from "../time/transport";

export const KEYS: Record<string, [string, string][]> = {
  Everywhere: [
    ["Space", "Play or pause"],
    [", and .", "A frame back, or on"],
    ["A", "Add a node"],
    ["Ctrl Z", "Undo; with Shift, redo"],
    ["Ctrl S", "Save the code"],
    ["F6", "The next panel; with Shift, the one before"],
    ["?", "This list"],
  ],
  Graph: [
    ["Arrows", "Select a neighbour; with Shift, add it"],
    ["Enter", "Step into a sub-graph, or go to the parameters"],
    ["Esc", "Select nothing, then step out"],
    ["F2", "Rename"],
    ["Ctrl D", "Duplicate"],
    ["Delete", "Delete nodes or wires"],
    ["F", "Fit the graph"],
  ],
  Viewer: [
    ["+ and −", "Zoom, as the wheel does"],
    ["0 and 1", "Fit; one pixel for one"],
    ["Arrows", "Read the next pixel; with Shift, the tenth"],
    ["Drag", "iMouse; with Shift or another button, move"],
  ],
  Code: [
    ["Ctrl S, Alt Enter", "Save, and so run"],
    ["Ctrl F", "Find and replace"],
    ["Esc, then Tab", "Leave the editor"],
  ],
};

export function focusPanel(name: string) {
  const panel = document.querySelector(`[data-panel="${name}"]`);
  const own = panel?.querySelector<HTMLElement>("[data-first], .cm-content");
  (own ?? panel?.querySelector<HTMLElement>("input, select, button"))?.focus();
}

function nextPanel(steps: number) {
  const panels = [...document.querySelectorAll<HTMLElement>("[data-panel]")].filter((it) => it.checkVisibility());
  const at = panels.findIndex((panel) => panel.contains(document.activeElement));
  focusPanel(panels.at((at + steps) % panels.length)?.dataset.panel ?? "");
}

export function addNode() {
  const { selected } = usePage.getState();
  usePage.setState({ dialog: { name: "add", after: selected.length === 1 ? selected[0] : undefined } });
}

function actionFor(event: KeyboardEvent): (() => unknown) | undefined {
  const target = event.target as HTMLElement;
  const key = event.key.toLowerCase();
  const isCommand = event.ctrlKey || event.metaKey;
  if (key === "f6") return () => nextPanel(event.shiftKey ? -1 : 1);
  if ((isCommand && key === "s") || (event.altKey && key === "enter")) return saveOpenFile;
  if (target.matches("textarea, .cm-editor *, input:not([type=range], [type=checkbox], [type=color])")) return;
  if (isCommand && (key === "z" || key === "y")) return () => act(key === "y" || event.shiftKey ? "redo" : "undo");
  if (isCommand || event.altKey || target.matches("select")) return;
  if (key === " " && !target.matches("button, summary, [type=checkbox], [type=color]")) return togglePlay;
  if (key === "," || key === ".") return () => step(key === "," ? -1 : 1);
  if (key === "?") return () => usePage.setState({ dialog: { name: "keys" } });
  if (key === "a") return addNode;
}

export function onKey(event: KeyboardEvent) {
  const action = event.defaultPrevented || usePage.getState().dialog ? undefined : actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}
