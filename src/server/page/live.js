// Words while they are spoken into the microphone, over the Realtime protocol.

import { openSocket } from "./api.js";

const TENTATIVE = "voxport.transcription.tentative";
const DELTA = "conversation.item.input_audio_transcription.delta";

function toBase64(buffer) {
  return btoa(String.fromCharCode(...new Uint8Array(buffer)));
}

// Shows the words of `source`, a node of an audio context, in `root`. Returns the function that ends this. The
// recording is transcribed again when it stops, so a failure here only leaves `root` empty.
export async function showLiveWords(source, root, transcription) {
  const { context } = source;
  const [committed, tentative] = root.children;
  committed.textContent = tentative.textContent = "";
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });

  const socket = openSocket("realtime?intent=transcription");
  const input = { format: { type: "audio/pcm", rate: context.sampleRate }, transcription, turn_detection: null };
  const unsent = [{ type: "session.update", session: { type: "transcription", audio: { input }, include: [TENTATIVE] } }];
  const flush = () => {
    if (socket.readyState === WebSocket.CONNECTING) return;
    for (const event of unsent.splice(0)) if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(event));
  };
  socket.onopen = flush;
  capture.port.onmessage = ({ data }) => {
    unsent.push({ type: "input_audio_buffer.append", audio: toBase64(data) });
    flush();
  };
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.type === DELTA) committed.append(event.delta);
    if (event.type === TENTATIVE) tentative.textContent = event.text;
    root.scrollTop = root.scrollHeight;
  };
  socket.onclose = () => (root.hidden = true);
  root.hidden = false;
  source.connect(capture).connect(context.destination);
  return () => {
    root.hidden = true;
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
}
