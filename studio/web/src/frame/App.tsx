import { ReactFlowProvider } from "@xyflow/react";
import { Component, type ReactNode, useEffect } from "react";
import { Code } from "../code/Code";
import { AddNode } from "../graph/AddNode";
import { GraphPanel } from "../graph/GraphPanel";
import { Parameters } from "../params/Parameters";
import { useTopic } from "../server";
import { act, usePage } from "../state";
import { Timeline } from "../time/Timeline";
import { Viewer } from "../viewer/Viewer";
import { Header } from "./Header";
import { JobDialog } from "./JobDialog";
import { KEYS } from "./keys";
import { Splitter } from "./Splitter";
import { Button, Dialog, Prose } from "./widgets";

export function App() {
  const pipeline = useTopic("pipeline");
  const dialog = usePage((state) => state.dialog);
  return (
    <>
      <Header />
      {!pipeline ? <p className="placeholder busy">Connecting…</p> : pipeline.isNew ? <Welcome /> : <Panels />}
      {dialog?.name === "add" && <AddNode after={dialog.after} isBranch={dialog.isBranch} />}
      {dialog?.name === "job" && <JobDialog />}
      {dialog?.name === "keys" && <Keys />}
      <Notice />
    </>
  );
}

function Panels() {
  return (
    <main data-enlarged={usePage((state) => state.enlarged)}>
      <div className="work">
        <div className="upper">
          <Panel name="Viewer">
            <Viewer />
          </Panel>
          <Splitter name="viewer-width" label="Viewer's width" usual={52} />
          <Panel name="Code">
            <Code />
          </Panel>
        </div>
        <Splitter name="upper-height" label="Viewer's height" usual={52} isRow />
        <Panel name="Graph">
          <ReactFlowProvider>
            <GraphPanel />
          </ReactFlowProvider>
        </Panel>
        <Panel name="Time">
          <Timeline />
        </Panel>
      </div>
      <Splitter name="work-width" label="Parameters' width" usual={77} />
      <Panel name="Parameters">
        <Parameters />
      </Panel>
    </main>
  );
}

/** A fault in drawing one panel leaves the others, and unsaved text, as they are. */
class Panel extends Component<{ name: string; children: ReactNode }, { fault?: string }> {
  state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: String(error) };
  }

  render() {
    const { name, children } = this.props;
    return (
      <section className={`panel ${name.toLowerCase()}`} aria-label={name} data-panel={name}>
        {this.state.fault ? (
          <p className="placeholder">
            This panel failed: {this.state.fault}
            <Button onClick={() => this.setState({ fault: undefined })}>Try again</Button>
          </p>
        ) : (
          children
        )}
      </section>
    );
  }
}

function Welcome() {
  const starters = useTopic("catalog")?.starters ?? [];
  return (
    <div className="welcome">
      <h2>Start {useTopic("pipeline")?.file}</h2>
      <p>
        {useTopic("history")?.undo && "The file has been emptied or removed, and Undo brings it back. "}
        Choose a starting point. Its files go into the pipeline's folder, and replace none.
      </p>
      <div>
        {starters.map(({ name, title, summary }) => (
          <Button key={name} onClick={() => act("start", { starter: name })}>
            <span className={`swatch ${name}`} />
            <strong>{title}</strong>
            <span>{summary}</span>
          </Button>
        ))}
      </div>
    </div>
  );
}

function Keys() {
  return (
    <Dialog title="Keys" className="keys">
      <div>
        {Object.entries(KEYS).map(([where, keys]) => (
          <section key={where}>
            <h3>{where}</h3>
            {keys.map(([key, action]) => (
              <p key={key}>
                <kbd>{key}</kbd> {action}
              </p>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}

function Notice() {
  const notice = usePage((state) => state.notice);
  const dismiss = () => usePage.setState({ notice: null });
  useEffect(() => {
    const timer = setTimeout(() => usePage.setState({ notice: null }), 5000 + 50 * (notice?.text.length ?? 0));
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    notice && (
      <div className="notice" role="alert">
        <span>
          <Prose text={notice.text} />
        </span>
        <Button icon="close" label="Dismiss" onClick={dismiss} />
      </div>
    )
  );
}
