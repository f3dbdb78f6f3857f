import { Button, Prose } from "../frame/widgets";
import { useTopic } from "../server";
import { reveal, usePage } from "../state";
import type { Problem } from "../types";

export function ProblemText({ problem, isInList }: { problem: Problem; isInList?: boolean }) {
  const { severity, node, cause, fix, trace, places } = problem;
  const go = (place?: Problem["places"][number]) => {
    if (node) reveal(node);
    if (place) usePage.setState({ place: { ...place, takesFocus: true } });
  };
  const [first] = places;
  return (
    <div className={`problem ${severity}`}>
      {isInList && (first || node) && (
        <Button onClick={() => go(first)}>
          {[first && `${first.file}${first.line ? `:${first.line}` : ""}`, node].filter(Boolean).join(" · ")}
        </Button>
      )}{" "}
      <Prose text={cause} />{" "}
      <span className="fix">
        <Prose text={fix} />
      </span>
      {isInList && trace && (
        <details>
          <summary>Traceback</summary>
          <pre>{trace}</pre>
        </details>
      )}
    </div>
  );
}

export function Problems() {
  const problems = useTopic("problems") ?? [];
  return (
    <div className="problems" role="log" aria-label="Problems">
      {problems.map((problem, at) => (
        <ProblemText key={at} problem={problem} isInList />
      ))}
    </div>
  );
}
