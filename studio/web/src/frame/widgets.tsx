// Small parts that every panel uses.

import { type ComponentProps, type ReactNode, useEffect, useRef, useState } from "react";
import { usePage } from "../state";

const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  first: "M4 3v10M13 3.5L7 8l6 4.5z",
  back: "M10 3.5L5.5 8l4.5 4.5",
  on: "M6 3.5L10.5 8 6 12.5",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 010 7H6",
  redo: "M10 3l3 3-3 3M13 6H6.5a3.5 3.5 0 000 7H10",
  add: "M8 3v10M3 8h10",
  less: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  enlarge: "M9.5 2.5h4v4M13.5 2.5L9 7M6.5 13.5h-4v-4M2.5 13.5L7 9",
  tidy: "M2 6h4v4H2zM10 2h4v4h-4zM10 10h4v4h-4zM6 8h2V4h2M8 8v4h2",
  clock: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3l2 1.5",
  picture: "M2 3h12v10H2zM2 11l4-4 3 3 2-1.5 3 2.5",
  pin: "M6 2h4l-.5 4 2.5 3H4l2.5-3zM8 9v5",
  sound: "M2 6v4h3l3.5 3V3L5 6zM11 5.5a3.5 3.5 0 010 5",
  mute: "M2 6v4h3l3.5 3V3L5 6zM11 6l3.5 4M14.5 6L11 10",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 2v12M8 5h4.5M8 8h6M8 11h4.5",
  keys: "M1.5 4h13v8h-13zM4 6.5h.5M7.75 6.5h.5M11.5 6.5h.5M5 9.5h6",
  copy: "M5.5 5.5h8v8h-8zM3 10.5h-.5v-8h8V3",
  bin: "M3 4.5h10M6 4.5v-2h4v2M4.5 4.5l.5 9h6l.5-9",
  reset: "M3 3v3h3M3.3 6A5 5 0 113 8.5",
  keyframe: "M8 3l5 5-5 5-5-5z",
  check: "M3 8.5l3.5 3.5L13 4.5",
  into: "M2 8h8M7 5l3 3-3 3M10 2.5h3.5v11H10",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg className={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface ButtonProps extends ComponentProps<"button"> {
  icon?: keyof typeof ICONS;
  /** Its name, where it has no text. */
  label?: string;
  pressed?: boolean;
}

export function Button({ icon, label, pressed, children, ...rest }: ButtonProps) {
  return (
    <button type="button" title={label} aria-label={children ? undefined : label} aria-pressed={pressed} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

interface FieldProps extends Omit<ComponentProps<"input">, "value"> {
  value: string;
  label: string;
  lines?: boolean;
  /** What was typed stays, to be mended, if this gives false. */
  commit: (text: string) => Promise<boolean> | undefined;
}

/** Text that counts on Enter, or when it is left. Escape takes it back. */
export function Field({ value, label, lines, commit, ...rest }: FieldProps) {
  const [typed, setTyped] = useState<string | null>(null);
  const [refused, setRefused] = useState<string | null>(null);
  const sent = useRef<string | null>(null);
  const finish = async () => {
    if (typed === null || typed === sent.current) return;
    sent.current = typed;
    const isTaken = typed === value || (await commit(typed)) !== false;
    sent.current = isTaken ? null : typed;
    setRefused(isTaken ? null : typed);
    if (isTaken) setTyped((now) => (now === typed ? null : now));
  };
  const shared = {
    "aria-label": label,
    "aria-invalid": typed !== null && typed === refused,
    spellCheck: false,
    value: typed ?? value,
    onChange: (event: { target: { value: string } }) => setTyped(event.target.value),
    onBlur: finish,
    onKeyDown: (event: React.KeyboardEvent) => {
      if (event.key === "Escape") setTyped(null);
      if (event.key !== "Enter" || (lines && event.shiftKey)) return;
      event.preventDefault();
      sent.current = typed === refused ? null : sent.current;
      finish();
    },
  };
  return lines ? <textarea {...shared} placeholder={rest.placeholder} /> : <input {...rest} {...shared} />;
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

/** Gives a panel all the room above the timeline. */
export function Enlarge({ panel }: { panel: string }) {
  const isLarge = usePage((state) => state.enlarged === panel);
  return (
    <Button
      icon="enlarge"
      label={`Enlarge the ${panel.toLowerCase()}`}
      pressed={isLarge}
      onClick={() => usePage.setState({ enlarged: isLarge ? "" : panel })}
    />
  );
}

export function Dialog({ title, className, children }: { title: string; className: string; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    ref.current?.showModal();
    ref.current?.querySelector("input")?.focus();
  }, []);
  return (
    <dialog
      ref={ref}
      className={className}
      aria-label={title}
      closedby="any"
      onClose={() => usePage.setState({ dialog: null })}
    >
      <header>
        <h2>{title}</h2>
        <Button icon="close" label="Close" onClick={() => ref.current?.close()} />
      </header>
      {children}
    </dialog>
  );
}

/** Text in which `backticks` mark code. */
export function Prose({ text }: { text: string }) {
  return text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece));
}
