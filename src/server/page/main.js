// Asks which models there are, with the key if the server wants one, and shows a tab for each task.

import { call, explain, setKey } from "./api.js";
import { setUpSpeaking } from "./speak.js";
import { setUpTranscribing } from "./transcribe.js";

const $ = (id) => document.getElementById(id);

function setUpTabs(tabs) {
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    for (const audio of document.querySelectorAll("section[hidden] audio")) audio.pause();
  };
  tabs.forEach((tab, index) => {
    tab.onclick = () => select(tab);
    tab.onkeydown = (event) => {
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      const other = tabs[(index + 1) % tabs.length];
      select(other);
      other.focus();
    };
  });
  select(tabs[0]);
  $("tabs").hidden = tabs.length < 2;
}

async function start() {
  const status = $("page-status");
  let models;
  try {
    models = (await (await call("models")).json()).data;
  } catch (error) {
    const firstAsking = error.status === 401 && $("unlock").hidden;
    status.textContent = firstAsking ? "This server needs its API key. Only this tab keeps it." : explain(error);
    status.classList.toggle("error", !firstAsking);
    $("unlock").hidden = error.status !== 401;
    return $("key").focus();
  }
  $("unlock").hidden = status.hidden = true;

  const tabs = [];
  for (const [task, tab, setUp] of [
    ["transcription", "transcribe-tab", setUpTranscribing],
    ["speech", "speak-tab", setUpSpeaking],
  ]) {
    const own = models.filter((model) => model.task === task);
    if (own.length === 0) continue;
    setUp(own);
    tabs.push($(tab));
  }
  setUpTabs(tabs);
}

$("base-url").textContent = new URL("v1", location.href);
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  setKey($("key").value);
  start();
};
start();
