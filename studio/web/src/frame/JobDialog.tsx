// A render or a test run: its progress, and then its files or its comparisons.

import { useDrafts } from "../code/drafts";
import { address, useTopic } from "../server";
import { act, usePage } from "../state";
import type { Job } from "../types";
import { Button, Dialog } from "./widgets";

export async function startJob(kind: Job["kind"], keys: object = {}) {
  if (!(await act(kind, keys)).refusal) usePage.setState({ dialog: { name: "job" } });
}

export function jobInWords(job: Job): string {
  const isRender = job.kind === "render";
  const count = job.done === undefined ? "" : ` ${job.done}${job.total ? ` of ${job.total}` : ""}`;
  if (job.state === "running") return `${isRender ? "Rendering" : "Testing"}${count}…`;
  if (job.state !== "done") return `${isRender ? "Render" : "Tests"} ${job.state}`;
  return isRender ? `Rendered ${job.frames} frame${job.frames === 1 ? "" : "s"}` : `Tests: ${job.summary}`;
}

export function JobDialog() {
  const job = useTopic("job");
  const unsaved = useDrafts((state) => state.unsaved);
  if (!job) return null;
  const isRunning = job.state === "running";
  return (
    <Dialog title={jobInWords(job)} className={job.tests ? "job wide" : "job"}>
      {unsaved.length > 0 && <p className="warning">Not saved, and so not used: {unsaved.join(", ")}</p>}
      {isRunning && (
        <p className="progress">
          <progress aria-label="Progress" value={job.total ? job.done : undefined} max={job.total ?? undefined} />
          <Button className="plain" onClick={() => act("cancel")}>
            {job.kind === "render" && job.total === null ? "Stop" : "Cancel"}
          </Button>
        </p>
      )}
      {job.state === "cancelled" && <p>No file was replaced.</p>}
      {job.error && <pre className="error">{job.error}</pre>}
      {job.error?.includes("has no tests") && <p>Select a node, and press “Test this frame” among its parameters.</p>}
      {job.warnings?.map((warning, at) => (
        <pre key={at} className="warning">
          {warning}
        </pre>
      ))}
      {job.outputs && (
        <p>
          In {job.seconds?.toFixed(2)} s, on {job.device}.
        </p>
      )}
      {job.outputs?.map((output) => (
        <Written key={output.file} {...output} number={job.number} />
      ))}
      {job.tests && <Tests job={job} />}
    </Dialog>
  );
}

function Written({ file, isThere, number }: { file: string; isThere: boolean; number: number }) {
  const url = address("file", { path: file, render: String(number) });
  if (!isThere) return <p>{file}</p>;
  return (
    <figure>
      {/\.(mp4|webm|mov|mkv)$/i.test(file) && <video src={url} controls loop muted autoPlay />}
      {/\.(png|jpe?g|webp|gif|avif)$/i.test(file) && <img src={url} alt="" />}
      <figcaption>
        {file}
        <a href={url} download={file.split("/").at(-1)}>
          Download
        </a>
      </figcaption>
    </figure>
  );
}

function Tests({ job }: { job: Job }) {
  return (
    <>
      <ul className="tests">
        {job.tests?.map(({ name, status, why, canAccept }) => (
          <li key={name}>
            <span className={`status ${status}`}>{status}</span>
            <strong>{name}</strong>
            <span className="why">{why}</span>
            {canAccept && (
              <Button
                className="plain"
                aria-label={`Accept ${name}`}
                onClick={() => startJob("test", { accept: name })}
              >
                Accept
              </Button>
            )}
          </li>
        ))}
      </ul>
      <iframe title="Comparisons" sandbox="allow-scripts" src={address("report", { run: String(job.number) })} />
    </>
  );
}
