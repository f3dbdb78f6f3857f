// The control for one plain value.

import { useEffect, useRef, useState } from "react";
import { Field } from "../frame/widgets";
import { ask } from "../server";
import { usePage } from "../state";
import type { Schema, Value } from "../types";
import { allows, amount, asYaml, choices, has, isUntyped, itemOf, span, usual } from "./schema";

export interface ControlProps {
  label: string;
  schema: Schema;
  /** Undefined where the file leaves it out. */
  value: Value | undefined;
  /** As the file spells it. */
  typed?: string;
  /** The node's picture. */
  size?: number[] | null;
  drag: (value: Value) => void;
  commit: (value: Value) => Promise<boolean>;
  /** For text that the server is to read as YAML. */
  commitTyped: (text: string) => Promise<boolean>;
}

export function Control(props: ControlProps) {
  const { label, schema, value, size, commit } = props;
  const shown = value ?? usual(label, schema, size);
  const listed = choices(schema) ?? (isUntyped(schema) && typeof shown === "boolean" ? [true, false] : undefined);
  if (typeof value === "string" && value.includes("${")) return <Text {...props} />;
  if (listed?.every((each) => typeof each === "boolean") && typeof shown === "boolean")
    return <input type="checkbox" aria-label={label} checked={shown} onChange={() => commit(!shown)} />;
  if (listed) {
    const all = [...new Set([shown ?? null, ...listed])];
    return (
      <select
        aria-label={label}
        value={asYaml(shown)}
        onChange={({ target }) => commit(all[target.selectedIndex] ?? null)}
      >
        {all.map((each) => (
          <option key={asYaml(each)}>{asYaml(each)}</option>
        ))}
      </select>
    );
  }
  if (has(schema, "colour")) return <Colour {...props} shown={shown} />;
  const takesNumber = allows(schema, "number", "integer") || isUntyped(schema);
  if (Array.isArray(shown) && shown.length <= 4 && shown.length > 1 && shown.every(amount))
    return <Sliders {...props} shown={shown} />;
  const isBounded =
    schema.range || (allows(schema, "number", "integer") && !allows(schema, "string", "null", "boolean"));
  return takesNumber && (amount(shown) || (isBounded && shown === undefined)) ? (
    <Slider {...props} shown={shown} />
  ) : (
    <Text {...props} />
  );
}

/** A value that the engine follows at once, and that goes into the file when it is let go. */
function useHeld<T>(finish: (held: T) => Promise<boolean>) {
  const [held, setHeld] = useState<T>();
  const pending = useRef<() => void>(undefined);
  const timer = useRef(0);
  const release = () => pending.current?.();
  const hold = (value: T) => {
    clearTimeout(timer.current);
    setHeld(value);
    pending.current = async () => {
      pending.current = undefined;
      await finish(value);
      if (!pending.current) setHeld(undefined);
    };
  };
  const releaseSoon = () => {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(release, 400);
  };
  useEffect(() => () => pending.current?.(), []);
  return { held, hold, release, releaseSoon };
}

function Slider(props: ControlProps & { shown: Value | undefined; name?: string; side?: number }) {
  const { label, schema, shown, drag, commit, commitTyped } = props;
  const { number, unit } = amount(shown) ?? { number: 0, unit: "" };
  const spelled = (value: number) => (unit ? `${value}${unit}` : value);
  const { held, hold, release, releaseSoon } = useHeld<number>((value) => commit(spelled(value)));
  // The ends stay while the value is between them, or the slider would move under the hand.
  const [ends, setEnds] = useState(() => ({ unit, span: span(props.name ?? label, schema, number, unit, props.side) }));
  if (ends.unit !== unit || number < ends.span[0] || number > ends.span[1])
    setEnds({ unit, span: span(props.name ?? label, schema, number, unit, props.side) });
  const [min, max] = schema.range && number >= schema.range[0] && number <= schema.range[1] ? schema.range : ends.span;
  const isWhole = !unit && allows(schema, "integer") && !allows(schema, "number");
  const step = Math.max(10 ** Math.floor(Math.log10((max - min) / 100 || 1)), isWhole ? 1 : 0);
  return (
    <div className="slider">
      <input
        type="range"
        aria-label={label}
        min={Number((Math.ceil(min / step - 1e-9) * step).toPrecision(12))}
        max={max}
        step={step}
        value={held ?? number}
        style={{ "--filled": `${(100 * ((held ?? number) - min)) / (max - min)}%` } as React.CSSProperties}
        onChange={({ target }) => {
          hold(target.valueAsNumber);
          drag(spelled(target.valueAsNumber));
        }}
        onPointerUp={release}
        onKeyUp={releaseSoon}
        onBlur={release}
      />
      <Field
        label={`${label}, typed`}
        value={asYaml(held === undefined ? shown : spelled(held))}
        commit={(text) => (amount(text)?.unit === "" ? commit(Number(text)) : commitTyped(text))}
      />
    </div>
  );
}

function Sliders(props: ControlProps & { shown: Value[] }) {
  const { label, schema, shown, size, drag, commit, commitTyped } = props;
  const changed = (at: number, value: Value) => shown.with(at, value);
  return (
    <div className="sliders">
      {shown.map((item, at) => (
        <Slider
          key={at}
          name={label}
          label={`${label} ${at + 1}`}
          schema={itemOf(schema, at)}
          value={item}
          shown={item}
          side={shown.length === 2 ? size?.[at] : undefined}
          drag={(value) => drag(changed(at, value))}
          commit={(value) => commit(changed(at, value))}
          commitTyped={(text) => (/^(\[|$)/.test(text) ? commitTyped(text) : commit(changed(at, text)))}
        />
      ))}
    </div>
  );
}

/** RGBA from 0 to 1. The browser knows the names of colours. */
function rgba(value: Value | undefined): number[] {
  if (typeof value === "number") return [value, value, value, 1];
  if (Array.isArray(value)) return [...value.map(Number), 1].slice(0, 4);
  const context = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  context.fillStyle = String(value ?? "black");
  const spelled = String(context.fillStyle);
  const parts = spelled.match(spelled.startsWith("#") ? /\w\w/g : /[\d.]+/g) ?? [];
  const numbers = parts.map(
    (part, at) => (spelled.startsWith("#") ? Number.parseInt(part, 16) : Number(part)) / (at < 3 ? 255 : 1),
  );
  return [...numbers, 1].slice(0, 4);
}

function hex(channels: number[]): string {
  const bytes = channels.map((channel) => Math.round(255 * Math.min(Math.max(channel || 0, 0), 1)));
  return `#${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

function Colour(props: ControlProps & { shown: Value | undefined }) {
  const { label, value, shown, drag, commit } = props;
  const channels = rgba(shown);
  const alpha = channels[3] ?? 1;
  const numbers = (picked: string) =>
    [...rgba(picked).slice(0, 3), alpha]
      .slice(
        0,
        Array.isArray(shown) ? shown.length : Array.isArray(props.schema.default) ? props.schema.default.length : 4,
      )
      .map((channel) => Number(channel.toFixed(3)));
  const { held, hold, release, releaseSoon } = useHeld<string>((picked) =>
    commit(Array.isArray(value) ? numbers(picked) : picked + (alpha < 1 ? hex([alpha]).slice(1) : "")),
  );
  return (
    <div className="colour">
      <input
        type="color"
        aria-label={`${label}, picked`}
        value={held ?? hex(channels.slice(0, 3))}
        onChange={({ target }) => {
          hold(target.value);
          drag(numbers(target.value));
          releaseSoon();
        }}
        onBlur={release}
      />
      <Text {...props} />
    </div>
  );
}

function Text({ label, schema, value, typed, commit, commitTyped }: ControlProps) {
  const [files, setFiles] = useState<string[]>([]);
  const isPath = has(schema, "path");
  const isText = allows(schema, "string") && !allows(schema, "number", "integer", "array", "object", "boolean");
  const text = typed ?? asYaml(value);
  return (
    <>
      <Field
        label={label}
        value={text}
        lines={isText && (/^(text|code)$/.test(label) || text.includes("\n"))}
        placeholder={schema.needed ? "needed" : asYaml(schema.default)}
        list={isPath ? `files-${label}` : undefined}
        onFocus={async () =>
          isPath && setFiles((await ask<{ files: string[] }>("list", { graph: usePage.getState().scope })).files ?? [])
        }
        commit={(each) => (isText ? commit(each || null) : commitTyped(each))}
      />
      {isPath && (
        <datalist id={`files-${label}`}>
          {files.map((file) => (
            <option key={file} value={file} />
          ))}
        </datalist>
      )}
    </>
  );
}
