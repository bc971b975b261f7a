// An audio worklet that posts its input as blocks of 16-bit samples. Its output is silence.

const BLOCK_SAMPLES = 2048;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    #block = new Int16Array(BLOCK_SAMPLES);
    #filled = 0;

    process([[samples = []]]) {
      for (const sample of samples) {
        this.#block[this.#filled++] = 32767 * Math.max(-1, Math.min(1, sample));
        if (this.#filled < BLOCK_SAMPLES) continue;
        this.port.postMessage(this.#block.buffer);
        this.#filled = 0;
      }
      return true;
    }
  },
);
