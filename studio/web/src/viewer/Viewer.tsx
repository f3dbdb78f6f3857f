import { memo, useState } from "react";
import { Button, Enlarge, Field } from "../frame/widgets";
import { ask, usePart, useTopic } from "../server";
import { view as show, usePage } from "../state";
import type { View } from "../types";
import { ArrayTable } from "./ArrayTable";
import { type Look, Picture } from "./Picture";

const CHANNELS = { all: "RGBA", colour: "RGB", red: "Red", green: "Green", blue: "Blue", alpha: "Alpha" };

export function Viewer() {
  const last = useTopic("view:0");
  const view = usePart("graphs", (graphs) => graphs?.[""]?.nodes.length) ? last : undefined;
  const isPinned = usePage((state) => state.isPinned);
  const [look, setLook] = useState<Look>({ channel: "all", range: null });
  const [showsRange, setShowsRange] = useState(false);
  const isPicture = Boolean(view?.picture);
  return (
    <>
      <div className="tools">
        <Outputs />
        <Button
          icon="pin"
          label="Keep this in the viewer while other nodes are selected"
          pressed={isPinned}
          onClick={() => usePage.setState({ isPinned: !isPinned })}
        />
        {isPicture && (
          <>
            <Outputs isWipe />
            <select
              aria-label="Channels"
              value={look.channel}
              onChange={(event) => setLook({ ...look, channel: event.target.value })}
            >
              {Object.entries(CHANNELS).map(([value, name]) => (
                <option key={value} value={value}>
                  {name}
                </option>
              ))}
            </select>
            <Button
              label="Which values are black and white"
              pressed={showsRange}
              onClick={() => {
                setShowsRange(!showsRange);
                setLook({ ...look, range: null });
              }}
            >
              Range
            </Button>
          </>
        )}
        <Enlarge panel="Viewer" />
      </div>
      {view?.picture && showsRange && <Range view={view} look={look} set={(range) => setLook({ ...look, range })} />}
      {view?.table ? <ArrayTable table={view.table} /> : view && <Picture view={view} look={look} />}
      <State hasView={Boolean(view)} />
    </>
  );
}

const Outputs = memo(function Outputs({ isWipe }: { isWipe?: boolean }) {
  const nodes = usePart("facts", (facts) => facts?.nodes) ?? {};
  const shown = usePart("player", (player) => player?.showing[isWipe ? 1 : 0] ?? "");
  const links = Object.entries(nodes).flatMap(([name, { outputs }]) =>
    outputs.filter(({ kind }) => !isWipe || kind === "picture").map(({ label }) => (label ? `${name}.${label}` : name)),
  );
  return (
    <select
      className={isWipe ? "other" : "shown"}
      aria-label={isWipe ? "Wipe against" : "Output"}
      value={shown}
      onChange={({ target }) => (isWipe ? show(undefined, target.value) : show(target.value))}
    >
      {isWipe && <option value="">No wipe</option>}
      {[...new Set([...links, ...(shown ? [shown] : [])])].map((link) => (
        <option key={link}>{link}</option>
      ))}
    </select>
  );
});

/** Black and white are in the picture's own units. */
function Range({ view, look, set }: { view: View; look: Look; set: (range: Look["range"]) => void }) {
  const [black, white] = look.range ?? view.range;
  const field = (label: string, value: number, range: (value: number) => [number, number]) => (
    <span>
      {label}{" "}
      <Field
        label={label}
        value={String(Number((value * view.fullScale).toPrecision(5)))}
        commit={(text) => void (Number.isFinite(+text) && set(range(+text / view.fullScale)))}
      />
    </span>
  );
  const fit = async () => {
    const { range } = await ask<{ range: [number, number] }>("extremes");
    if (range && range[0] < range[1]) set(range);
  };
  return (
    <div className="tools range">
      {field("Black", black, (value) => [value, white])}
      {field("White", white, (value) => [black, value])}
      <input
        type="range"
        aria-label="Exposure, in stops"
        title="Exposure, in stops"
        min={-10}
        max={10}
        step={0.25}
        value={-Math.log2(Math.abs(white - black) || 1)}
        onChange={(event) => set([black, black + 2 ** -event.target.valueAsNumber])}
      />
      <Button label="From the least value to the greatest" onClick={fit}>
        Fit
      </Button>
      <Button icon="reset" label="Reset the range" onClick={() => set(null)} />
    </div>
  );
}

/** Why the picture is missing, late or old. */
function State({ hasView }: { hasView: boolean }) {
  const engine = usePart("engine", (each) => each?.state);
  const isEmpty = usePart("graphs", (graphs) => graphs?.[""]?.nodes.length === 0);
  const error = usePart("problems", (problems) => problems?.find((problem) => problem.severity === "error"));
  const isStopped = usePart("player", (player) => player?.stopped);
  const work = usePart("player", (player) =>
    player?.replayed != null ? `Replaying frame ${player.replayed}…` : player?.working ? "Loading…" : "",
  );
  const [place, isAway] = [hasView ? "overlay" : "placeholder", engine === "crashed"];
  if (isEmpty && !error) return <p className={place}>There is nothing to show yet.</p>;
  if (isAway || (isStopped && !work))
    return (
      <p className={`${place} error`} role="status">
        {hasView ? "The last good picture." : "There is no picture yet."}{" "}
        {!isAway && error && `${error.node ? `${error.node}: ` : ""}${error.cause}`}
      </p>
    );
  const text = engine === "starting" ? "Starting the engine…" : work || (hasView ? "" : "Loading…");
  return text ? <p className={`${place} busy`}>{text}</p> : null;
}
