import { useEffect, useState } from "react";
import { remembered } from "../state";

interface Props {
  /** The CSS variable that it sets, in per cent of its parent. */
  name: string;
  label: string;
  usual: number;
  isRow?: boolean;
}

export function Splitter({ name, label, usual, isRow }: Props) {
  const [share, setShare] = useState(() => remembered.get(name, usual));
  const move = (to: number) => setShare(Math.min(Math.max(to, 12), 88));
  useEffect(() => {
    document.documentElement.style.setProperty(`--${name}`, `${share}%`);
    remembered.set(name, share === usual ? undefined : share);
  }, [name, share, usual]);
  return (
    <hr
      className={`splitter ${isRow ? "rows" : "columns"}`}
      aria-label={label}
      aria-orientation={isRow ? "horizontal" : "vertical"}
      aria-valuenow={Math.round(share)}
      tabIndex={0}
      onDoubleClick={() => move(usual)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={({ currentTarget, pointerId, clientX, clientY }) => {
        const box = currentTarget.parentElement?.getBoundingClientRect();
        if (box && currentTarget.hasPointerCapture(pointerId))
          move(100 * (isRow ? (clientY - box.top) / box.height : (clientX - box.left) / box.width));
      }}
      onKeyDown={(event) => {
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        move(share + (/Right|Down/.test(event.key) ? 2 : -2));
      }}
    />
  );
}
