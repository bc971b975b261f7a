// The speakers of a transcript: a colour for each, and a field that renames it everywhere.

const oneLine = (text) => text.replace(/\s+/g, " ").trim();
const vttText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
// SRT has no escapes. As on the server, a word joiner keeps players from seeing a tag or a line of times.
const srtText = (text) => text.replace(/<|\{(?=\\)|--(?=>)/g, "$&\u2060");

export class Speakers {
  // Called after a name has changed.
  onrename = () => {};
  #speakers = new Map(); // From the server's label to { field, hue, labels }.

  constructor(root) {
    this.root = root;
  }

  clear() {
    this.onrename = () => {};
    this.#speakers.clear();
    this.root.replaceChildren();
  }

  nameOf(label) {
    return oneLine(this.#speakers.get(label)?.field.value ?? "") || label;
  }

  // Gives `node` the speaker's colour. `label`, if there is one, is kept filled with the name.
  mark(speaker, node, label) {
    if (!this.#speakers.has(speaker)) this.#add(speaker);
    const { hue, labels } = this.#speakers.get(speaker);
    node.classList.add("spoken");
    node.style.setProperty("--hue", hue);
    if (!label) return;
    label.textContent = this.nameOf(speaker);
    labels.push(label);
  }

  // A line for each turn.
  text(segments) {
    const starts = (index) => segments[index].speaker !== segments[index - 1]?.speaker;
    const part = ({ speaker, text }, index) => (starts(index) ? `\n${this.nameOf(speaker)}: ${text.trim()}` : text);
    return segments.map(part).join("").trim();
  }

  // The label is at the start of the line after a cue's times.
  srt(cues) {
    return cues.replace(/(?<= --> .*\n(?:\[[\d.]+\] )?)Speaker \d+(?=: )/g, (label) => srtText(this.nameOf(label)));
  }

  vtt(cues) {
    return cues.replace(/(?<=^<v )Speaker \d+(?=>)/gm, (label) => vttText(this.nameOf(label)));
  }

  #add(speaker) {
    const field = document.createElement("input");
    Object.assign(field, { value: speaker, placeholder: speaker, maxLength: 100, ariaLabel: `Name of ${speaker}` });
    // The golden angle keeps any number of hues apart.
    const entry = { field, hue: (180 + 137.5 * this.#speakers.size) % 360, labels: [] };
    this.#speakers.set(speaker, entry);
    this.mark(speaker, field);
    field.onfocus = () => field.select();
    field.oninput = () => {
      for (const label of entry.labels) label.textContent = this.nameOf(speaker);
      this.onrename();
    };
    this.root.append(field);
  }
}
