"""Books: EPUB and Markdown into M4B with chapters, loudness, bit rates and captions. ffmpeg reads what is written."""

import json
import re
import shutil
import signal
import subprocess
import zipfile

import pytest

import paths
from piper_voices import needs_espeak, runs_in, write_voice
from recordings import cues_of, ffmpeg

VOICE = paths.FIXTURES / "piper" / "checkpoint"
STORY = (paths.ROOT / "tests" / "python" / "lighthouse.txt").read_text()
TITLE = "-i Fog; = #1 \\ [CHAPTER]"
CONTAINER = """<?xml version="1.0"?><container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"""
PACKAGE = f"""<opf:package xmlns:opf="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">
<opf:metadata><dc:title>{TITLE}</dc:title><dc:creator>Zo&#235; &amp; Ann</dc:creator><dc:language>en</dc:language>
<opf:meta name="cover" content="picture"/></opf:metadata><opf:manifest>
<opf:item id="two" href="text/a%20b.xhtml" media-type="application/xhtml+xml"/>
<opf:item id="one" href="text/z.xhtml" media-type="application/xhtml+xml"/>
<opf:item id="notes" href="notes.xhtml" media-type="application/xhtml+xml"/>
<opf:item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>
<opf:item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>
<opf:item id="picture" href="cover" media-type="image/png"/></opf:manifest><opf:spine>
<opf:itemref idref="nav"/><opf:itemref idref="one"/><opf:itemref idref="notes" linear="no"/><opf:itemref idref="two"/>
</opf:spine></opf:package>"""
CONTENTS = {"text/z.xhtml": "Dusk", "text/a%20b.xhtml": "Night", "text/a%20b.xhtml#end": "Dawn &amp; day"}
NAV = '<nav epub:type="toc"><ol>{}</ol></nav>'.format(
    "".join(f'<li><a href="{link}">{title}</a></li>' for link, title in CONTENTS.items())
)
NCX = "<ncx><navMap>{}</navMap></ncx>".format(
    "".join(
        f'<navPoint><navLabel><text>{title}</text></navLabel><content src="{link}"/></navPoint>'
        for link, title in CONTENTS.items()
    )
)
SAID = ["first", "the lamp was lit.", "one, two", "second", "it burned all night.", "then it was put out."]


def page(body):
    return f"<html><head><title>Not said</title><style>p {{}}</style></head><body>{body}</body></html>"


def write_epub(path, **changes):
    """A change of None leaves that file out."""
    files = {
        "container": ("META-INF/container.xml", CONTAINER),
        "encryption": ("META-INF/encryption.xml", None),
        "package": ("OPS/book.opf", PACKAGE),
        "nav": ("OPS/nav.xhtml", page(NAV)),
        "ncx": ("OPS/toc.ncx", NCX),
        "cover": ("OPS/cover", None),
        "notes": ("OPS/notes.xhtml", page("<p>Not said.</p>")),
        "one": (
            "OPS/text/z.xhtml",
            page(
                '<h1>First</h1><p><b>T</b>he <i>lamp</i>\n was&nbsp;lit.<a epub:type="noteref">7</a>'
                '<span role="doc-pagebreak">12</span></p><table><tr><td>one </td><td>two</td></tr></table>'
            ),
        ),
        "two": (
            "OPS/text/a b.xhtml",
            page('<h1>Second</h1><div>It burned all night.<p><a id="end"/>Then it was put out.</p></div>').encode(
                "utf-16"
            ),
        ),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
        for key, (name, content) in files.items():
            if (chosen := changes.get(key, content)) is not None:
                book.writestr(name, chosen)
    return path


def encrypting(name):
    return f'<encryption><enc:CipherData><enc:CipherReference URI="{name}"/></enc:CipherData></encryption>'


def probe(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_chapters", "-show_format", "-show_streams", path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def titles_in(path):
    return [chapter["tags"]["title"] for chapter in probe(path)["chapters"]]


def loudness_and_peak(path):
    command = ["ffmpeg", "-nostats", "-i", path, "-af", "ebur128=peak=true:framelog=verbose", "-f", "null", "-"]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return tuple(float(re.findall(rf"{name}: +(\S+)", log)[-1]) for name in (" I", "Peak"))


@pytest.mark.parametrize(
    ("changes", "titles"),
    [
        ({}, ["Dusk", "Night", "Dawn & day"]),
        ({"nav": None, "encryption": encrypting("OPS/font.otf")}, ["Dusk", "Night", "Dawn & day"]),
        ({"nav": None, "ncx": None}, ["First", "Second"]),
    ],
)
def test_an_epub_is_read_in_order_and_gives_its_chapters(voxport, tmp_path, changes, titles):
    book = write_epub(tmp_path / "book.EPUB", **changes)
    letters = write_voice(tmp_path / "letters.onnx", phoneme_type="text")
    pcm = voxport("speak", "--file", book, "-m", letters, "-o", "-", encoding=None).stdout
    assert [run.phonemes for run in runs_in(pcm)] == SAID
    voxport("speak", "--file", book, "-m", VOICE, "-o", tmp_path / "book.m4b")
    assert titles_in(tmp_path / "book.m4b") == titles


@pytest.mark.parametrize(("kind", "codec"), [("png", "png"), ("mjpeg", "mjpeg"), ("gif", "mjpeg"), (None, None)])
def test_an_m4b_has_the_title_the_cover_and_marks_where_the_chapters_start(voxport, tmp_path, kind, codec):
    picture = ("-f", "lavfi", "-i", "testsrc=s=61x81", "-frames:v", "1", "-c:v", kind, "-f", "image2pipe", "-")
    book = write_epub(tmp_path / "book.epub", cover=ffmpeg(*picture) if kind else b"\x89PNG but broken")
    out = tmp_path / "-o a:b.m4b"
    notes = voxport("speak", "--file", book, "-m", VOICE, "-o", out, "--subtitles", tmp_path / "book.srt").stderr
    found = probe(out)
    assert (found["format"]["tags"]["title"], found["format"]["tags"]["artist"]) == (TITLE, "Zoë & Ann")
    covers = [stream["codec_name"] for stream in found["streams"] if stream["disposition"]["attached_pic"]]
    assert covers == ([codec] if kind else [])
    assert ("The cover is left out" in notes) == (kind is None)
    cues = cues_of((tmp_path / "book.srt").read_text())
    assert len(cues) == len(SAID)
    for chapter, cue in zip(found["chapters"], [cues[0], cues[3], cues[5]], strict=True):
        assert 0 <= cue[0] - float(chapter["start_time"]) < 0.5
    assert float(found["chapters"][-1]["end_time"]) == pytest.approx(float(found["format"]["duration"]), abs=0.1)
    assert sorted(path.name for path in tmp_path.iterdir()) == [out.name, "book.epub", "book.srt"]


@pytest.mark.parametrize(
    ("text", "title", "titles"),
    [
        ("# Fog\n\nBy me.\n\n## One\n\nA.\n\n### Deep\n\nB.\n\n## Two *too*\n\nC.", "Fog", ["Fog", "One", "Two too"]),
        ("---\ntitle: 'Rain'\n---\nOne\n===\n\nA.\n\n> # Quoted\n\n# Two\n\n## Deep\n\nB.", "Rain", ["One", "Two"]),
        ("No headings.", "notes", ["notes"]),
    ],
)
def test_markdown_gives_chapters(voxport, tmp_path, text, title, titles):
    (tmp_path / "notes.md").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    voxport("speak", "--file", tmp_path / "notes.md", "-m", VOICE, "-o", tmp_path / "out.m4b")
    assert (probe(tmp_path / "out.m4b")["format"]["tags"]["title"], titles_in(tmp_path / "out.m4b")) == (title, titles)


def test_a_folder_makes_one_book_or_a_file_for_each_with_captions(voxport, tmp_path):
    (tmp_path / "in").mkdir()
    for name, text in {"10 Last.txt": "It cost $5.", "2 Next.md": "# Rain\n\nMore.", "1.txt": "Start."}.items():
        (tmp_path / "in" / name).write_text(text)
    command = "speak", "--file", tmp_path / "in", "-m", VOICE, "-o"
    voxport(*command, tmp_path / "Tales.m4b")
    assert titles_in(tmp_path / "Tales.m4b") == ["1", "Rain", "10 Last"]

    each = *command, tmp_path / "out", "-f", "m4b", "--subtitles", "vtt"
    voxport(*each)
    assert "It cost $5." in (tmp_path / "out" / "10 Last.vtt").read_text()
    assert "3 of 3 files" in voxport(*each).stderr
    (tmp_path / "out" / "1.vtt").unlink()
    (tmp_path / "out" / "2 Next.vtt").write_text("mine")
    assert "2 of 3 files" in voxport(*each).stderr
    assert (tmp_path / "out" / "1.vtt").exists() and (tmp_path / "out" / "2 Next.vtt").read_text() == "mine"
    assert "were there" not in voxport(*command, tmp_path / "out", "-f", "m4b", "--loudness", -20).stderr

    (tmp_path / "mine.srt").write_text("mine")
    voxport("speak", "Hi.", "-m", VOICE, "-o", tmp_path / "mine.wav", "--subtitles", "srt", status=1)
    assert (tmp_path / "mine.srt").read_text() == "mine"


@needs_espeak
@pytest.mark.parametrize(("name", "lufs"), [("m4b", -12), ("m4b", -19), ("wav", -23), ("opus", -14), ("mp3", -16)])
def test_the_loudness_is_what_was_asked_and_nothing_clips(voxport, tmp_path, name, lufs):
    voxport("speak", STORY[:400], "-o", tmp_path / f"out.{name}", "--loudness", lufs)
    loudness, peak = loudness_and_peak(tmp_path / f"out.{name}")
    assert loudness == pytest.approx(lufs, abs=0.5)
    assert peak < -0.5


# The whole story is longer than the two minutes that are tried first.
@needs_espeak
@pytest.mark.parametrize(("name", "characters"), [("m4b", 400), ("m4b", len(STORY)), ("mp3", 400)])
def test_a_low_bit_rate_clips_nothing_at_the_highest_loudness(voxport, tmp_path, name, characters):
    out = tmp_path / f"out.{name}"
    notes = voxport("speak", STORY[:characters], "-o", out, "--loudness", -12, "--bitrate", 32).stderr
    loudness, peak = loudness_and_peak(out)
    assert peak < -0.5
    (promised,) = re.findall(r"has about (\S+) LUFS", notes) or [-12]
    assert loudness == pytest.approx(float(promised), abs=1.5) and loudness > -15


@needs_espeak
@pytest.mark.parametrize("name", ["mp3", "opus", "m4b"])
def test_the_bit_rate_is_what_was_asked(voxport, tmp_path, name):
    voxport("speak", STORY[:400], "-o", tmp_path / f"out.{name}", "--bitrate", "32k")
    assert int(probe(tmp_path / f"out.{name}")["format"]["bit_rate"]) == pytest.approx(32000, rel=0.15)


@needs_espeak
def test_a_killed_book_resumes_with_its_chapters_and_captions(voxport, tmp_path):
    config = json.loads((VOICE / "config.json").read_text())
    voice = shutil.copytree(VOICE, tmp_path / "voice")
    (voice / "config.json").write_text(json.dumps(config | {"phoneme_type": "espeak"}))
    espeak = tmp_path / "espeak"
    espeak.write_text(f'#!/bin/sh\nmkdir {tmp_path}/ran 2>/dev/null || kill -KILL $PPID\nexec espeak-ng "$@"\n')
    espeak.chmod(0o755)
    (tmp_path / "in.md").write_text("".join(f"# Part {number}\n\n{'It is late. ' * 15}\n\n" for number in range(3)))

    def speak(name, **how):
        files = "-o", tmp_path / name / "book.m4b", "--subtitles", tmp_path / name / "book.srt"
        return voxport("speak", "--file", tmp_path / "in.md", "-m", voice, "--loudness", -20, *files, **how)

    speak("killed", env={"VOXPORT_ESPEAK": espeak}, status=-signal.SIGKILL)
    assert not list((tmp_path / "killed").glob("book*"))
    assert "Resuming after 32 of 48" in speak("killed").stderr
    speak("whole")
    resumed, whole = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("killed", "whole")
    )
    assert resumed == whole
    assert titles_in(tmp_path / "killed" / "book.m4b") == ["Part 0", "Part 1", "Part 2"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encryption": encrypting("OPS/text/z.xhtml")}, "encrypted (DRM)"),
        ({"one": page('<img src="page.png"/>'), "two": page("<p> </p>")}, "has no text"),
        ({"one": lambda: page(" " * 201_000_000)}, "more than the limit"),
        (
            {
                "package": PACKAGE.replace('"two"/>', '"one"/>' + '<opf:itemref idref="one"/>' * 300),
                "one": lambda: page("<!--" + " " * 10**6 + "-->"),
            },
            "limit of 200 MB",
        ),
        ({"one": page("<p>Open")}, "z.xhtml: it is not well-formed"),
        ({"two": None}, "lacks its file OPS/text/a b.xhtml"),
        ({"container": None}, "no EPUB"),
    ],
)
def test_a_bad_epub_is_a_clear_error(voxport, tmp_path, changes, message):
    write_epub(tmp_path / "bad.epub", **{key: value() if callable(value) else value for key, value in changes.items()})
    assert message in voxport("speak", "--file", "bad.epub", "-m", VOICE, "-o", "a.m4b", status=1, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.epub"]


def test_markup_that_nests_without_end_is_read(voxport, tmp_path):
    book = write_epub(tmp_path / "deep.epub", one=page("<div><i>" * 200_000 + "Deep." + "</i></div>" * 200_000))
    voxport("speak", "--file", book, "-m", VOICE, "-o", tmp_path / "a.wav", "--subtitles", "srt")
    assert "Deep." in (tmp_path / "a.srt").read_text()


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-o", "a.wav", "--loudness", "19"], 2, "from -40 to -12"),
        (["-o", "a.wav", "--bitrate", "64"], 2, "wav has no bit rate"),
        (["-o", "a.mp3", "--bitrate", "320"], 2, "from 8 to 160"),
        (["-o", "a.mp3", "--bitrate", "high"], 2, "in kbit/s"),
        (["-o", "a.wav", "--subtitles", "a.doc"], 2, "srt, vtt"),
        (["-o", "-", "--subtitles", "srt"], 2, "must name one"),
        (["-o", "out/", "--subtitles", "a.srt"], 2, "only their format"),
        (["-o", "a.wav", "--subtitles", "in.tsv"], 2, "also an input"),
        (["-o", "a.m4b"], 1, "needs the ffmpeg program"),
    ],
)
def test_bad_options_show_before_anything_is_written(voxport, tmp_path, options, status, message):
    (tmp_path / "in.tsv").write_text("Hi.")
    how = dict(status=status, cwd=tmp_path, env={"VOXPORT_FFMPEG": "none"})
    assert message in voxport("speak", "--file", "in.tsv", "-m", VOICE, *options, **how).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.tsv"]
