// One key of a node or of the file: its control, or whatever drives it.

import { useRef, useState } from "react";
import { Button, Choice, Prose } from "../frame/widgets";
import { edit, usePage } from "../state";
import { isAnimation } from "../time/keyframes";
import { isMapping, type Schema, type Value } from "../types";
import { Control, type ControlProps } from "./Control";
import { Driven, Kinds, kindOf, kindsFor } from "./Driven";
import { drag, type RowProps } from "./owner";
import { allows, asYaml, has, itemOf, options } from "./schema";

export function Row(given: RowProps) {
  // Until the file has a value that was sent, the next edit must start from that value.
  const [sent, setSent] = useState<{ value: Value }>();
  const props = sent ? { ...given, value: sent.value ?? undefined, typed: undefined } : given;
  const { owner, at, schema, value } = props;
  const [showsKinds, setShowsKinds] = useState(false);
  const row = useRef<HTMLDivElement>(null);
  const graph = usePage((state) => state.scope);
  const label = typeof at.at(-1) === "number" ? `${at.at(-2)} ${Number(at.at(-1)) + 1}` : String(at.at(-1));
  const key = [...owner.key, ...at];
  const isItem = typeof at.at(-1) === "number";
  const commit = async (wanted: Value) => {
    const each = wanted ?? (isItem ? (schema.default ?? 0) : null); // a list keeps its length
    const own = { value: each };
    setSent(own);
    const isDone = await edit("set", { graph, key, value: each });
    setSent((now) => (now === own ? undefined : now));
    return isDone;
  };
  const replace = (each: Value | undefined) => {
    setShowsKinds(false);
    if (each !== undefined) commit(each);
    setTimeout(() => row.current?.querySelector<HTMLElement>("input, select, textarea")?.focus());
  };
  const control: ControlProps = {
    ...props,
    label,
    size: owner.size,
    drag: (each) => (owner.name || !graph ? drag(owner, at, each) : undefined),
    commit,
    commitTyped: (typed) => (typed.trim() ? edit("set", { graph, key, typed }) : commit(null)),
  };
  const inner = isAnimation(value) ? undefined : innerRows(props);
  return (
    <div ref={row} className={value === undefined ? "row unset" : "row"} data-key={at.join(".")}>
      <span className="name" title={label}>
        {label}
      </span>
      {isAnimation(value) ? (
        <Driven {...props} animation={value} control={control} />
      ) : inner ? (
        <span />
      ) : has(schema, "link") && !Array.isArray(value) ? (
        <Choice label={label} value={asYaml(value)} all={["", ...owner.links]} commit={(to) => commit(to || null)} />
      ) : (
        <Control {...control} />
      )}
      <span className="actions">
        {!inner && kindsFor(props).length > 0 && (
          <Button
            className={`kind ${kindOf(value)}`}
            icon="keyframe"
            label={`What drives ${label}`}
            aria-expanded={showsKinds}
            onClick={() => setShowsKinds(!showsKinds)}
          />
        )}
        {value !== undefined && !schema.needed && !isItem && (
          <Button icon="reset" label={`Reset ${label}`} onClick={() => replace(null)} />
        )}
      </span>
      {showsKinds && <Kinds {...props} choose={replace} />}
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
function innerRows({ owner, at, schema, value }: RowProps) {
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
