// Keyframes, expressions, links and templates in place of a value.

import { Button, Choice, Field } from "../frame/widgets";
import { latest, usePart, useTopic } from "../server";
import { edit, say } from "../state";
import { isAnimation, keyframeAt, keyframesOf, withKeyframe } from "../time/keyframes";
import { seek } from "../time/transport";
import type { Mapping, Value } from "../types";
import { Control, type ControlProps } from "./Control";
import { momentOf, type Owner, type RowProps } from "./owner";
import { allows, asYaml, has, isUntyped, options, rounded, usual } from "./schema";

const EASINGS = "linear step ease-in ease-out ease-in-out back-in back-out back-in-out spring".split(" ");
const KINDS = { value: "Value", keyframes: "Keyframes", expr: "Expression", link: "Link", template: "Template" };
type Kind = keyof typeof KINDS;

export function kindOf(value: Value | undefined): Kind {
  return (Object.keys(KINDS) as Kind[]).find((each) => isAnimation(value) && each in value) ?? "value";
}

/** What may stand for this key's value. */
export function kindsFor({ owner, at, schema }: RowProps): Kind[] {
  if (owner.isFixed(at)) return [];
  if (allows(schema, "number", "integer", "array", "boolean") || isUntyped(schema))
    return ["value", "keyframes", "expr", "link"];
  const isText = allows(schema, "string") && !options(schema).some((each) => each.enum) && !has(schema, "path");
  return isText ? ["value", "expr", "link", "template"] : [];
}

/** One item of an array can only be had by an expression. */
const linkTo = (link: string): Mapping => (link.endsWith("]") ? { expr: link } : { link });

function keyed(owner: Owner, animation: Mapping, value: Value): Mapping | undefined {
  const { time, fps } = momentOf(owner);
  if (time !== null) return withKeyframe(animation, time, typeof value === "boolean" ? +value : value, fps);
  say(`'${owner.name}' is not shown at this frame, so it has no time for a keyframe.`);
}

/** The new kind starts at the present value. */
export function Kinds(props: RowProps & { choose: (value: Value | undefined) => void }) {
  const { owner, at, schema, value, choose } = props;
  const kinds = kindsFor(props);
  const start = (kind: Kind): Value | undefined => {
    const given = isAnimation(value) ? latest(`moment:${owner.name}`)?.driven[at.join(".")] : value;
    const now = rounded(
      given ?? usual(String(at.at(-1)), schema, owner.size) ?? (kinds.includes("keyframes") ? 0 : ""),
    );
    const expression = (each: Value): Value =>
      Array.isArray(each) ? each.map(expression) : { expr: JSON.stringify(typeof each === "boolean" ? +each : each) };
    const array = owner.arrays.find(({ isOne }) => isOne !== Array.isArray(now)) ?? owner.arrays[0];
    if (kind === "keyframes") return keyed(owner, {}, now);
    if (kind === "template") return { template: String(now).replaceAll(/[{}]/g, "$&$&") };
    return kind === "expr" ? expression(now) : kind === "link" ? linkTo(array?.link ?? "") : now;
  };
  return (
    <div className="kinds">
      {kinds.map((kind) => (
        <Button
          key={kind}
          pressed={kind === kindOf(value)}
          disabled={kind === "link" && !owner.arrays.length}
          onClick={() => choose(kind === kindOf(value) ? undefined : start(kind))}
        >
          {KINDS[kind]}
        </Button>
      ))}
    </div>
  );
}

type Props = RowProps & { animation: Mapping; control: ControlProps };

export function Driven(props: Props) {
  const { owner, at, animation, control } = props;
  const now = rounded(useTopic(`moment:${owner.name}`)?.driven[at.join(".")] ?? null);
  const kind = kindOf(animation);
  if (kind === "keyframes") return <Keyframes {...props} now={now} />;
  const own = { label: `${control.label}, ${KINDS[kind].toLowerCase()}`, value: asYaml(animation[kind]) };
  const links = owner.arrays.map(({ link }) => link);
  return (
    <div className="driven">
      {(kind === "link" || links.includes(own.value)) && (
        <Choice {...own} label={`${control.label}, link`} all={links} commit={(link) => control.commit(linkTo(link))} />
      )}
      {kind !== "link" && (
        <Field {...own} commit={(text) => control.commit(text ? { ...animation, [kind]: text } : null)} />
      )}
      {now !== null && <output>= {asYaml(now)}</output>}
    </div>
  );
}

function parsed(text: string): Value {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Changing the value sets a keyframe at the playhead. */
function Keyframes({ owner, at, animation, control, now }: Props & { now: Value }) {
  usePart("player", (player) => player?.time);
  const { time, fps, isOwn } = momentOf(owner);
  const keys = keyframesOf(animation, fps);
  const here = time === null ? undefined : keyframeAt(animation, time, fps);
  const value = here?.value ?? now ?? keys[0]?.value;
  const place = [...owner.key, ...at, "keyframes"];
  const commit = async (each: Value) => {
    const changed = each === "" || each === null ? undefined : keyed(owner, animation, each);
    return changed !== undefined && control.commit(changed);
  };
  return (
    <>
      <Control
        {...control}
        value={value}
        typed={undefined}
        drag={(each) => time !== null && control.drag(withKeyframe(animation, time, each, fps))}
        commit={commit}
        commitTyped={(text) => commit(parsed(text.trim()))}
      />
      <div className="keyframes">
        {keys.map((key) => (
          <span key={key.at} className={key.at === here?.at ? "here" : ""}>
            <Button label="Go to this keyframe" disabled={isOwn} onClick={() => seek(key.time * fps)}>
              {asYaml(rounded(key.time))} s: {asYaml(key.value)}
            </Button>
            <Button
              icon="close"
              label={`Remove the keyframe at ${rounded(key.time)} s`}
              onClick={() => (keys.length > 1 ? edit("set", { key: [...place, key.at] }) : control.commit(key.value))}
            />
          </span>
        ))}
        {!here && <Button icon="keyframe" label="Add a keyframe here" onClick={() => commit(value ?? 0)} />}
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
