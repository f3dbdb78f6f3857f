// The selected node's inputs and keys, or with none selected the file's own.

import { useState } from "react";
import { ProblemText } from "../code/Problems";
import { focusPanel } from "../frame/keys";
import { Button, Choice, Field, Prose } from "../frame/widgets";
import { type Known, linksOf, nodeOf, problemsOf, slotOf, typeOf } from "../graph/model";
import { useKnown } from "../graph/useKnown";
import { latest } from "../server";
import { edit, enter, rename, say, useGraph, usePage } from "../state";
import { type Graph, type GraphNode, isMapping, type Mapping, type Schema } from "../types";
import type { Owner } from "./owner";
import { Row } from "./Row";

export function Parameters() {
  const graph = useGraph();
  const known = useKnown();
  const scope = usePage((state) => state.scope);
  const selected = usePage((state) => state.selected);
  const nodes = graph?.nodes.filter((node) => selected.includes(node.name)) ?? [];
  if (!graph || !known.catalog) return null;
  if (nodes.length > 1)
    return (
      <div className="tools">
        <h2>{nodes.length} nodes</h2>
        <NodeActions names={nodes.map((node) => node.name)} />
      </div>
    );
  const props = { graph, scope, known };
  return nodes[0] ? <NodeKeys key={scope + nodes[0].name} node={nodes[0]} {...props} /> : <FileKeys {...props} />;
}

interface Props {
  graph: Graph;
  scope: string;
  known: Known;
}

function NodeActions({ names }: { names: string[] }) {
  return (
    <>
      <Button icon="copy" label="Duplicate" onClick={() => edit("duplicate", { nodes: names })} />
      <Button
        icon="bin"
        label="Delete"
        onClick={() => edit("delete", { nodes: names, wires: [] }).then(() => focusPanel("Graph"))}
      />
    </>
  );
}

/** Keys that the schema lacks are shown too, so that a misspelt one can be reset. */
function Rows(props: {
  owner: Owner;
  under?: string[];
  keys: Record<string, Schema>;
  values: Mapping;
  typed?: Record<string, string>;
  without?: string[];
}) {
  const { owner, under = [], keys, values, typed, without = [] } = props;
  // Those that the file had come first. One that is set now stays where it is.
  const [first] = useState(() => Object.keys(values).filter((name) => !under.length && name in keys));
  const names = [...new Set([...first, ...Object.keys(keys), ...Object.keys(values)])].filter(
    (name) => !without.includes(name) && (name in keys || name in values),
  );
  return names.map((name) => (
    <Row
      key={name}
      owner={owner}
      at={[...under, name]}
      schema={keys[name] ?? {}}
      value={values[name] ?? undefined}
      typed={typed?.[name]}
    />
  ));
}

function FileKeys({ graph, known }: Props) {
  const owner = { key: [], name: "", isFixed: () => true, arrays: [], links: [] };
  const { vars } = graph.settings;
  const needed = Object.fromEntries(
    Object.entries(graph.variables).map(([name, own]) => [name, { ...own, needed: true }]),
  );
  return (
    <>
      <div className="tools">
        <h2>{graph.file}</h2>
      </div>
      <div className="rows">
        <p className="summary">The whole file's settings. Select a node to see its own.</p>
        {isMapping(vars) && (
          <>
            <h3>Variables</h3>
            <Rows owner={owner} under={["vars"]} keys={needed} values={vars} />
            <h3>Settings</h3>
          </>
        )}
        <Rows owner={owner} keys={known.catalog?.settings ?? {}} values={graph.settings} without={["vars", "tests"]} />
      </div>
    </>
  );
}

function NodeKeys({ node, graph, scope, known }: Props & { node: GraphNode }) {
  const name = scope + node.name;
  const facts = known.facts?.nodes[name];
  const type = typeOf(node, scope, known);
  const common = known.catalog?.common ?? {};
  const inner = known.graphs?.[`${name}/`];
  const others = linksOf(graph, scope, known).filter(({ link }) => nodeOf(link) !== node.name);
  const owner: Owner = {
    key: ["nodes", node.name],
    name,
    isFixed: (key) =>
      String(key[0]) in common ||
      (type?.fixed ?? []).some((fixed) => fixed.split(".").every((part, at) => part === "*" || part === key[at])),
    size: facts?.size,
    arrays: others.filter(({ kind }) => kind === "array").flatMap(withItems),
    links: others.map(({ link }) => link),
  };
  // The keys that the user's own code or sub-graph gives it.
  const [ownKey, own] = inner ? ["vars", inner.variables] : ["params", facts?.params];
  const ownValues = node.values[ownKey];
  const chain = known.chains?.find((each) => each.nodes.includes(name));
  return (
    <>
      <div className="tools">
        <Field
          id="node-name"
          label="Name"
          value={node.name}
          commit={async (text) => {
            const isDone = await rename(node.name, text.trim());
            if (isDone && document.activeElement?.matches("body, #node-name")) focusPanel("Graph");
            return isDone;
          }}
        />
        {inner && <Button icon="into" label="Step into the sub-graph" onClick={() => enter(`${name}/`)} />}
        <NodeActions names={[node.name]} />
      </div>
      <div className="rows">
        <p className="summary">
          <code>{String(node.values.type ?? "no type")}</code> <Prose text={type?.summary ?? ""} />
        </p>
        {problemsOf(name, known.problems).map((problem, at) => (
          <ProblemText key={at} problem={problem} />
        ))}
        {facts?.replays && (
          <p className="summary">
            It keeps state, so each edit makes it anew. If it only holds a model, set <code>history</code> to 0.
          </p>
        )}
        {chain && (
          <p className="summary">
            {chain.nodes.join(" + ")}: {chain.refusal ? `not fused, since ${chain.refusal}` : "fused into one pass"}.
          </p>
        )}
        <Inputs node={node} most={type?.inputs[1] ?? null} links={owner.links} />
        {own && Object.keys(own).length > 0 && <h3>{inner ? "Variables" : "From its code"}</h3>}
        {own && <Rows owner={owner} under={[ownKey]} keys={own} values={isMapping(ownValues) ? ownValues : {}} />}
        <details open={!facts?.params || !Object.keys(facts.params).length}>
          <summary>Parameters</summary>
          <Rows
            owner={owner}
            keys={type?.keys ?? {}}
            values={node.values}
            typed={node.typed}
            without={["type", "input", "inputs", ...Object.keys(common), ...(own ? [ownKey] : [])]}
          />
        </details>
        {!inner && (
          <details open={Object.keys(common).some((key) => key in node.values)}>
            <summary>Size, format and history</summary>
            <Rows
              owner={owner}
              keys={common}
              values={node.values}
              without={Object.keys(node.values).filter((key) => !(key in common))}
            />
          </details>
        )}
        {Boolean(inner || facts?.outputs.length) && (
          <Button className="plain" icon="check" onClick={() => addTest(name)}>
            Test this frame
          </Button>
        )}
      </div>
    </>
  );
}

function withItems({ link, type }: { link: string; type: string }): Owner["arrays"] {
  const count = Number(/\[([2-8])\]/.exec(type)?.[1] ?? 0);
  const items = Array.from({ length: count }, (_, at) => ({ link: `${link}[${at}]`, isOne: true }));
  return [{ link, isOne: type.endsWith("[]") }, ...items];
}

async function addTest(name: string) {
  const { tests } = latest("graphs")?.[""]?.settings ?? {};
  const index = latest("player")?.index ?? 0;
  const earlier = isMapping(tests) ? tests[name] : undefined;
  const frames = earlier === undefined ? [] : [(isMapping(earlier) ? earlier.frames : undefined) ?? 0].flat();
  const value = frames.includes(index) ? frames : [...frames, index];
  if (await edit("set", { graph: "", key: ["tests", name, "frames"], value }))
    say(`The test '${name}' has frame ${index}. Press Test, and accept it as the baseline.`);
}

function Inputs({ node, most, links }: { node: GraphNode; most: number | null; links: string[] }) {
  const wire = (link: string, slot: string | number | null) => link && edit("wire", { link, node: node.name, slot });
  if (most === 0 && !node.inputs.length) return null;
  return (
    <>
      <h3>Inputs</h3>
      {node.inputs.map(({ key, link }, at) => {
        const slot = slotOf(node, at);
        return (
          <div className="row" key={at}>
            {most === 1 ? (
              <span className="name">input</span>
            ) : (
              <Field
                label={`Name of input ${at + 1}`}
                placeholder={`input ${at + 1}`}
                title="A name, by which a buffer block or an argument finds it"
                value={/^\d+$/.test(String(slot)) ? "" : String(slot)}
                commit={(label) => edit("label", { node: node.name, slot, label })}
              />
            )}
            <Choice label={`Input ${at + 1}`} value={link} all={links} commit={(to) => wire(to, slot)} />
            <span className="actions">
              <Button
                icon="close"
                label={`Unwire input ${at + 1}`}
                onClick={() => edit("delete", { nodes: [], wires: [{ node: node.name, key }] })}
              />
            </span>
          </div>
        );
      })}
      {(most === null || node.inputs.length < most) && (
        <div className="row unset">
          <span className="name">add</span>
          <Choice label="Add an input" value="" all={links} commit={(to) => wire(to, null)} />
        </div>
      )}
    </>
  );
}
