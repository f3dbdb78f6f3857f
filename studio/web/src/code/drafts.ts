// The text of each open file. What is not yet saved is kept in the tab too, so it outlives a reload.

import { EditorState, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { create } from "zustand";
import { latest, listen } from "../server";
import { act, keptInTab, say } from "../state";
import { extensionsFor } from "./extensions";

/** `behind` are the unsaved files that have changed on disk meanwhile. */
export const useDrafts = create<{ unsaved: string[]; behind: string[] }>(() => ({ unsaved: [], behind: [] }));
export const editor = new EditorView();
const drafts = new Map<string, Draft>();
let open: Draft | undefined;

type Kept = { base: string; text: string };
const store = () => `unsaved ${latest("pipeline")?.folder}`;

class Draft {
  /** The file's text from which the edit started. */
  base: string;
  state: EditorState;
  private isSaving = false;
  private saved: Promise<void> = Promise.resolve();

  constructor(
    readonly file: string,
    kept?: Kept,
  ) {
    this.base = kept?.base ?? this.onDisk ?? "";
    const follow = EditorView.updateListener.of((update) => {
      this.state = update.state;
      if (update.docChanged) this.note();
    });
    this.state = EditorState.create({ doc: kept?.text ?? this.base, extensions: [extensionsFor(file), follow] });
    listen(`file:${file}`, () => this.follow());
  }

  get text(): string {
    return this.state.doc.toString();
  }

  get onDisk(): string | undefined {
    const known = latest(`file:${this.file}`);
    return known && (known.text ?? "");
  }

  /** With nothing unsaved, it shows what the file holds. */
  follow() {
    if (this.onDisk !== undefined && !this.isSaving && [this.base, this.onDisk].includes(this.text)) {
      this.base = this.onDisk;
      this.replace(this.base, false);
    }
    this.note();
  }

  /** Only what differs is replaced, so that the cursor stays. */
  private replace(text: string, canBeUndone: boolean) {
    const old = this.text;
    let [from, kept] = [0, 0];
    while (from < old.length && old[from] === text[from]) from++;
    while (kept < Math.min(old.length, text.length) - from && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
    const changes = { from, to: old.length - kept, insert: text.slice(from, text.length - kept) };
    const spec = { changes, annotations: Transaction.addToHistory.of(canBeUndone) };
    if (open === this) editor.dispatch(spec);
    else this.state = this.state.update(spec).state;
  }

  private note() {
    const isUnsaved = this.text !== this.base;
    const { unsaved, behind } = useDrafts.getState();
    const marked = (files: string[], is: boolean) =>
      files.includes(this.file) === is
        ? files
        : is
          ? [...files, this.file]
          : files.filter((each) => each !== this.file);
    if (isUnsaved || unsaved.includes(this.file)) {
      const others = keptInTab.get<[string, Kept][]>(store(), []).filter(([file]) => file !== this.file);
      keptInTab.set(store(), isUnsaved ? [...others, [this.file, { base: this.base, text: this.text }]] : others);
    }
    const isBehind = isUnsaved && !this.isSaving && this.base !== (this.onDisk ?? this.base);
    useDrafts.setState({ unsaved: marked(unsaved, isUnsaved), behind: marked(behind, isBehind) });
  }

  /** It waits for the save before. */
  save() {
    this.saved = this.saved.then(() => (this.text === this.base ? undefined : this.send()));
  }

  private async send() {
    const { file, base, text } = this;
    this.isSaving = true;
    const reply = await act<Kept & { clashes: boolean }>("save", { file, base, text });
    this.isSaving = false;
    if (reply.text !== undefined && reply.base !== undefined && [this.text, reply.text].includes(text)) {
      this.base = reply.base;
      if (reply.text !== text) this.replace(reply.text, true);
    } else if (reply.clashes === false) this.base = text; // both the file and what was typed since come from that
    if (reply.clashes)
      say(`Not saved: the same lines of ${file} were changed elsewhere. Keep what you want of both, and save again.`);
    this.follow();
  }

  /** Ctrl-Z in the editor brings the text back. */
  discard() {
    this.base = this.onDisk ?? this.base;
    this.replace(this.base, true);
    this.note();
  }
}

function draftOf(file: string, kept?: Kept): Draft {
  const draft = drafts.get(file) ?? new Draft(file, kept);
  drafts.set(file, draft);
  return draft;
}

export function showFile(file: string) {
  const draft = draftOf(file);
  if (open === draft) return;
  open = draft;
  editor.setState(draft.state);
}

export const saveOpenFile = () => open?.save();
export const discardOpenFile = () => open?.discard();

const stopWaiting = listen("pipeline", () => {
  stopWaiting();
  for (const [file, kept] of keptInTab.get<[string, Kept][]>(store(), [])) draftOf(file, kept).follow();
});
window.addEventListener("beforeunload", (event) => {
  if (useDrafts.getState().unsaved.length) event.preventDefault();
});
