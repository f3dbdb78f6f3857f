// How the editor looks and behaves, for each kind of file.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, indentOnInput, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { cpp, shader } from "@codemirror/legacy-modes/mode/clike";
import { lintGutter } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const LANGUAGES: [RegExp, () => Extension][] = [
  [/\.(ya?ml|json)$/i, () => [yaml(), indentUnit.of("  "), EditorView.lineWrapping]],
  [/\.py$/i, python],
  [/\.(cu|cuh|h|hpp)$/i, () => StreamLanguage.define(cpp)],
  [/\.(glsl|frag|vert|comp|fs|vs)$/i, () => StreamLanguage.define(shader)],
];

export const isCode = (file: string) => LANGUAGES.some(([pattern]) => pattern.test(file));

export function extensionsFor(file: string): Extension {
  return [
    LANGUAGES.find(([pattern]) => pattern.test(file))?.[1]() ?? [],
    indentUnit.of("    "),
    lineNumbers(),
    lintGutter(),
    history(),
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    highlightActiveLine(),
    highlightSelectionMatches(),
    syntaxHighlighting(classHighlighter),
    keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, indentWithTab]),
    EditorView.contentAttributes.of({ "aria-label": file }),
  ];
}
