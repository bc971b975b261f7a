// A waveform that plays, seeks, and lights up where speech has been transcribed.

import { attach } from "./api.js";

// A browser decodes a whole file into memory. Past these it is drawn as a plain band.
const MAX_DRAWN_BYTES = 150e6;
const MAX_DRAWN_SECONDS = 3600;
const DECODING_RATE = 16000;
const PEAKS = 2000;
const BAR_PITCH = 4;

export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours > 0 ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

// From 0 to 1.
function peaksOf(samples) {
  const peaks = new Float32Array(Math.min(PEAKS, samples.length));
  for (let i = 0; i < samples.length; i++) {
    const bin = Math.floor((i * peaks.length) / samples.length);
    peaks[bin] = Math.max(peaks[bin], Math.abs(samples[i]));
  }
  const loudest = Math.max(...peaks, 0.01);
  return peaks.map((peak) => peak / loudest);
}

function wavOf(samples) {
  const tag = (text) => new TextEncoder().encode(text);
  const [u16, u32] = [Uint16Array, Uint32Array].map((type) => type.of.bind(type));
  const size = samples.byteLength;
  // Floats, in one channel.
  const format = [u32(16), u16(3, 1), u32(DECODING_RATE, 4 * DECODING_RATE), u16(4, 32)];
  return new Blob([tag("RIFF"), u32(size + 36), tag("WAVEfmt "), ...format, tag("data"), u32(size), samples]);
}

export class Player {
  // Called with the position in seconds, whenever it moves.
  onmove = () => {};
  #duration = 0;
  #peaks = [];
  #lit = null; // The stretches that are lit, in order; null for all of it.
  #source = null;

  constructor(root) {
    root.append(document.getElementById("player").content.cloneNode(true));
    const parts = ["audio", "canvas", "input", ".play", ".time", ".caption"].map((name) => root.querySelector(name));
    [this.audio, this.canvas, this.slider, this.button, this.time, this.caption] = parts;

    this.button.onclick = () => (this.audio.paused ? this.play() : this.audio.pause());
    this.slider.oninput = () => (this.audio.currentTime = this.slider.valueAsNumber);
    this.slider.onkeydown = (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      this.button.click();
    };
    this.audio.onplay = this.audio.onpause = this.audio.onemptied = () => {
      this.button.setAttribute("aria-label", this.audio.paused ? "Play" : "Pause");
      this.#follow();
    };
    this.audio.onseeking = () => this.#update();
    this.audio.ondurationchange = () => this.extendTo(this.audio.duration);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#draw();
  }

  // `source` is a Blob or a MediaSource. With `dim`, only what `light` is given is lit.
  load(source, { dim = false } = {}) {
    this.#source = source;
    this.#duration = 0;
    this.#peaks = [];
    this.#lit = dim ? [] : null;
    this.button.disabled = false;
    this.say("", 0);
    attach(this.audio, "src", source);
    this.audio.onerror = () => {
      this.button.disabled = true;
      this.time.textContent = "Can't play";
    };
    this.audio.onloadedmetadata = () => source instanceof Blob && this.drawFrom(source);
    this.#draw();
  }

  async drawFrom(blob) {
    const source = this.#source;
    if (blob.size > MAX_DRAWN_BYTES || this.#duration > MAX_DRAWN_SECONDS) return;
    const decoder = new OfflineAudioContext(1, 1, DECODING_RATE);
    const sound = await decoder.decodeAudioData(await blob.arrayBuffer()).catch(() => null);
    if (!sound || source !== this.#source) return;
    this.#peaks = peaksOf(sound.getChannelData(0));
    this.extendTo(sound.duration);
    // A recorder's file has no length and no index, so a browser may not be able to seek in it.
    if (source === blob && !Number.isFinite(this.audio.duration)) {
      this.audio.onloadedmetadata = null;
      attach(this.audio, "src", wavOf(sound.getChannelData(0)));
    }
  }

  play(from) {
    if (from !== undefined) this.audio.currentTime = from;
    // A browser may want a click first, and the button is there for that.
    this.audio.play().catch(() => {});
  }

  extendTo(seconds) {
    if (Number.isFinite(seconds)) this.#duration = Math.max(this.#duration, seconds);
    this.#draw();
  }

  light(stretch) {
    this.#lit.push(stretch);
  }

  // Shows a caption over the waveform, near that time.
  say(text, seconds) {
    this.caption.textContent = text;
    this.caption.style.setProperty("--at", `${Math.min(100, (100 * seconds) / (this.#duration || 1))}%`);
  }

  #follow() {
    cancelAnimationFrame(this.frame);
    this.#update();
    if (!this.audio.paused) this.frame = requestAnimationFrame(() => this.#follow());
  }

  #update() {
    this.#draw();
    this.onmove(this.audio.currentTime);
  }

  #draw() {
    const position = this.audio.currentTime;
    if (!this.button.disabled) this.time.textContent = clock(position > 0 ? position : this.#duration);
    this.slider.max = this.#duration;
    this.slider.value = position;
    this.slider.setAttribute("aria-valuetext", `${clock(position)} of ${clock(this.#duration)}`);

    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(this.canvas);
    const [played, heard, unheard] = ["--accent", "--heard", "--unheard"].map((name) => style.getPropertyValue(name));

    const bars = Math.floor(width / BAR_PITCH);
    for (let bar = 0, stretch = 0; bar < bars; bar++) {
      const [start, end] = [bar, bar + 1].map((edge) => (edge / bars) * this.#duration);
      while (this.#lit?.[stretch]?.end < start) stretch++;
      const isLit = !this.#lit || this.#lit[stretch]?.start < end;
      const [first, last] = [bar, bar + 1].map((edge) => Math.floor((edge / bars) * this.#peaks.length));
      const peak = this.#peaks.length > 0 ? Math.max(...this.#peaks.slice(first, last + 1)) : 0.15;
      const size = Math.max(2.5, peak * height);
      context.fillStyle = start < position ? played : isLit ? heard : unheard;
      context.beginPath();
      context.roundRect(bar * BAR_PITCH, (height - size) / 2, 2.5, size, 2);
      context.fill();
    }
  }
}
