// Sound follows the picture. It is fetched a stretch ahead, and starts anew when the two drift apart.

import { ask, latest } from "../server";

const RATE = 32000;
const STRETCH = 0.25;
const DRIFT = 0.2;
/** Live sound can be had only after it has come. */
const LIVE_DELAY = 0.7;

/** Plays until the function that it returns is called. */
export function playSound(): () => void {
  const context = new AudioContext({ sampleRate: RATE });
  let run: { zero: number; next: number; out: GainNode } | undefined;
  let isAsking = false;
  let known: unknown;

  const stop = () => {
    run?.out.disconnect();
    run = undefined;
  };

  const tick = async () => {
    const player = latest("player");
    if (!player?.playing || !player.hasSound || player.stopped || latest("connection") !== "open") return stop();
    const time = player.time - (player.live ? LIVE_DELAY : 0);
    const isNews = player !== known; // between two slow frames, the picture's time says nothing
    known = player;
    if (!run || (isNews && Math.abs(context.currentTime - run.zero - time) > DRIFT + 1 / player.fps)) {
      stop();
      run = { zero: context.currentTime - time, next: Math.round(Math.max(time, 0) * RATE), out: context.createGain() };
      run.out.connect(context.destination);
    }
    const own = run;
    const end = player.live ? player.time - STRETCH / 2 : (player.duration ?? Number.POSITIVE_INFINITY);
    const count = Math.min(STRETCH * RATE, Math.round(end * RATE) - own.next);
    if (isAsking || count <= 0 || own.next / RATE > context.currentTime - own.zero + 2 * STRETCH) return;
    isAsking = true;
    const { data } = await ask("listen", { first: own.next, count });
    isAsking = false;
    if (run !== own || !data?.length) return;
    const samples = new Int16Array(data.slice().buffer);
    const buffer = context.createBuffer(2, count, RATE);
    for (const channel of [0, 1])
      buffer.copyToChannel(
        Float32Array.from({ length: count }, (_, at) => (samples[2 * at + channel] ?? 0) / 32768),
        channel,
      );
    const source = new AudioBufferSourceNode(context, { buffer });
    const late = Math.max(context.currentTime - own.zero - own.next / RATE, 0);
    source.connect(own.out);
    source.start(own.zero + own.next / RATE + late, late);
    own.next += count;
  };

  const timer = setInterval(tick, 40);
  return () => {
    clearInterval(timer);
    stop();
    context.close();
  };
}
