import { memo, useEffect, useState } from "react";
import { Button, Field } from "../frame/widgets";
import { tell, useTopic } from "../server";
import { reveal } from "../state";
import { keyframed, keyframesOf } from "./keyframes";
import { playSound } from "./sound";
import { seek, step, togglePlay } from "./transport";

const percent = (share: number) => `${100 * Math.min(Math.max(share, 0), 1)}%`;

export function Timeline() {
  const player = useTopic("player");
  const [isHeard, setHeard] = useState(true);
  const [scrubbed, setScrubbed] = useState<number | null>(null);
  const { playing = false, index = 0, fps = 30, length = null, live = false, hasSound = false } = player ?? {};
  useEffect(() => (isHeard && hasSound && playing ? playSound() : undefined), [isHeard, hasSound, playing]);
  // With no length, the ruler grows by ten seconds at a time.
  const frames = length ?? Math.ceil((index + 2) / Math.ceil(10 * fps)) * Math.ceil(10 * fps);
  const duration = player?.duration || frames / fps;
  const shown = scrubbed ?? index;
  return (
    <>
      <div className="transport">
        <Button icon="first" label="First frame" disabled={live} onClick={() => tell("rewind")} />
        <Button icon="back" label="A frame back" disabled={player?.stream} onClick={() => step(-1)} />
        <Button icon={playing ? "pause" : "play"} label={playing ? "Pause" : "Play"} onClick={togglePlay} />
        <Button icon="on" label="A frame on" disabled={live} onClick={() => step(1)} />
        <Field
          label="Frame"
          value={String(shown)}
          disabled={live}
          commit={(text) => void seek(Number.parseFloat(text) * (/s$/.test(text) ? fps : 1) || 0)}
        />
        <span className="clock">{(player?.time ?? 0).toFixed(2)} s</span>
        {hasSound && (
          <Button
            icon={isHeard ? "sound" : "mute"}
            label="Sound"
            pressed={isHeard}
            onClick={() => setHeard(!isHeard)}
          />
        )}
      </div>
      {live ? (
        <p className="live">
          <b>Live</b> {playing ? player?.status : "Press play to see the present."}
        </p>
      ) : (
        <div className="ruler">
          <div className="scale">
            <Ticks duration={duration} />
            <input
              type="range"
              aria-label="Playhead"
              aria-valuetext={`frame ${shown}`}
              data-first
              max={frames - 1}
              value={shown}
              style={{ width: `calc(${percent((frames - 1) / frames)} + 2px)` }}
              onChange={(event) => {
                setScrubbed(event.target.valueAsNumber);
                seek(event.target.valueAsNumber);
              }}
              onPointerDown={() => tell("play", { playing: false })}
              onPointerUp={() => setTimeout(setScrubbed, 200, null)}
              onKeyUp={() => setTimeout(setScrubbed, 200, null)}
              onBlur={() => setScrubbed(null)}
            />
          </div>
          <Tracks duration={duration} fps={fps} />
          <i className="playhead" style={{ left: percent(shown / frames) }} />
        </div>
      )}
    </>
  );
}

const Ticks = memo(function Ticks({ duration }: { duration: number }) {
  const gaps = [0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
  const gap = gaps.find((each) => duration / each <= 10) ?? duration / 10;
  return Array.from({ length: Math.ceil(duration / gap - 0.3) }, (_, at) => {
    const time = Number((at * gap).toFixed(2));
    return (
      <span key={at} style={{ left: percent(time / duration) }}>
        {gap < 60 ? `${time} s` : `${Math.round(time / 60)} min`}
      </span>
    );
  });
});

/** A row for each edit and source, and for each node with keyframes on the pipeline's own time. */
const Tracks = memo(function Tracks({ duration, fps }: { duration: number; fps: number }) {
  const facts = useTopic("facts");
  const keyed = Object.entries(useTopic("graphs") ?? {}).flatMap(([scope, graph]) =>
    graph.nodes.map(({ name, values }) => ({
      name: scope + name,
      keys: [...keyframed(values)].flatMap(([key, animation]) =>
        keyframesOf(animation, fps).map(({ time }) => ({ time, label: `${name}.${key.join(".")} at ${time} s` })),
      ),
    })),
  );
  return (
    <div className="tracks">
      {facts?.tracks.map((track, row) => (
        <div key={row}>
          {track.clips.map(({ node, start, end }, at) => (
            <Button
              key={at}
              className="clip"
              label={`${node} in ${track.node}, from ${start.toFixed(2)} s`}
              tabIndex={at ? -1 : 0}
              style={{ left: percent(start / duration), right: percent(1 - (end ?? duration) / duration) }}
              onClick={() => seek(Math.ceil(start * fps - 1e-6))}
              onDoubleClick={() => reveal(node)}
            >
              {node}
            </Button>
          ))}
        </div>
      ))}
      {keyed
        .filter(({ name, keys }) => keys.length && !facts?.nodes[name]?.ownTime)
        .map(({ name, keys }) => (
          <div key={name}>
            <small>{name}</small>
            {keys.map(({ time, label }, at) => (
              <Button
                key={at}
                className="keyframe"
                icon="keyframe"
                label={label}
                style={{ left: percent(time / duration) }}
                onClick={() => seek(time * fps)}
                onDoubleClick={() => reveal(name)}
              />
            ))}
          </div>
        ))}
    </div>
  );
});
