import { useEffect, useRef, useState } from "react";
import { focusPanel } from "../frame/keys";
import { Dialog, Prose } from "../frame/widgets";
import { useTopic } from "../server";
import { edit, usePage } from "../state";
import type { NodeType } from "../types";

/** What people call a type, where its help does not. */
const ALSO: Record<string, string> = {
  read: "clip footage movie file music song audio photo camera load import",
  write: "output export save encode render",
  adjust: "grade levels correct",
  lut: "grade look",
  sequence: "cut edit join concatenate crossfade dissolve",
  transition: "crossfade dissolve wipe",
  retime: "trim speed slow reverse freeze",
  sound: "music audio volume",
  text: "title caption label",
  composite: "over merge blend layer logo",
  resize: "scale",
  bloom: "glow",
};

/** Lower is better. Names come before families, and those before help. */
function rank(words: string[], name: string, type: NodeType): number {
  const help = `${type.summary} ${Object.keys(type.keys).join(" ")}`.toLowerCase();
  const also = Object.hasOwn(ALSO, name) ? ` ${ALSO[name]}` : "";
  const ranks = words.map((word) => {
    const byName = [name === word, name.startsWith(word), name.includes(word), also.includes(` ${word}`)];
    return [...byName, type.family.includes(word), help.includes(word)].indexOf(true);
  });
  return ranks.includes(-1) ? -1 : ranks.reduce((sum, each) => sum + each, 0);
}

export function AddNode({ after, isBranch }: { after?: string; isBranch?: boolean }) {
  const types = useTopic("catalog")?.types ?? {};
  const [search, setSearch] = useState("");
  const [at, setAt] = useState(0);
  const list = useRef<HTMLDivElement>(null);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = Object.entries(types)
    .map(([name, type]) => ({ name, type, rank: rank(words, name, type) }))
    .filter((each) => each.rank >= 0)
    .sort((one, other) => one.rank - other.rank);
  const add = async (type?: string) => {
    if (!type) return;
    usePage.setState({ dialog: null });
    await edit("add", { type, after, between: !isBranch });
    focusPanel("Graph");
  };
  useEffect(() => {
    list.current?.children[at]?.scrollIntoView({ block: "nearest" });
  }, [at]);
  return (
    <Dialog title={after ? `Add a node after ${after}` : "Add a node"} className="add">
      <input
        role="combobox"
        aria-label="Search node types"
        aria-expanded="true"
        aria-controls="types"
        aria-activedescendant={`type-${at}`}
        placeholder="Search by name, or by what it does"
        value={search}
        onChange={(event) => {
          setSearch(event.target.value);
          setAt(0);
        }}
        onKeyDown={(event) => {
          const steps = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
          if (steps === undefined) return;
          event.preventDefault();
          if (steps) setAt(Math.min(Math.max(at + steps, 0), found.length - 1));
          else add(found[at]?.name);
        }}
      />
      <div id="types" role="listbox" ref={list} tabIndex={-1}>
        {found.map(({ name, type }, each) => (
          <button
            type="button"
            key={name}
            id={`type-${each}`}
            role="option"
            tabIndex={-1}
            aria-selected={each === at}
            onClick={() => add(name)}
          >
            <strong>{name}</strong>
            <span>
              <Prose text={type.summary} />
            </span>
            <small>{type.family}</small>
          </button>
        ))}
      </div>
      {found.length === 0 && <p className="placeholder">No node type matches.</p>}
    </Dialog>
  );
}
