"""The server's page, in headless Chromium. VOXPORT_SCREENSHOTS names a folder for pictures of it."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

import paths
from browser import chromium
from piper_voices import needs_espeak
from recordings import words_of
from serving import SAMPLE_TEXT, VOICE, eventually, letters_voice, serve, tiny_model

DESKTOP = dict(viewport=dict(width=960, height=640))
PHONE = dict(viewport=dict(width=360, height=700), is_mobile=True, has_touch=True, color_scheme="dark")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its microphone says the sample once."""
    microphone = tmp_path_factory.mktemp("microphone") / "sample.wav"
    samples, rate = soundfile.read(paths.SAMPLE)
    soundfile.write(microphone, np.pad(samples, rate), rate)
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with chromium(*flags, f"--use-file-for-fake-audio-capture={microphone}%noloop") as opened:
        yield opened


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    speakers = "--diarization-model", paths.TINY_SPEAKERS
    with serve(tmp_path_factory.mktemp("page"), "-m", "whisper-tiny", "-m", VOICE, *speakers) as running:
        yield running


@contextlib.contextmanager
def visit(browser, server, device=DESKTOP):
    """The page must throw nothing, break no rule of its policy, and ask nobody but its server."""
    with browser.new_context(**device) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: server.url in request.url or faults.append(request.url))
        page.goto(server.url)
        yield page
        assert faults == []


def photograph(page, name):
    assert page.evaluate("() => document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if folder := os.environ.get("VOXPORT_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True, animations="disabled")


def drop(page, name, content):
    make = """([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer }"""
    transfer = page.evaluate_handle(make, [name, list(content)])
    page.dispatch_event("#source", "drop", {"dataTransfer": transfer})


def transcript_words(page):
    expect(page.locator("#transcribe-status")).to_contain_text("transcribed in")
    return page.locator(".word").all_inner_texts()


def start_of_playing(page, action):
    """Where the transcript's audio starts to play after `action`. It is then paused."""
    audio = page.locator("#result audio")
    audio.evaluate("a => { window.start = new Promise(done => a.addEventListener('play', () => done(a.currentTime))) }")
    action()
    start = page.evaluate("() => window.start")
    eventually(lambda: audio.evaluate("a => a.currentTime") > start)
    audio.evaluate("a => a.pause()")
    return start


def bar_heights(canvas):
    return canvas.evaluate(
        """c => Array.from({length: 30}, (_, i) => {
             const column = c.getContext('2d').getImageData(4 * Math.floor(i * c.width / 120) + 1, 0, 1, c.height);
             return column.data.filter((value, at) => at % 4 == 3 && value > 0).length })"""
    )


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_a_dropped_file_is_transcribed_played_from_a_word_and_saved(browser, server, device):
    fields = dict(response_format="verbose_json", timestamp_granularities="word")
    files = {"file": paths.SAMPLE.read_bytes()}
    expected = server.http.post("/v1/audio/transcriptions", files=files, data=fields).json()["words"]
    with visit(browser, server, PHONE if device == "phone" else DESKTOP) as page:
        expect(page.get_by_text("Drop audio or video here")).to_be_visible()
        photograph(page, f"{device}-start")
        drop(page, "hello there.flac", files["file"])
        assert transcript_words(page) == [word["word"] for word in expected]
        eventually(lambda: len(set(bar_heights(page.locator("#result canvas")))) > 8)
        word = page.locator(".word").nth(5)
        start = start_of_playing(page, word.tap if device == "phone" else word.click)
        assert start == pytest.approx(expected[5]["start"], abs=0.1)
        expect(page.locator(".word.current")).to_have_count(1)
        photograph(page, f"{device}-transcript")
        for name in ["srt", "vtt"]:
            with page.expect_download() as download:
                page.get_by_text(name.upper(), exact=True).click()
            served = server.http.post("/v1/audio/transcriptions", files=files, data={"response_format": name})
            assert download.value.suggested_filename == f"hello there.{name}"
            assert download.value.path().read_text() == served.text


def test_speakers_are_coloured_and_renamed_also_in_the_downloads(browser, server):
    name = "Zoë <b> & $&"
    with visit(browser, server) as page:
        page.get_by_label("Speakers", exact=True).check()
        drop(page, "talk.flac", paths.SAMPLE.read_bytes())
        transcript_words(page)
        field, label = page.get_by_label("Name of Speaker 1"), page.locator(".speaker").first
        colours = [each.evaluate("e => getComputedStyle(e).color") for each in (field, label, page.locator("h1"))]
        assert colours[0] == colours[1] != colours[2]
        field.fill(name)
        expect(label).to_have_text(name)
        photograph(page, "speakers")
        starts = {
            "TXT": f"{name}: Hello",
            "SRT": "\nZoë <\u2060b> & $&: Hello",
            "VTT": "\n<v Zoë &lt;b&gt; &amp; $&amp;>Hello",
        }
        for link, start in starts.items():
            with page.expect_download() as download:
                page.get_by_text(link, exact=True).click()
            assert start in download.value.path().read_text()


def test_the_keyboard_is_enough(browser, server):
    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    with visit(browser, server) as page:
        # The browser is told to intercept only when a first listener comes, and a key can overtake that message.
        page.on("filechooser", lambda _: None)
        expect(page.locator("#choose")).to_be_visible()
        tab_to("#choose")
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Enter")
        chooser.value.set_files(paths.SAMPLE)
        words = transcript_words(page)
        for selector in ["[data-format=srt]", ".play", ".wave input", ".word"]:
            tab_to(selector)
        for key in ["End", "ArrowLeft"]:
            page.keyboard.press(key)
        expect(page.locator(".word:focus")).to_have_text(words[-2])
        assert start_of_playing(page, lambda: page.keyboard.press("Enter")) > 1
        tab_to("#transcribe-tab")
        page.keyboard.press("ArrowRight")
        tab_to("#text")


def test_the_microphone_shows_words_live_and_is_then_transcribed_from_webm(browser, server):
    with visit(browser, server) as page:
        page.get_by_role("button", name="Record").click()
        seconds = int(soundfile.info(paths.SAMPLE).duration) + 2
        eventually(lambda: int("0" + page.locator("#record-label").inner_text().partition(":")[2]) >= seconds)
        committed = page.locator("#live > :first-child")
        eventually(lambda: len(set(words_of(committed.inner_text())) & set(words_of(SAMPLE_TEXT))) >= 5)
        photograph(page, "live")
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#live")).to_be_hidden()
        # A busy machine drops some of what the microphone says.
        assert len(set(words_of(" ".join(transcript_words(page)))) & set(words_of(SAMPLE_TEXT))) >= 6
        expect(page.locator("#file-name")).to_have_text("recording.webm")
        eventually(lambda: page.locator("#result audio").evaluate("a => Number.isFinite(a.duration)"))
        assert start_of_playing(page, page.locator(".word").last.click) > 1


@needs_espeak
@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_typed_text_is_spoken_and_saved(browser, server, device):
    with visit(browser, server, PHONE if device == "phone" else DESKTOP) as page:
        if device == "phone":
            page.evaluate("() => { delete window.MediaSource }")  # As on an iPhone.
        page.get_by_role("tab", name="Speak").click()
        page.get_by_label("Text to speak").fill("Thank you very much. This is a short test.")
        page.get_by_role("button", name="Speak").click()
        eventually(lambda: page.locator("#speech audio").evaluate("a => a.currentTime") > 0.5)
        with page.expect_download() as download:
            page.get_by_label("Download the speech").click()
        eventually(lambda: len(set(bar_heights(page.locator("#speech canvas")))) > 8)
        photograph(page, f"{device}-speech")
        heard = server.openai.audio.transcriptions.create(model="whisper-1", file=download.value.path().read_bytes())
        assert words_of(heard.text) == words_of("Thank you very much. This is a short test.")


def test_speech_that_was_cut_off_after_it_began_is_reported(browser, tmp_path):
    with serve(tmp_path, "-m", tiny_model(tmp_path, "qwen3-custom")) as server, visit(browser, server) as page:
        page.get_by_label("Text to speak").fill("One.\n\nTwo.")
        page.get_by_role("button", name="Speak").click()
        expect(page.locator("#speak-status")).to_contain_text("length limit, in: Two.")


def test_a_key_is_asked_for_errors_are_shown_and_markup_stays_text(browser, tmp_path):
    markup = "x<img/src=x/onerror=window.ran=1>"
    model = shutil.copytree(paths.fixture("wav2vec2-group") / "checkpoint", tmp_path / "markup")
    vocabulary = json.loads((model / "vocab.json").read_text())
    marked = {token + markup * token.isalpha(): index for token, index in vocabulary.items()}
    (model / "vocab.json").write_text(json.dumps(marked))

    with (
        serve(tmp_path, "-m", model, "-m", letters_voice(tmp_path), key="key") as server,
        visit(browser, server) as page,
    ):
        for key, shown in [("wrong", "The API key is wrong"), ("key", "Drop audio or video here")]:
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        drop(page, "notes.txt", b"Not audio.")
        expect(page.locator("#transcribe-error")).to_contain_text("not audio")

        drop(page, markup, paths.SAMPLE.read_bytes())
        assert markup in "".join(transcript_words(page)).lower()
        expect(page.locator("#result .caption")).to_contain_text(re.compile(markup, re.IGNORECASE))
        expect(page.locator("#file-name")).to_have_text(markup)
        assert page.locator("main img").count() == 0 and page.evaluate("() => window.ran") is None

        page.get_by_role("tab", name="Speak").click()
        page.get_by_label("Voice").select_option("Bo")
        page.get_by_label("Text to speak").fill("жж")
        with page.expect_request("**/speech") as request:
            page.keyboard.press("Control+Enter")
        assert request.value.post_data_json["voice"] == "Bo"
        expect(page.locator("#speak-error")).to_contain_text("can say nothing")


def test_warnings_and_changes_of_language_and_track_are_shown(browser, server):
    segments = [
        dict(start=0, end=1, text=" Hello.", language="en", track=1),
        dict(start=1, end=1.5, text=" Again.", language="en", track=1),
        dict(start=2.5, end=3, text=" Hallo.", language="de", track=2),
    ]
    warnings = [dict(start=0, end=3, message="<b>all</b> of it"), dict(start=1.5, end=2.5, message="no words")]
    done = dict(text="Hello.", duration=3, languages=[{"code": "en"}, {"code": "de"}], warnings=warnings)
    done |= dict(srt="", vtt="WEBVTT\n")
    events = [dict(type="transcript.text.delta", segments=segments), dict(type="transcript.text.done", **done)]
    body = ":\n\n" + "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    with visit(browser, server, PHONE) as page:
        page.route("**/transcriptions", lambda route: route.fulfill(body=body), times=1)
        drop(page, "talk.flac", paths.SAMPLE.read_bytes())
        expect(page.locator("#transcribe-status")).to_contain_text("English, German")
        assert page.locator(".label:visible").all_inner_texts() == ["Track 1 · English", "Track 2 · German"]
        assert page.locator("#warnings li").all_text_contents() == ["<b>all</b> of it", "0:01No words"]
        photograph(page, "warnings")
        assert start_of_playing(page, page.get_by_label("Play from 0:01").click) == pytest.approx(1.5, abs=0.1)

        page.get_by_label("Language").select_option("en")
        assert words_of(" ".join(transcript_words(page))) == words_of(SAMPLE_TEXT)
        assert page.locator(".label:visible, #warnings li").count() == 0
