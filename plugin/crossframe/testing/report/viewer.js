"use strict";

const TYPES = { uint8: [Uint8Array, 255], uint16: [Uint16Array, 65535], float32: [Float32Array, 1] };
const HEAT = [[0, 0, 4], [80, 18, 123], [182, 54, 121], [251, 136, 97], [252, 253, 191]];
const NOT_FINITE = [255, 0, 255, 255], IGNORED = [40, 60, 90, 255];
const MAX_ZOOM = 96, ZOOM_FOR_NUMBERS = 60;
const LEGENDS = {
  difference: "Each channel's change, amplified. A change of alpha is grey. Blue-grey is not compared.",
  outliers: "Red pixels changed by more than the tolerance. Blue-grey is not compared.",
  flip: "How visible the change is: black is 0, through purple and orange, to pale yellow at 1.",
};

/** Undoes `_pack` in gallery.py. `at` gives any pixel as RGBA in parts of full scale. */
async function unpack(packed) {
  const deflated = Uint8Array.from(atob(packed.data), (letter) => letter.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const [Type, full] = TYPES[packed.type], { channels } = packed;
  const step = channels * Type.BYTES_PER_ELEMENT;
  for (let i = step; i < bytes.length; i++) bytes[i] += bytes[i - step];
  const values = new Type(bytes.buffer);
  const at = (i, c) => channels === 4 ? values[i * 4 + c] / full : c === 3 ? 1 : values[i] / full;
  return { ...packed, values, at };
}

function stored(picture, x, y) {
  if (x < 0 || y < 0 || x >= picture.width || y >= picture.height) return [];
  const start = (y * picture.width + x) * picture.channels;
  return [...picture.values.subarray(start, start + picture.channels)];
}

/** As in comparison.py: relative above 1, and full scale where NaN or Inf differs. */
function change(a, b) {
  if (a === b || Object.is(a, b)) return 0;
  return Number.isFinite(a - b) ? Math.abs(a - b) / Math.max(1, Math.abs(a), Math.abs(b)) : 1;
}

function paint(width, height, colourOf) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const image = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) image.data.set(colourOf(i), i * 4);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

class Viewer {
  constructor(root, data) {
    Object.assign(this, data, { root, layers: new Map(), canvas: root.querySelector("canvas") });
    const sides = [this.expected, this.actual].filter(Boolean);
    this.width = Math.max(...sides.map((side) => side.width));
    this.height = Math.max(...sides.map((side) => side.height));
    // Depth and the like lie outside 0 to 1, and would show as plain white.
    this.range = [0, 1];
    for (const side of sides.filter((side) => side.channels === 1 && side.type === "float32")) {
      for (const value of side.values.filter(Number.isFinite)) {
        this.range = [Math.min(this.range[0], value), Math.max(this.range[1], value)];
      }
    }
    const has = { slider: sides.length === 2, expected: this.expected, actual: this.actual };
    this.mode = Object.keys(has).find((mode) => has[mode]);
    for (const button of root.querySelectorAll("[data-mode]")) {
      button.hidden = !(button.dataset.mode in has ? has[button.dataset.mode] : this.flip);
      button.onclick = () => { this.mode = button.dataset.mode; this.draw(); };
    }
    this.find("[data-zoom=worst]").hidden = !this.worst;
    this.listen();
    new ResizeObserver(() => this.fit()).observe(this.canvas);
    this.fit();
  }

  find(selector) { return this.root.querySelector(selector); }

  listen() {
    const { canvas } = this, middle = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];
    this.root.oninput = () => this.draw();
    this.find("[data-zoom=in]").onclick = () => this.zoomBy(2, ...middle());
    this.find("[data-zoom=out]").onclick = () => this.zoomBy(0.5, ...middle());
    this.find("[data-zoom=fit]").onclick = () => this.fit();
    this.find("[data-zoom=worst]").onclick = () => {
      this.centre(this.worst[0], this.worst[1] + 0.5, 64);  // beside the divider, not under it
      this.describe(...this.worst);
    };
    canvas.ondblclick = (event) => this.zoomBy(4, event.offsetX, event.offsetY);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(2 ** (-event.deltaY / 200), event.offsetX, event.offsetY);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.onDivider = this.mode === "slider" && Math.abs(event.offsetX - this.divider()) < 12;
    };
    canvas.onpointermove = (event) => {
      if (event.buttons) {
        if (this.onDivider) this.find(".split").value = 1000 * event.offsetX / canvas.clientWidth;
        else [this.left, this.top] = [this.left + event.movementX, this.top + event.movementY];
        this.draw();
      }
      this.describe(...this.pixelAt(event.offsetX, event.offsetY));
    };
  }

  divider() { return this.find(".split").value / 1000 * this.canvas.clientWidth; }

  pixelAt(x, y) { return [Math.floor((x - this.left) / this.zoom), Math.floor((y - this.top) / this.zoom)]; }

  fit() {
    const zoom = Math.min(this.canvas.clientWidth / this.width, this.canvas.clientHeight / this.height, MAX_ZOOM);
    if (zoom) this.centre(this.width / 2, this.height / 2, zoom > 1 ? Math.floor(zoom) : zoom);
  }

  centre(x, y, zoom) {
    this.zoom = zoom;
    this.left = Math.round(this.canvas.clientWidth / 2 - x * zoom);
    this.top = Math.round(this.canvas.clientHeight / 2 - y * zoom);
    this.draw();
  }

  zoomBy(factor, x, y) {
    factor = Math.min(Math.max(this.zoom * factor, 1 / 64), MAX_ZOOM) / this.zoom;
    [this.left, this.top, this.zoom] = [x - (x - this.left) * factor, y - (y - this.top) * factor, this.zoom * factor];
    this.draw();
  }

  describe(x, y) {
    if (x < 0 || y < 0 || x >= this.width || y >= this.height) return;
    const lines = [`x=${x}, y=${y}`];
    for (const side of ["expected", "actual"].filter((side) => this[side])) {
      lines.push(side.padEnd(9) + stored(this[side], x, y).map((value) => +value.toPrecision(7)).join(", "));
    }
    if (this.flip) lines.push("FLIP     " + this.flip.at(y * this.width + x, 0).toFixed(2));
    this.find(".values").textContent = lines.join("\n");
  }

  colourOf(name, channel, gain) {
    const { actual, expected } = this, [low, high] = this.range;
    const changeAt = (i, c) => (c === 3 ? channel === "rgb" : channel === "alpha") ? 0
      : change(actual.at(i, c), expected.at(i, c));
    if (name === "flip") return (i) => {
      const place = Math.min(this.flip.at(i, 0) * 4, 3.999), stop = Math.floor(place);
      return [...HEAT[stop].map((from, c) => from + (HEAT[stop + 1][c] - from) * (place - stop)), 255];
    };
    if (name === "difference") return (i) => !this.keep.values[i] ? IGNORED
      : [...[0, 1, 2].map((c) => Math.max(changeAt(i, c), changeAt(i, 3)) * gain * 255), 255];
    if (name === "outliers") return (i) => {
      if (!this.keep.values[i]) return IGNORED;
      if ([0, 1, 2, 3].some((c) => changeAt(i, c) > this.tolerance * 1.0001)) return [255, 40, 40, 255];
      const grey = 30 + 70 * Math.min(Math.max(expected.at(i, 1), 0), 1);
      return [grey, grey, grey, 255];
    };
    const picture = this[name];
    const encode = (v) => !picture.linear ? v : v <= 0.0031308 ? v * 12.92 : 1.055 * v ** (1 / 2.4) - 0.055;
    const shown = (i, c) => 255 * (c === 3 ? picture.at(i, 3) : encode((picture.at(i, c) - low) / (high - low)));
    return (i) => {
      const r = shown(i, 0), g = shown(i, 1), b = shown(i, 2), a = shown(i, 3);
      if (!Number.isFinite(r + g + b + a)) return NOT_FINITE;
      return channel === "alpha" ? [a, a, a, 255] : [r, g, b, channel === "rgb" ? 255 : a];
    };
  }

  layer(name) {
    const channel = this.find(".channel").value, gain = this.find(".gain").value;
    const key = [name, channel, name === "difference" && gain].join(), { width, height } = this[name] ?? this;
    if (!this.layers.has(key)) this.layers.set(key, paint(width, height, this.colourOf(name, channel, gain)));
    return this.layers.get(key);
  }

  draw() {
    const { canvas, mode } = this, width = canvas.clientWidth, height = canvas.clientHeight;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d"), split = this.divider();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.imageSmoothingEnabled = this.zoom < 1;
    if (mode === "slider") {
      this.drawLayer(pen, "expected", 0, split);
      this.drawLayer(pen, "actual", split, width);
      pen.fillStyle = "white";
      pen.fillRect(split - 1, 0, 2, height);
      this.label(pen, "expected", split - 78);
      this.label(pen, "actual", split + 6);
    } else {
      this.drawLayer(pen, mode, 0, width);
    }
    if (this.worst) {
      const [x, y] = this.worst.map((place) => (place + 0.5) * this.zoom), side = Math.max(this.zoom, 24);
      pen.strokeStyle = "#00e5ff";
      pen.lineWidth = 2;
      pen.strokeRect(this.left + x - side / 2, this.top + y - side / 2, side, side);
    }
    for (const button of this.root.querySelectorAll("[data-mode]")) {
      button.setAttribute("aria-pressed", button.dataset.mode === mode);
    }
    this.find(".split").hidden = mode !== "slider";
    this.find(".amplify").hidden = mode !== "difference";
    const [low, high] = this.range.map((value) => +value.toPrecision(4));
    this.find(".legend").textContent = [
      `${this.width}x${this.height} at ${Math.round(this.zoom * 100)}%.`,
      LEGENDS[mode] ?? (low < 0 || high > 1 ? `Black is ${low} and white is ${high}.` : ""),
      !LEGENDS[mode] && (this.actual ?? this.expected).type === "float32" ? "NaN and Inf are magenta." : "",
      this.worst ? "The cyan box marks the worst pixel." : "",
    ].join(" ");
  }

  drawLayer(pen, name, from, to) {
    const layer = this.layer(name), box = [this.left, this.top, layer.width * this.zoom, layer.height * this.zoom];
    pen.save();
    pen.beginPath();
    pen.rect(from, 0, to - from, this.canvas.clientHeight);
    pen.clip();
    const checks = paint(16, 16, (i) => (i >> 3 ^ i >> 7) & 1 ? [102, 102, 102, 255] : [153, 153, 153, 255]);
    pen.fillStyle = pen.createPattern(checks, "repeat");
    pen.fillRect(...box);
    pen.drawImage(layer, ...box);
    if (this.zoom >= ZOOM_FOR_NUMBERS && !LEGENDS[name]) this.drawNumbers(pen, this[name]);
    pen.restore();
  }

  drawNumbers(pen, picture) {
    const [x0, y0] = this.pixelAt(0, 0), [x1, y1] = this.pixelAt(this.canvas.clientWidth, this.canvas.clientHeight);
    Object.assign(pen, { font: "11px monospace", textAlign: "center", fillStyle: "white", strokeStyle: "#000b", lineWidth: 3 });
    for (let y = y0; y <= y1; y++) {
      for (let x = x0; x <= x1; x++) {
        stored(picture, x, y).forEach((value, c, all) => {
          const text = +value.toPrecision(5), left = this.left + (x + 0.5) * this.zoom;
          const top = this.top + (y + 0.5) * this.zoom + (c - all.length / 2) * 13 + 10;
          pen.strokeText(text, left, top);
          pen.fillText(text, left, top);
        });
      }
    }
  }

  label(pen, text, left) {
    pen.fillStyle = "#000b";
    pen.fillRect(left, 6, 72, 22);
    Object.assign(pen, { font: "13px sans-serif", textAlign: "center", fillStyle: "white" });
    pen.fillText(text, left + 36, 21);
  }
}

// Pictures are unpacked as they come into view, so that a page with many failures opens at once.
const watcher = new IntersectionObserver(async (entries) => {
  const frames = entries.filter((entry) => entry.isIntersecting).map((entry) => entry.target);
  frames.forEach((frame) => watcher.unobserve(frame));
  for (const frame of frames) {
    const data = JSON.parse(frame.querySelector("script").textContent);
    for (const name of ["expected", "actual", "flip", "keep"]) data[name] &&= await unpack(data[name]);
    new Viewer(frame.querySelector(".viewer"), data);
    frame.classList.add("ready");
  }
}, { rootMargin: "400px" });

for (const script of document.querySelectorAll(".frame > script")) {
  script.after(document.getElementById("viewer").content.cloneNode(true));
  watcher.observe(script.parentNode);
}
for (const button of document.querySelectorAll(".accept button")) {
  button.onclick = () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";  // the clipboard API needs HTTPS
  };
}
