import { Field } from "../frame/widgets";
import { tell } from "../server";
import type { Table } from "../types";

/** A window on an array. All its axes but the first run along the columns. */
export function ArrayTable({ table }: { table: Table }) {
  const { shape, row, column, columns, cells } = table;
  const counts = { row: shape[0] ?? 1, column: shape.slice(1).reduce((product, side) => product * side, 1) };
  const shown = { row: cells.length, column: columns.length };
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll it */}
      <div className="table" tabIndex={0} data-first>
        <table>
          <thead>
            <tr>
              <td />
              {columns.map((label) => (
                <th key={label}>{label}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {cells.map((line, at) => (
              <tr key={at}>
                <th>{shape.length ? row + at : ""}</th>
                {line.map((cell, each) => (
                  <td key={each}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        {cells.length === 0 && <p className="placeholder">This frame has no rows.</p>}
      </div>
      <div className="tools readout">
        <output>
          {table.dtype} [{shape.join(", ")}]
        </output>
        {(["row", "column"] as const)
          .filter((axis) => shown[axis] < counts[axis])
          .map((axis) => (
            <span key={axis}>
              From {axis}{" "}
              <Field
                label={`First ${axis}`}
                value={String(table[axis])}
                commit={(text) =>
                  void tell("table", {
                    row,
                    column,
                    [axis]: Math.min(Math.abs(Math.round(+text)) || 0, counts[axis] - 1),
                  })
                }
              />
            </span>
          ))}
      </div>
    </>
  );
}
