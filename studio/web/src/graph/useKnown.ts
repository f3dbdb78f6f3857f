import { useMemo } from "react";
import { useTopic } from "../server";
import type { Known } from "./model";

export function useKnown(): Known {
  const catalog = useTopic("catalog");
  const graphs = useTopic("graphs");
  const facts = useTopic("facts");
  const problems = useTopic("problems");
  const chains = useTopic("chains");
  return useMemo(() => ({ catalog, graphs, facts, problems, chains }), [catalog, graphs, facts, problems, chains]);
}
