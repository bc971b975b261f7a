// A file or a recording in, and a transcript whose words play. The server's text only ever becomes text nodes.

import { attach, call, eventsOf, explain } from "./api.js";
import { showLiveWords } from "./live.js";
import { Player, clock } from "./player.js";
import { Speakers } from "./speakers.js";

const $ = (id) => document.getElementById(id);

const LANGUAGES =
  "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id is " +
  "it ja jv ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk " +
  "sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh zh-Hans zh-Hant";
const languageNames = new Intl.DisplayNames("en", { type: "language" });

const capitalized = (text) => text.replace(/^./, (letter) => letter.toUpperCase());

function labelOf({ track, language }) {
  return [track && `Track ${track}`, language && languageNames.of(language)].filter(Boolean).join(" · ");
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// The words are one stop for the Tab key, and the arrow keys move among them.
class TranscriptView {
  #words = []; // In time order: { node, start, end, segment }.
  #focused = null;
  #current = null;
  #label = null;
  segments = [];

  constructor(root, player, speakers) {
    this.root = root;
    this.speakers = speakers;
    this.player = player;
    player.onmove = (seconds) => this.#highlight(seconds);
    root.onclick = (event) => getSelection().isCollapsed && this.#playFrom(this.#words[event.target.dataset.index]);
    root.onkeydown = (event) => this.#press(event);
  }

  clear() {
    this.#words = [];
    this.segments = [];
    this.speakers.clear();
    this.#focused = this.#current = this.#label = null;
    this.root.classList.remove("mixed");
    this.root.replaceChildren();
  }

  // `words` are those of all the segments, in order. A segment that has none is one word.
  add(segments, words = []) {
    const follows = this.root.scrollHeight - this.root.scrollTop - this.root.clientHeight < 40;
    for (const segment of segments) {
      const line = element("p", { dir: "auto", lang: segment.language ?? "" });
      let rest = segment.text.trimStart();
      while (words.length > 0 && rest.trimStart().startsWith(words[0].word)) {
        const word = words.shift();
        const at = rest.indexOf(word.word);
        line.append(rest.slice(0, at), this.#addWord(word.word, word, segment));
        rest = rest.slice(at + word.word.length);
      }
      line.append(line.hasChildNodes() ? rest : this.#addWord(rest, segment, segment));
      const time = element("time", {}, clock(segment.start));
      const row = element("div", { className: "segment" }, ...this.#labelIfNew(segment), time, line);
      if (segment.speaker) this.#showSpeaker(segment.speaker, row, time);
      this.segments.push(segment);
      this.root.append(row);
      this.player.light(segment);
    }
    if (follows && this.player.audio.paused) this.root.scrollTop = this.root.scrollHeight;
  }

  // A name stands over the first segment of each turn.
  #showSpeaker(speaker, row, time) {
    const name = speaker === this.segments.at(-1)?.speaker ? null : element("span", { className: "speaker" });
    this.speakers.mark(speaker, row, name);
    if (name) time.before(name);
  }

  // Labels show only once there are two.
  #labelIfNew(segment) {
    const label = labelOf(segment);
    if (label === this.#label) return [];
    this.root.classList.toggle("mixed", this.#label !== null);
    this.#label = label;
    return [element("span", { className: "label" }, label)];
  }

  #addWord(text, { start, end }, segment) {
    const node = element("span", { className: "word", role: "button", tabIndex: this.#focused ? -1 : 0 }, text);
    const word = { node, start, end, segment };
    node.dataset.index = this.#words.push(word) - 1;
    this.#focused ??= word;
    return node;
  }

  #focus(word) {
    this.#focused.node.tabIndex = -1;
    this.#focused = word;
    word.node.tabIndex = 0;
    word.node.focus();
  }

  #playFrom(word) {
    if (!word) return;
    this.#focus(word);
    this.player.play(word.start);
  }

  #press(event) {
    const words = this.#words;
    const index = Number(event.target.dataset.index);
    if (!words[index]) return;
    const isElsewhere = (word) => word.segment !== words[index].segment;
    const moves = {
      ArrowRight: () => words[index + 1],
      ArrowLeft: () => words[index - 1],
      ArrowDown: () => words.slice(index).find(isElsewhere),
      ArrowUp: () => words.slice(0, index).findLast(isElsewhere),
      Home: () => words[0],
      End: () => words.at(-1),
    };
    if (event.key in moves) this.#focus(moves[event.key]() ?? words[index]);
    else if (event.key === " " && !this.player.audio.paused) this.player.audio.pause();
    else if (event.key === " " || event.key === "Enter") this.#playFrom(words[index]);
    else return;
    event.preventDefault();
  }

  #highlight(seconds) {
    // A seek may land just short of where it was sent.
    const word = seconds > 0 || !this.player.audio.paused ? this.#words.findLast((w) => w.start <= seconds + 0.01) : null;
    if (!word || word === this.#current) return;
    this.#current?.node.classList.remove("current");
    word.node.classList.add("current");
    this.player.say(word.segment.text.trim(), (word.segment.start + word.segment.end) / 2);
    const top = word.node.offsetTop - this.root.scrollTop;
    if (top < 0 || top > this.root.clientHeight - 30) this.root.scrollTop += top - 40;
    this.#current = word;
  }
}

let models, player, view, lastFile, running;

const chosenModel = () => models[$("model").selectedIndex];

function formFor(file) {
  const form = new FormData();
  form.set("model", chosenModel().id);
  form.set("language", $("language").value);
  form.set("diarize", $("diarize").checked);
  form.set("response_format", "verbose_json");
  form.set("stream", "true");
  form.set("include[]", "subtitles");
  form.set("timestamp_granularities[]", "word");
  form.set("file", file);
  return form;
}

function offerDownloads(file, done) {
  const stem = file.name.replace(/(.)\.[^.]*$/, "$1");
  const { speakers, segments } = view;
  const text = segments[0]?.speaker ? speakers.text(segments) : done.text;
  const contents = { txt: `${text}\n`, srt: speakers.srt(done.srt), vtt: speakers.vtt(done.vtt) };
  speakers.onrename = () => offerDownloads(file, done);
  for (const link of $("downloads").querySelectorAll("a")) {
    attach(link, "href", new Blob([contents[link.dataset.format]], { type: "application/octet-stream" }));
    link.download = `${stem}.${link.dataset.format}`;
  }
  $("copy").hidden = !navigator.clipboard;
  $("copy").onclick = async () => {
    await navigator.clipboard.writeText(text);
    $("copy").textContent = "Copied";
    setTimeout(() => ($("copy").textContent = "Copy"), 1500);
  };
  $("downloads").hidden = false;
}

function summary(done, started) {
  const language = done.languages.map(({ code }) => languageNames.of(code)).join(", ");
  const took = `${clock(done.duration)} transcribed in ${((performance.now() - started) / 1000).toFixed(1)} s`;
  return done.text ? [language, took].filter(Boolean).join(" · ") : "No words were found";
}

// One about a part of the recording has a button that plays it.
function showWarnings({ warnings, duration }) {
  for (const { start, end, message } of warnings) {
    const item = element("li", {}, capitalized(message));
    if (start > 0 || end < duration) {
      const play = { className: "small", ariaLabel: `Play from ${clock(start)}`, onclick: () => player.play(start) };
      item.prepend(element("button", play, clock(start)));
    }
    $("warnings").append(item);
  }
}

function setBusy(busy) {
  $("result").querySelector(".player").setAttribute("aria-busy", busy);
  $("cancel").hidden = !busy;
}

async function transcribe(file) {
  running?.abort();
  const { signal } = (running = new AbortController());
  const status = $("transcribe-status");
  lastFile = file;
  $("transcribe-tab").click();
  $("source").classList.add("compact");
  $("result").hidden = false;
  $("downloads").hidden = true;
  $("file-name").textContent = file.name;
  $("transcribe-error").textContent = "";
  status.textContent = "Transcribing…";
  $("warnings").replaceChildren();
  view.clear();
  player.load(file, { dim: true });
  setBusy(true);

  const started = performance.now();
  const route = chosenModel().translates && $("translate").checked ? "translations" : "transcriptions";
  try {
    for await (const event of eventsOf(await call(`audio/${route}`, { method: "POST", body: formFor(file), signal }))) {
      if (event.type === "transcript.text.delta") {
        view.add(event.segments, event.words);
        const last = event.segments.at(-1);
        player.extendTo(last.end);
        if (player.audio.paused) player.say(last.text.trim(), last.end);
      } else {
        player.extendTo(event.duration);
        status.textContent = summary(event, started);
        showWarnings(event);
        if (event.text) offerDownloads(file, event);
      }
    }
  } catch (error) {
    if (signal !== running.signal) return;
    status.textContent = signal.aborted ? "Cancelled" : "Stopped by an error";
    if (!signal.aborted) $("transcribe-error").textContent = explain(error);
    $("result").hidden = !signal.aborted && !$("transcript").hasChildNodes();
  }
  setBusy(false);
}

// Shows the time and the loudness on the button, and the words below it. Returns the function that ends this.
function showRecording(microphone) {
  const context = new AudioContext();
  const analyser = context.createAnalyser();
  const source = context.createMediaStreamSource(microphone);
  source.connect(analyser);
  const settings = { model: chosenModel().id, language: $("language").value };
  const words = showLiveWords(source, $("live"), settings).catch(() => () => {});
  const samples = new Float32Array(analyser.fftSize);
  const started = performance.now();
  const show = () => {
    analyser.getFloatTimeDomainData(samples);
    $("record").style.setProperty("--level", Math.min(1, 3 * Math.max(...samples)));
    $("record-label").textContent = `Stop ${clock((performance.now() - started) / 1000)}`;
  };
  const timer = setInterval(show, 80);
  $("record").classList.add("recording");
  return () => {
    clearInterval(timer);
    words.then((hide) => hide());
    context.close();
    $("record").classList.remove("recording");
    $("record-label").textContent = "Record";
  };
}

async function record() {
  const error = $("transcribe-error");
  if (!navigator.mediaDevices) {
    error.textContent = "Browsers allow recording only on localhost or over HTTPS. You can still choose a file.";
    return;
  }
  $("record").onclick = null;
  let microphone;
  try {
    microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch (refusal) {
    error.textContent = `The microphone could not be opened (${refusal.message})`;
    $("record").onclick = record;
    return;
  }
  error.textContent = "";
  player.audio.pause();
  const recorder = new MediaRecorder(microphone);
  const hide = showRecording(microphone);
  recorder.ondataavailable = ({ data }) => {
    hide();
    for (const track of microphone.getTracks()) track.stop();
    $("record").onclick = record;
    transcribe(new File([data], `recording.${data.type.match(/\/(\w+)/)?.[1] ?? "webm"}`, { type: data.type }));
  };
  $("record").onclick = () => recorder.stop();
  recorder.start();
}

function acceptDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.ondragover = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    transcribe(event.dataTransfer.files[0]);
  };
}

export function setUpTranscribing(available) {
  models = available;
  player = new Player($("result").querySelector(".player"));
  view = new TranscriptView($("transcript"), player, new Speakers($("speakers")));

  $("model").append(...models.map((model) => new Option(model.id)));
  const languages = LANGUAGES.split(" ").map((code) => new Option(languageNames.of(code), code));
  $("language").append(...languages.sort((a, b) => a.text.localeCompare(b.text)));
  $("settings").onchange = () => {
    $("translate-option").hidden = !chosenModel().translates;
    if (lastFile) transcribe(lastFile);
  };
  $("settings").onchange();

  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    if ($("file").files.length > 0) transcribe($("file").files[0]);
    $("file").value = "";
  };
  $("record").onclick = record;
  $("cancel").onclick = () => running.abort();
  acceptDrops();
}
