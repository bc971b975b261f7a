"""Hotword files, lists and manifests as people write them. Every front reads them through the library."""

import csv
import io
import json
import random
import shutil

import pytest

import paths
import voxport as vx

NAMES = ["Marivaux", "New York", "Zoë"]
ROWS = [
    dict(audio_filepath="a.flac", text='"Well," he said; no', offset=0.5, duration=1.25, lang="zh-TW"),
    dict(audio_filepath="sub/b, é.flac", text="two\nlines"),
]
COLUMNS = list(ROWS[0])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub").mkdir()
    for row in ROWS:
        shutil.copy(paths.SAMPLE, tmp_path / row["audio_filepath"])
    return tmp_path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXPORT_CACHE", str(tmp_path_factory.mktemp("cache")))
        with vx.SpeechToText(paths.TINY_MODEL, threads=1) as loaded:
            yield loaded


def saved(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return path


def table(rows=ROWS, header=COLUMNS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *([row.get(key) for key in COLUMNS] for row in rows)])
    return text.getvalue()


def as_strings(mark="."):
    return [
        {key: value if isinstance(value, str) else str(value).replace(".", mark) for key, value in row.items()}
        for row in ROWS
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Marivaux, New York,Zoë,\r\n",
        "sep=;\nMarivaux;New York\tZoë",
        "Marivaux\uff0cNew York\u3001Zoë",
        "# people\n\"Marivaux\"  # an author, French\n\n#Paris\n“New York”, 'Zoë'",
        "```\n- Marivaux\n- New York\u00a0\n- Zoë\n```",
        "\x1b[1;32mMarivaux\x1b[0m, New\u00a0York\u200b, Zoë",
        json.dumps(NAMES, indent=2),
    ],
)
def test_hotwords_however_they_are_listed(tmp_path, content):
    assert vx.read_hotwords(saved(tmp_path / "names", content, "utf-16")) == NAMES
    assert vx.read_hotwords(content) == NAMES


def test_a_hotword_keeps_its_own_marks():
    terms = ["Smith, John", "C#", "Room #5", "20,000 Leagues", "O'Neil", "A320", "747", 'The "Boss"']
    assert vx.read_hotwords('"Smith, John",C#,Room #5,20,000 Leagues,O\'Neil,A320,747,"The ""Boss"""') == terms
    with pytest.raises(vx.Error, match="No such file"):
        vx.read_hotwords("absent.txt")


def test_the_command_names_the_one_hotword_of_a_line_that_cannot_be_spelled(voxport, tmp_path):
    names = saved(tmp_path / "names.txt", "sky, жук, blue  # three")
    model = paths.fixture("wav2vec2-group") / "checkpoint"
    assert "hotword 'жук'" in voxport("transcribe", paths.SAMPLE, "-m", model, "--hotwords", names, status=2).stderr


MANIFESTS = {
    "array.json": json.dumps(ROWS),
    "indented.json": "// two clips\n" + json.dumps(ROWS, indent=2),
    "strings.jsonl": "# two clips\n" + "".join(json.dumps(row) + ",\n" for row in as_strings()),
    "jq.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "excel.csv": "\ufeff" + table(),
    "quoted.csv": table(quoting=csv.QUOTE_ALL) + ",,,,\r\n",
    "german.csv": "sep=;\r\nInterviews;;;;\r\n;;;;\r\n" + table(as_strings(","), delimiter=";"),
    "tabs.tsv": table(delimiter="\t") + "# the end\n",
    "headings.txt": table(header=["File name", " Transcription", "Start (s)", "Duration (s)", "Language"]),
}


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_however_it_was_saved(model, folder, name):
    manifest = saved(folder / name, MANIFESTS[name])
    assert vx.list_recordings(manifest) == [
        vx.Recording(str(folder / "a.flac"), offset=0.5, duration=1.25, language="zh-Hant"),
        vx.Recording(str(folder / "sub/b, é.flac")),
    ]
    assert [item.reference for item in model.evaluate(manifest).items] == [row["text"] for row in ROWS]


def test_the_commands_take_a_table(voxport, words, folder):
    manifest = saved(folder / "set.csv", table([dict(audio_filepath="a.flac", text=words)]), "utf-16")
    assert voxport("transcribe", manifest, "-m", paths.TINY_MODEL).stdout == words
    report = json.loads(voxport("eval", manifest, "-m", paths.TINY_MODEL, "--json").stdout)
    assert (report["wer"], report["failures"]) == (0, 0)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_whatever_pythons_csv_writes_is_read_back(tmp_path, delimiter):
    choose = random.Random(17)
    letters = "ab é\",; #'" + ("\n" if delimiter == "\t" else "\n\t")
    names = ["x" + "".join(choose.choices(letters, k=choose.randrange(8))) + ".wav" for _ in range(500)]
    rows = [dict(audio_filepath=name, text="".join(choose.choices(letters, k=5)), offset=1) for name in names]
    found = vx.list_recordings(saved(tmp_path / "set.csv", table(rows, delimiter=delimiter)))
    assert found == [vx.Recording(str(tmp_path / name), offset=1) for name in names]


def test_common_voices_table_has_no_quoting_and_its_clips_apart(model, tmp_path):
    (tmp_path / "clips").mkdir()
    shutil.copy(paths.SAMPLE, tmp_path / "clips/a.flac")
    sentences = ['"No," she said.', '"It never closes', 'It never opened"']
    lines = ["client_id\tpath\tsentence\tlocale", *(f"7\ta.flac\t{sentence}\ten" for sentence in sentences)]
    items = model.evaluate(saved(tmp_path / "test.tsv", "\n".join(lines))).items
    assert [(item.reference, item.error) for item in items] == [(sentence, None) for sentence in sentences]


@pytest.mark.parametrize("number", ["1200.5", " 1200,5 ", "1,200.50", "1.200,5", "1\u00a0200,5", "1.2005E+03"])
def test_seconds_as_spreadsheets_show_them(folder, number):
    assert vx.list_recordings(saved(folder / "a.csv", f'path,offset\na.flac,"{number}"'))[0].offset == 1200.5


def test_an_end_gives_the_duration(folder):
    (found,) = vx.list_recordings(saved(folder / "parts.csv", "file,start,end\na.flac,1,2.5"))
    assert (found.offset, found.duration) == (1, 1.5)


def test_a_list_may_have_comments_and_a_heading(folder):
    for name in ["#1.flac", "take # two.flac", "[x] y.flac"]:
        shutil.copy(paths.SAMPLE, folder / name)
    lines = ["# Monday, first", "Path", "[x] y.flac", "#a.flac", "a.flac  # noisy", "#1.flac", "take # two.flac"]
    lines += ['"sub\\b, é.flac",,', "gone #2.flac # lost"]
    names = ["[x] y.flac", "a.flac", "#1.flac", "take # two.flac", "sub/b, é.flac", "gone #2.flac"]
    found = vx.list_recordings(saved(folder / "list.txt", "\r\n".join(lines)))
    assert [recording.audio for recording in found] == [str(folder / name) for name in names]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.flac,hello", "line 1: .*needs a header"),
        ("path,text\na.flac,one, two", "line 2: it has 3 cells"),
        ('path,text\na.flac,"one\ntwo"\n,three', 'line 4: "audio_filepath" is missing'),
        ('path,offset\na.flac,"1,250"', "line 2: .*decimals or thousands"),
        ("path,duration\na.flac,inf", "line 2: expected a number of seconds"),
        ("path,start,end\na.flac,2,1", "not after the start"),
        ("path,text,Text\na.flac,a,b", "two columns"),
        ('[{"audio_filepath": "a.flac"}, "b.flac"]', "item 2: expected one JSON object"),
        ('[{"audio_filepath": "a.flac"},\n{"audio_filepath": a}]', "its line 2"),
        ('{\n"audio_filepath": "a.flac"', "no closing brace"),
        ("path,text\ncafé.flac,a", "line 2 is not Unicode text"),
    ],
)
def test_what_is_ambiguous_or_broken_is_explained(folder, content, cause):
    with pytest.raises(vx.Error, match=cause):
        vx.list_recordings(saved(folder / "set.csv", content, "cp1252"))
