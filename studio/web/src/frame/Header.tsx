import { useEffect, useState } from "react";
import { useTopic } from "../server";
import { act, remembered, usePage } from "../state";
import { jobInWords, startJob } from "./JobDialog";
import { Button } from "./widgets";

export function Header() {
  const pipeline = useTopic("pipeline");
  const history = useTopic("history");
  const machine = useTopic("machine");
  const job = useTopic("job");
  const isIdle = pipeline && !pipeline.isNew && job?.state !== "running";
  useEffect(() => {
    if (pipeline) document.title = `${pipeline.file} – Crossframe`;
  }, [pipeline]);
  return (
    <header className="top" data-panel="Top">
      <svg className="logo" viewBox="0 0 16 16" aria-hidden="true">
        <path d="M1 2h10v8H1z" />
        <path d="M5 6h10v8H5z" />
      </svg>
      <h1 title={pipeline?.folder}>{pipeline?.file ?? "Crossframe"}</h1>
      {(["undo", "redo"] as const).map((way) => (
        <Button
          key={way}
          icon={way}
          label={`${way === "undo" ? "Undo" : "Redo"} ${history?.[way] ?? ""}`.trim()}
          aria-disabled={!history?.[way]}
          onClick={() => act(way)}
        />
      ))}
      <span className="machine">{machine && `${machine.gl.replace(/ \(.*|\/.*/, "")} · ${machine.arrays}`}</span>
      <Banner />
      {job && (
        <Button className="job-state" onClick={() => usePage.setState({ dialog: { name: "job" } })}>
          {jobInWords(job)}
        </Button>
      )}
      <Button className="plain" disabled={!isIdle} onClick={() => startJob("test")}>
        Test
      </Button>
      <Button className="primary" disabled={!isIdle} onClick={() => startJob("render")}>
        Render
      </Button>
      <Theme />
      <Button icon="keys" label="Keys" onClick={() => usePage.setState({ dialog: { name: "keys" } })} />
    </header>
  );
}

/** It follows the system until it is pressed. */
function Theme() {
  const [scheme, setScheme] = useState(() => remembered.get("scheme", ""));
  useEffect(() => {
    document.documentElement.style.colorScheme = scheme;
    remembered.set("scheme", scheme || undefined);
  }, [scheme]);
  const other = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  return <Button icon="theme" label="Light or dark" onClick={() => setScheme(scheme ? "" : other())} />;
}

/** Says when the server or the engine is away. */
function Banner() {
  const connection = useTopic("connection");
  const engine = useTopic("engine");
  const where = engine?.node ? ` in '${engine.node}'` : "";
  if (connection === "lost" || connection === "refused")
    return (
      <div className="banner error" role="alert">
        {connection === "lost"
          ? "Disconnected, and trying again. Is the studio running, and the tunnel open?"
          : "The studio has been started again. Open its new address here."}{" "}
        Unsaved code is kept in this tab.
      </div>
    );
  if (engine?.state !== "busy" && engine?.state !== "crashed") return null;
  return (
    <div className={`banner ${engine.state === "busy" ? "warning" : "error"}`} role="status">
      {engine.state === "busy"
        ? `The engine has been busy${where} for ${engine.seconds} s.`
        : `The engine stopped${where}: ${engine.why}. Your files are safe, and the next edit starts it again.`}
      <Button className="plain" onClick={() => act("restart")}>
        Restart
      </Button>
      {engine.node && (
        <Button className="plain" onClick={() => act("restart", { without: engine.node })}>
          Restart without it
        </Button>
      )}
    </div>
  );
}
