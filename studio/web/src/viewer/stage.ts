// Drawing the pictures on the viewer's canvas, and going between its points and their pixels.

import type { Topics, View } from "../types";

/** The picture's point that is in the middle, and how large its pixels are. With none, the picture fits. */
export type Zoom = { scale: number; x: number; y: number } | null;
export type Point = [number, number];

/** From this size of a pixel on, its values are written in it. */
export const SCALE_FOR_VALUES = 64;
const CHANNEL_COLOURS = ["#ff8f8f", "#8fe88f", "#9cc4ff", "#e0e0e0"];

export class Stage {
  readonly scale: number;
  readonly middle: Point;

  constructor(
    readonly room: Point,
    readonly view: View,
    zoom: Zoom,
  ) {
    const [width, height] = view.size;
    this.scale = zoom?.scale ?? Math.min(room[0] / (width * view.aspect), room[1] / height);
    this.middle = zoom ? [zoom.x, zoom.y] : [width / 2, height / 2];
  }

  toPicture([x, y]: Point): Point {
    const { room, middle, scale, view } = this;
    return [middle[0] + (x - room[0] / 2) / (scale * view.aspect), middle[1] + (y - room[1] / 2) / scale];
  }

  toCanvas([x, y]: Point): Point {
    const { room, middle, scale, view } = this;
    return [room[0] / 2 + (x - middle[0]) * scale * view.aspect, room[1] / 2 + (y - middle[1]) * scale];
  }

  has([x, y]: Point): boolean {
    return x >= 0 && y >= 0 && x < this.view.size[0] && y < this.view.size[1];
  }

  /** The picture's point `about` stays where it is. */
  zoomed(factor: number, about: Point = this.middle): Zoom {
    const scale = Math.min(Math.max(this.scale * factor, 0.02), 256);
    const kept = this.scale / scale;
    return this.centred(
      [about[0] + (this.middle[0] - about[0]) * kept, about[1] + (this.middle[1] - about[1]) * kept],
      scale,
    );
  }

  centred([x, y]: Point, scale = this.scale): Zoom {
    const [width, height] = this.view.size;
    return { scale, x: Math.min(Math.max(x, 0), width), y: Math.min(Math.max(y, 0), height) };
  }

  /** The pixels in sight: left, top, width and height. */
  visible(): number[] {
    const [left = 0, top = 0] = this.toPicture([0, 0]).map((at) => Math.max(Math.floor(at), 0));
    const [right, bottom] = this.toPicture(this.room);
    return [left, top, Math.ceil(right) - left, Math.ceil(bottom) - top];
  }

  /** `other` is right of `split`, which is a share of the canvas. */
  draw(context: CanvasRenderingContext2D, other: View | undefined, split: number, pixels?: Topics["pixels"]) {
    const [left, top] = this.toCanvas([0, 0]);
    const [right, bottom] = this.toCanvas(this.view.size);
    const edge = split * this.room[0];
    for (const [side, view] of [this.view, other].entries()) {
      if (!view?.picture) continue;
      context.save();
      context.beginPath();
      context.rect(side ? edge : 0, 0, side || !other?.picture ? this.room[0] : edge, this.room[1]);
      context.clip();
      context.imageSmoothingEnabled = this.scale < 3 || view.picture.width < view.size[0];
      context.imageSmoothingQuality = view.lossless ? "high" : "low";
      context.drawImage(view.picture, left, top, right - left, bottom - top);
      if (pixels && this.scale >= SCALE_FOR_VALUES) this.writeValues(context, pixels, side);
      context.restore();
    }
  }

  private writeValues(context: CanvasRenderingContext2D, pixels: Topics["pixels"], side: number) {
    context.font = "11px ui-monospace, monospace";
    context.textAlign = "center";
    for (const [y, row] of (pixels.views[side] ?? []).entries())
      for (const [x, values] of row.entries()) {
        const [across, down] = this.toCanvas([pixels.left + x + 0.5, pixels.top + y + 0.5]);
        const top = down - 6 * values.length;
        context.fillStyle = "#000a";
        context.fillRect(across - 27, top - 2, 54, 12 * values.length + 4);
        for (const [channel, value] of values.entries()) {
          context.fillStyle = CHANNEL_COLOURS[values.length > 1 ? channel : 3] ?? "";
          const short = value.length > 7 ? Number(value).toPrecision(4) : value;
          context.fillText(short, across, top + 12 * channel + 10, 52);
        }
      }
  }
}
