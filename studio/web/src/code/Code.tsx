import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorView } from "@codemirror/view";
import { useEffect, useRef } from "react";
import { Button, Enlarge } from "../frame/widgets";
import { usePart, useTopic } from "../server";
import { act, useGraph, usePage } from "../state";
import { discardOpenFile, editor, saveOpenFile, showFile, useDrafts } from "./drafts";
import { isCode } from "./extensions";
import { Problems } from "./Problems";

const lineAt = (number: number) => editor.state.doc.line(Math.min(Math.max(number, 1), editor.state.doc.lines));

/** Its tabs are the graph's file, the selected node's code, and whatever is unsaved. */
export function Code() {
  const graph = useGraph();
  const { scope, selected, place } = usePage();
  const { unsaved, behind } = useDrafts();
  const top = usePart("pipeline", (pipeline) => pipeline?.file) ?? "";
  const reads = usePart("facts", (facts) => facts?.nodes[scope + selected[0]]?.reads) ?? [];
  const problems = useTopic("problems");
  const isConnected = useTopic("connection") === "open";
  const file = place?.file ?? top;
  const known = useTopic(`file:${file}`);
  const isKnown = known !== undefined;
  const own = graph?.nodes.find((node) => node.name === selected[0])?.files ?? [];
  const tabs = [...new Set([graph?.file ?? top, ...own, ...reads.filter(isCode), ...unsaved, file])];
  const box = useRef<HTMLDivElement>(null);

  useEffect(() => box.current?.append(editor.dom), []);
  useEffect(() => {
    if (isConnected) act("open", { file });
  }, [file, isConnected]);
  useEffect(() => {
    if (!isKnown) return;
    showFile(file);
    const anchor = place?.line ? lineAt(place.line).from : undefined;
    if (anchor !== undefined)
      editor.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    if (place?.takesFocus) editor.focus();
  }, [file, isKnown, place]);
  useEffect(() => {
    const marks = (known ? (problems ?? []) : []).flatMap(({ severity, cause, fix, places }) =>
      places
        .filter((each) => each.file === file)
        .map(({ line }): Diagnostic => {
          const { from, to, text } = lineAt(line ?? 1);
          return { from: Math.min(from + text.search(/\S|$/), to), to, severity, message: `${cause}\n${fix}`.trim() };
        }),
    );
    editor.dispatch(setDiagnostics(editor.state, marks));
  }, [file, known, problems]);

  return (
    <>
      <div className="tools">
        <nav aria-label="Files">
          {tabs.map((each) => (
            <Button
              key={each}
              label={each}
              className={unsaved.includes(each) ? "unsaved" : ""}
              aria-current={each === file}
              onClick={() => usePage.setState({ place: { file: each } })}
            >
              {each.split("/").at(-1)}
            </Button>
          ))}
        </nav>
        {unsaved.includes(file) && (
          <>
            <Button onClick={discardOpenFile}>Discard</Button>
            <Button className="primary" label="Save, with Ctrl-S" onClick={saveOpenFile}>
              Save
            </Button>
          </>
        )}
        <Enlarge panel="Code" />
      </div>
      {known?.text === null && <p className="banner warning">There is no such file. Undo brings a removed one back.</p>}
      {behind.includes(file) && (
        <p className="banner warning">The file has changed since you began. Saving keeps both changes.</p>
      )}
      <div className="editor" ref={box} style={{ visibility: isKnown ? "visible" : "hidden" }} />
      <Problems />
    </>
  );
}
