// One key of a node or of the file: its control, or whatever drives it.

import { Button, Field, Prose } from "../frame/widgets";
import { latest, tell, usePart } from "../server";
import { edit, usePage } from "../state";
import { isAnimation, keyframeAt, keyframesOf, withKeyframe } from "../time/keyframes";
import { seek } from "../time/transport";
import { isMapping, type Key, type Mapping, type Schema, type Value } from "../types";
import { Control, type ControlProps } from "./Control";
import { allows, amount, asYaml, has, isUntyped, itemOf, options, rounded, usual } from "./schema";

const EASINGS = [
  "linear",
  "step",
  "ease-in",
  "ease-out",
  "ease-in-out",
  "back-in",
  "back-out",
  "back-in-out",
  "spring",
];
const KINDS = { value: "Value", keyframes: "Keyframes", expr: "Expression", link: "Link", template: "Template" };

/** What all rows of one node share. */
export interface Owner {
  /** Its key in the file. */
  key: Key;
  /** In the whole pipeline. "" for the file's own keys. */
  name: string;
  isFixed: (key: Key) => boolean;
  size?: number[] | null;
  hasOwnTime?: boolean;
  /** The outputs that could drive a value, and all outputs. */
  arrays: string[];
  links: string[];
}

interface Props {
  owner: Owner;
  /** Its key within the owner. */
  at: Key;
  schema: Schema;
  value: Value | undefined;
  typed?: string;
}

export function Row(props: Props) {
  const { owner, at, schema, value } = props;
  const graph = usePage((state) => state.scope);
  const label = typeof at.at(-1) === "number" ? `${at.at(-2)} ${Number(at.at(-1)) + 1}` : String(at.at(-1));
  const key = [...owner.key, ...at];
  const control: ControlProps = {
    ...props,
    label,
    size: owner.size,
    drag: (each) => owner.isFixed(at) || tell("drag", { key: [owner.name, ...at].join("."), value: each }),
    commit: (each) => edit("set", { graph, key, value: each }),
    commitTyped: (typed) => edit("set", { graph, key, typed }),
  };
  const inner = isAnimation(value) ? undefined : innerRows(props);
  return (
    <div className={value === undefined ? "row unset" : "row"} data-key={at.join(".")}>
      <span className="name" title={label}>
        {label}
      </span>
      {isAnimation(value) ? (
        <Driven {...props} animation={value} control={control} />
      ) : inner ? (
        <span />
      ) : has(schema, "link") && !Array.isArray(value) ? (
        <Choice
          label={label}
          value={asYaml(value)}
          all={["", ...owner.links]}
          commit={(to) => control.commit(to || null)}
        />
      ) : (
        <Control {...control} />
      )}
      <span className="actions">
        {!inner && !owner.isFixed(at) && <Kind {...props} commit={control.commit} />}
        {value !== undefined && !schema.needed && typeof at.at(-1) === "string" && (
          <Button icon="reset" label={`Reset ${label}`} onClick={() => control.commit(null)} />
        )}
      </span>
      {schema.description && (
        <p className="help">
          <Prose text={schema.description.replaceAll(/\s+/g, " ")} />
        </p>
      )}
      {inner && <div className="inner">{inner}</div>}
    </div>
  );
}

/** A mapping has a row for each key. So has a list whose items are more than numbers. */
function innerRows({ owner, at, schema, value }: Props) {
  const keys = options(schema).find((each) => each.properties)?.properties;
  const row = (part: string | number, own: Schema, item: Value | undefined) => (
    <Row key={part} owner={owner} at={[...at, part]} schema={own} value={item} />
  );
  const isOnlyMapping = keys && !allows(schema, "string", "array", "number");
  if (isMapping(value) || (isOnlyMapping && value === undefined && at.length === 1)) {
    const own = isMapping(value) ? value : {};
    const names = [...new Set([...Object.keys(own), ...Object.keys(keys ?? {})])];
    return names.length ? names.map((name) => row(name, keys?.[name] ?? {}, own[name])) : undefined;
  }
  if (Array.isArray(value) && value.length <= 16 && value.some(isMapping))
    return value.map((item, each) => row(each, itemOf(schema, each), item));
}

export function Choice(props: { label: string; value: string; all: string[]; commit: (value: string) => unknown }) {
  return (
    <select aria-label={props.label} value={props.value} onChange={({ target }) => props.commit(target.value)}>
      {[...new Set([props.value, ...props.all])].map((each) => (
        <option key={each}>{each}</option>
      ))}
    </select>
  );
}

/** Behind a time map, a node has a time of its own. */
function timeOf(owner: Owner): number {
  return (owner.hasOwnTime ? latest(`thumbnail:${owner.name}`)?.time : latest("player")?.time) ?? 0;
}

/** Switches between a value and what may stand for one. The new kind starts at the present value. */
function Kind({ owner, at, schema, value, commit }: Props & Pick<ControlProps, "commit">) {
  const kind = Object.keys(KINDS).find((each) => isAnimation(value) && each in value) ?? "value";
  const isNumeric = allows(schema, "number", "integer", "array", "boolean") || isUntyped(schema);
  const isText = allows(schema, "string") && !options(schema).some((each) => each.enum) && !has(schema, "path");
  if (!isNumeric && !isText) return null;
  const change = (to: string) => {
    const driven = latest(`thumbnail:${owner.name}`)?.driven[at.join(".")];
    const now = rounded(
      (kind === "value" ? value : driven) ?? usual(String(at.at(-1)), schema, owner.size) ?? (isNumeric ? 0 : ""),
    );
    const one = Array.isArray(now) ? now[0] : now;
    const starts: Mapping = {
      value: now,
      keyframes: withKeyframe({}, timeOf(owner), typeof now === "boolean" ? +now : now, latest("player")?.fps ?? 30),
      expr: { expr: isNumeric ? String(amount(one)?.number ?? 0) : JSON.stringify(now) },
      link: { link: owner.arrays[0] ?? "" },
      template: { template: String(now).replaceAll(/[{}]/g, "$&$&") },
    };
    commit(starts[to] ?? null);
  };
  const offered = { value: true, keyframes: isNumeric, expr: true, link: true, template: !isNumeric };
  return (
    <span className={`kind ${kind}`} title="A value, keyframes, an expression or a link">
      <select aria-label={`What drives ${at.at(-1)}`} value={kind} onChange={({ target }) => change(target.value)}>
        {Object.entries(KINDS)
          .filter(([each]) => each === kind || offered[each as keyof typeof KINDS])
          .map(([each, name]) => (
            <option key={each} value={each} disabled={each === "link" && !owner.arrays.length}>
              {name}
            </option>
          ))}
      </select>
    </span>
  );
}

function Driven(props: Props & { animation: Mapping; control: ControlProps }) {
  const { owner, at, animation, control } = props;
  const now = usePart(`thumbnail:${owner.name}`, (each) => JSON.stringify(rounded(each?.driven[at.join(".")] ?? null)));
  if ("keyframes" in animation) return <Keyframes {...props} now={JSON.parse(now)} />;
  const word = ["link", "expr", "template"].find((each) => each in animation) ?? "";
  const commit = (text: string) => control.commit(text ? { ...animation, [word]: text } : null);
  const own = {
    label: `${control.label}, ${KINDS[word as "link"].toLowerCase()}`,
    value: asYaml(animation[word]),
    commit,
  };
  return (
    <div className="driven">
      {word === "link" ? <Choice {...own} all={owner.arrays} /> : <Field {...own} />}
      {now !== "null" && <output>= {asYaml(JSON.parse(now))}</output>}
    </div>
  );
}

/** Changing the value sets a keyframe at the playhead. */
function Keyframes({
  owner,
  at,
  animation,
  control,
  now,
}: Props & { animation: Mapping; control: ControlProps; now: Value }) {
  const fps = usePart("player", (player) => player?.fps ?? 30);
  usePart("player", (player) => player?.time);
  const keys = keyframesOf(animation, fps);
  const here = keyframeAt(animation, timeOf(owner), fps);
  const isOne = Array.isArray(now) && typeof keys[0]?.value === "number";
  const value = here?.value ?? (isOne ? now[0] : now) ?? keys[0]?.value;
  const keyed = (each: Value) => withKeyframe(animation, timeOf(owner), each, fps);
  const place = [...owner.key, ...at, "keyframes"];
  const typed = (text: string): Value => {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  };
  return (
    <>
      <Control
        {...control}
        value={value}
        typed={undefined}
        drag={(each) => control.drag(keyed(each))}
        commit={(each) => control.commit(keyed(each))}
        commitTyped={(text) => control.commit(keyed(typed(text)))}
      />
      <div className="keyframes">
        {keys.map((key) => (
          <span key={key.at} className={key.at === here?.at ? "here" : ""}>
            <Button label="Go to this keyframe" disabled={owner.hasOwnTime} onClick={() => seek(key.time * fps)}>
              {rounded(key.time) as number} s: {asYaml(key.value)}
            </Button>
            <Button
              icon="close"
              label={`Remove the keyframe at ${rounded(key.time)} s`}
              onClick={() => (keys.length > 1 ? edit("set", { key: [...place, key.at] }) : control.commit(key.value))}
            />
          </span>
        ))}
        {!here && (
          <Button icon="keyframe" label="Add a keyframe here" onClick={() => control.commit(keyed(value ?? 0))} />
        )}
        <Choice
          label={`${control.label}, easing`}
          value={asYaml(animation.easing ?? "linear")}
          all={EASINGS}
          commit={(easing) => control.commit({ ...animation, easing })}
        />
      </div>
    </>
  );
}
