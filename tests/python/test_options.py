"""Walks each of the library's option tables through each front.

A new flag or number is tested as soon as its row exists. A new text needs a line in `samples`.
"""

import json
import re
import shlex
import shutil
import typing

import numpy as np
import pytest
import soundfile

import paths
import voxport as vx
from recordings import tiny_reference
from serving import letters_voice, serve, tiny_model
from voxport._tables import tables
from voxport.ray import __main__ as ray_program
from voxport.ray._flags import affecting_result

TABLES = tables()
STEADY = paths.FIXTURES / "speecht5-steady"
TEXT = "Hello there."
SHARE = paths.PROGRAM.parents[1] / "share"

# The tables of each command, and the options that mean nothing to it.
COMMANDS = {
    "transcribe": (["transcribe_folder", "run", "source"], {"word_times", "compilation", "vocoder"}),
    "align": (["transcribe_folder", "run", "source"], {"word_times", "translate", "shard", "compilation", "vocoder"}),
    "eval": (["transcribe", "run", "source"], {"word_times", "diarize", "stream_only", "compilation", "vocoder"}),
    "speak": (["speak_folder", "run", "source"], {"workers", "compilation"}),
    "serve": (["run", "source"], {"compilation"}),
    "export": (["export", "source"], set()),
    "verify": (["verify", "run", "source"], {"workers", "compilation"}),
    "inspect": (["source"], {"vocoder"}),
}
ARGUMENTS = {
    "transcribe": ["a.wav"],
    "align": ["a.wav", paths.SAMPLE.with_suffix(".txt")],
    "eval": ["a.jsonl"],
    "speak": ["Hi", "-o", "a.wav"],
    "export": ["a", "--to", "onnx", "-o", "b"],
    "verify": ["a"],
}


def rows(*names):
    return [option for name in names for option in TABLES[name].values()]


def each(*names):
    return pytest.mark.parametrize("option", rows(*names), ids=lambda option: option.name)


def flag_of(option):
    return ("--no-" if option.default == ("true",) else "--") + (option.flag_name or option.name.replace("_", "-"))


def flags(keywords, *names):
    options = {option.name: option for option in rows(*names)}
    words = []
    for name, value in keywords.items():
        values = value if isinstance(value, list) else [value]
        flag = flag_of(options[name])
        words += [flag] if options[name].type == "flag" else [word for item in values for word in (flag, str(item))]
    return words


pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    samples, rate = soundfile.read(paths.SAMPLE)
    soundfile.write(folder / "talk.wav", np.stack([samples[: 2 * rate], samples[rate : 3 * rate]], 1), rate)
    soundfile.write(folder / "voice.wav", samples[: 3 * rate // 2], rate)
    (folder / "text.txt").write_text(TEXT)
    (folder / "lexicon.txt").write_text("there = their\n")
    return folder


@pytest.fixture(scope="module")
def sample(folder):
    """Returns a value that is not the option's default, and the keywords that it needs beside it."""
    samples = {
        "language": "en",
        "prompt": "Hello",
        "hotwords": ["the"],
        "channel": 2,
        "track": 1,
        "raw_rate": 16000,
        "max_seconds": 100.0,
        "clip_seconds": 10.0,
        "shard": "1/2",
        "known_speaker": [f"Ann={tiny_reference(folder)}"],
        "diarization_model": str(paths.TINY_SPEAKERS),
        "voice": "Bo",
        "voice_file": folder / "voice.wav",
        "lexicon": folder / "lexicon.txt",
        "loudness": -20.0,
        "bitrate": 32,
        "subtitles": "srt",
        "instruct": "Calmly.",
        "voice_text": "Hello.",
        "precision": "fp16",
        "group_size": 32,
        "engine": "openvino",
        "device": "AUTO",
        "engine_options": ["NUM_STREAMS=1"],
        "compilation": "later",
    }
    needs = {
        "raw_channels": {"raw_rate": 16000},
        "voice_text": {"voice_file": folder / "voice.wav"},
        "bitrate": {"format": "mp3"},
        "group_size": {"precision": "int4", "engine": "openvino"},
        "device": {"engine": "openvino"},
        "engine_options": {"engine": "openvino"},
    }
    speakers = ["diarize", "num_speakers", "min_speakers", "max_speakers", "known_speaker"]
    needs |= {name: {"diarization_model": paths.TINY_SPEAKERS} for name in speakers}

    def of(option):
        if option.type == "flag":
            value = option.default != ("true",)
        elif option.name in samples:
            value = samples[option.name]
        else:
            assert option.type != "text", f"give a sample of {option.name}"
            value = max(option.least or 0, 2) if option.type == "integer" else max(option.least or 0, 0.75)
            value += option.is_default(value)
        return value, needs.get(option.name, {})

    return of


class Models:
    """Tiny ones, loaded here and in a server."""

    def __init__(self, kind, sources):
        self.sources = sources
        self.loaded = {name: kind(**source, precision="fp32", threads=1) for name, source in sources.items()}

    def honouring(self, run):
        """Returns the name of the first model that `run` does not find refusing, and the result."""
        refusals = []
        for name, model in self.loaded.items():
            try:
                return name, run(model)
            except vx.UsageError as error:
                refusals.append(str(error))
        raise AssertionError(refusals)

    def flags(self, name):
        source = dict(self.sources[name])
        return ["-m", source.pop("model"), *flags(source, "source"), "--precision", "fp32", "--threads", 1]


@pytest.fixture(scope="module")
def recognizers(folder):
    return Models(vx.SpeechToText, {name: {"model": tiny_model(folder, name)} for name in ["whisper", "sensevoice"]})


@pytest.fixture(scope="module")
def synthesizers(folder):
    sources = {"letters": {"model": letters_voice(folder)}}
    sources |= {name: {"model": tiny_model(folder, name)} for name in ["qwen3-base", "qwen3-custom"]}
    sources["speecht5"] = {"model": STEADY / "checkpoint", "vocoder": STEADY / "vocoder"}
    return Models(vx.TextToSpeech, sources)


def with_basics(model, keywords):
    """SpeechT5's named voices would be downloaded, and a Qwen3 with random weights is slow to stop."""
    if "slt" in model.voices:
        return {"voice_file": STEADY / "speaker.npy"} | keywords
    return keywords if "Bo" in model.voices else {"max_frames": 4} | keywords


@pytest.fixture(scope="module")
def server(folder, recognizers, synthesizers):
    sources = [*recognizers.sources.values(), *synthesizers.sources.values()]
    models = [word for source in sources if "vocoder" not in source for word in ("-m", source["model"])]
    speakers = "--diarization-model", paths.TINY_SPEAKERS
    (folder / "one").mkdir()
    (folder / "two").mkdir()
    with (
        serve(folder / "one", *models, *speakers, "--precision", "fp32", "--threads", 1) as first,
        serve(folder / "two", *synthesizers.flags("speecht5"), "--voice", f"own={STEADY / 'speaker.npy'}") as second,
    ):
        yield lambda name: (second, "tts-1") if name == "speecht5" else (first, name)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_a_flag_for_each_option_in_its_help_manual_and_completions(voxport, command):
    names, left_out = COMMANDS[command]
    shown = voxport(command, "--help").stdout
    manual = (SHARE / "man/man1/voxport.1").read_text().replace("\\-", "-").split(f".SS voxport {command}\n")[1]
    completions = (SHARE / "bash-completion/completions/voxport").read_text()
    completed = re.search(f"'voxport {command}'\\) words='(.*)'", completions)[1].split()
    for option in rows(*names):
        flag = flag_of(option)
        wanted = option.name not in left_out
        assert (flag in completed) == wanted, flag
        assert bool(re.search(rf"^\s+(-\w, +)?{flag}\s", shown, re.MULTILINE)) == wanted, flag
        if wanted:
            assert f"{flag}\\fR" in manual.split(".SS ")[0]
        if wanted and option.choices:
            assert f"'voxport {command}:{flag}') words='{' '.join(option.choices)}'" in completions
    assert "`" not in shown


@pytest.mark.parametrize("command", [*COMMANDS, "diarize", "models list", "models pull", "models remove"])
def test_each_help_has_examples_whose_flags_exist(voxport, command):
    shown, examples = voxport(*command.split(), "--help").stdout.split("EXAMPLES:\n")
    assert examples.strip()
    for example in examples.splitlines():
        assert example.startswith(f"  voxport {command}")
        for word in shlex.split(example):
            assert not word.startswith("-") or re.search(rf"\s{word}[\s,]", shown), example


@pytest.mark.parametrize(
    ("typed", "names", "own"),
    [
        (vx.LoadOptions, ["source", "run"], set()),
        (vx.TranscribeOptions, ["transcribe"], set()),
        (vx.SubtitleOptions, ["subtitles"], set()),
        (vx.TranscribeFolderOptions, ["transcribe_folder"], set()),
        (vx.SpeakOptions, ["speak"], {"format", "skip_if_done"}),
        (vx.SpeakFolderOptions, ["speak_folder"], set()),
        (vx.ExportOptions, ["source", "export"], set()),
        (vx.VerifyOptions, ["source", "run", "verify"], set()),
    ],
)
def test_pythons_types_are_those_of_the_tables(typed, names, own):
    hints = typing.get_type_hints(typed)
    assert hints.keys() | own == {option.name for option in rows(*names)}
    for option in rows(*names):
        kind = {"flag": bool, "integer": int, "number": float}.get(option.type)
        if kind and option.name not in own:
            assert kind in (hints[option.name], *typing.get_args(hints[option.name])), option.name


@pytest.mark.parametrize("command", ARGUMENTS)
def test_the_command_line_refuses_each_number_past_its_range_by_its_flag(voxport, command, tmp_path):
    names, left_out = COMMANDS[command]
    bounded = [option for option in rows(*names) if option.least is not None and option.name not in left_out]
    assert bounded
    for option in bounded:
        value = option.least - 1 if option.most is None else option.most + 1
        result = voxport(command, *ARGUMENTS[command], f"{flag_of(option)}={value:.10g}", status=2, cwd=tmp_path)
        assert f"{flag_of(option)} must be" in result.stderr


def check_resume_key(option, sample, models, fill, run_command, tmp_path):
    """Python fills a folder without the option and then with it. The command line must then find it finished, which
    shows that both fronts gave the same value."""
    value, needs = sample(option)
    given = needs | {option.name: value}
    name, _ = models.honouring(lambda model: fill(model, tmp_path / "trial", given))
    model = models.loaded[name]
    assert fill(model, tmp_path / "out", needs).errors == ()
    assert fill(model, tmp_path / "out", needs).skipped == 1
    report = fill(model, tmp_path / "out", given)
    assert report.errors == ()
    # Captions leave the audio as it is, but are yet to be written.
    assert report.skipped == (0 if option.changes_result or option.name in ("overwrite", "subtitles") else 1)
    if option.name not in ("overwrite", "word_times"):
        assert "1 of 1" in run_command(name, given).stderr


@each("transcribe_folder")
def test_each_option_that_changes_a_transcript_changes_its_resume_key(
    option, sample, recognizers, voxport, folder, tmp_path
):
    def fill(model, output, keywords):
        return model.transcribe_to_folder(folder / "talk.wav", output, **{"format": "srt"} | keywords)

    def run_command(name, keywords):
        words = flags({"format": "srt"} | keywords, "transcribe_folder")
        return voxport("transcribe", folder / "talk.wav", *recognizers.flags(name), *words, "-o", tmp_path / "out")

    def sample_or_formats(option):
        return (["srt"], {"format": ["txt", "srt"]}) if option.name == "format" else sample(option)

    check_resume_key(option, sample_or_formats, recognizers, fill, run_command, tmp_path)


@pytest.mark.parametrize("option", [row for row in rows("speak_folder") if row.name != "format"], ids=lambda o: o.name)
def test_each_option_that_changes_speech_changes_its_resume_key(
    option, sample, synthesizers, voxport, folder, tmp_path
):
    def fill(model, output, keywords):
        return model.speak_to_folder(folder / "text.txt", output, **with_basics(model, keywords))

    def run_command(name, keywords):
        words = flags(with_basics(synthesizers.loaded[name], keywords), "speak_folder")
        return voxport(
            "speak", "--file", folder / "text.txt", *synthesizers.flags(name), *words, "-o", tmp_path / "out"
        )

    check_resume_key(option, sample, synthesizers, fill, run_command, tmp_path)


def test_a_format_and_the_content_of_a_voice_file_are_in_the_resume_key(synthesizers, folder, tmp_path):
    model, voice = synthesizers.loaded["speecht5"], shutil.copy(STEADY / "speaker.npy", tmp_path)

    def skipped(**options):
        return model.speak_to_file(TEXT, tmp_path / "a.wav", voice_file=voice, skip_if_done=True, **options).skipped

    assert [skipped(), skipped(), skipped(format="flac"), skipped(format="flac")] == [False, True, False, True]
    np.save(voice, -np.load(voice))
    assert not skipped(format="flac")


@each("run")
def test_each_option_that_changes_how_a_model_computes_changes_its_identity(option, sample):
    value, needs = sample(option)
    before = vx.locate(paths.TINY_MODEL, **needs).identity
    assert (vx.locate(paths.TINY_MODEL, **needs, **{option.name: value}).identity != before) == option.changes_result


@pytest.mark.parametrize(
    "option",
    [row for row in rows("transcribe", "audio", "subtitles") if row.name != "stream_only" and not row.restricted],
    ids=lambda o: o.name,
)
def test_the_server_transcribes_with_each_option_as_python_does(option, sample, recognizers, server, folder, tmp_path):
    value, needs = sample(option)
    given = needs | {option.name: value}
    name, report = recognizers.honouring(
        lambda model: model.transcribe_to_folder(folder / "talk.wav", tmp_path, format="srt", **given)
    )
    assert report.errors == ()
    served, model = server(name)

    def post(fields):
        form = {key: item if isinstance(item, list) else str(item) for key, item in fields.items()}
        form.pop("diarization_model", None)  # The server has its own.
        files = {"file": (folder / "talk.wav").read_bytes()}
        return served.http.post(
            "/v1/audio/transcriptions", files=files, data=form | {"model": model, "response_format": "srt"}
        )

    answer = post(given)
    assert (answer.status_code, answer.text) == (200, (tmp_path / "talk.srt").read_text())
    assert "ignored" not in answer.headers.get("Voxport-Warning", "")
    if option.type != "text":
        error = post(needs | {option.name: "neither"}).json()["error"]
        assert (error["param"], error["message"].split()[0]) == (option.name, option.name)


@pytest.mark.parametrize(
    "option", [row for row in rows("speak") if row.name not in ("format", "skip_if_done")], ids=lambda o: o.name
)
def test_the_server_speaks_with_each_option_as_python_does_unless_it_is_restricted(
    option, sample, synthesizers, server, folder
):
    value, needs = (folder / "captions.srt", {}) if option.name == "subtitles" else sample(option)

    def speak(model):
        keywords = with_basics(model, needs | {option.name: value})
        if "format" in keywords:
            return model.speak_to_bytes(TEXT, **keywords)
        return model.speak(TEXT, on_audio=len, **keywords)

    name, speech = synthesizers.honouring(speak)
    served, model = server(name)
    short = {"max_frames": 4} if name.startswith("qwen3") else {}
    field = "instructions" if option.name == "instruct" else option.name

    def post(fields):
        body = {"model": model, "input": TEXT, "response_format": "pcm"} | short | fields
        return served.http.post("/v1/audio/speech", content=json.dumps(body, default=str))

    answer = post({field: value})
    if option.restricted:
        assert f"ignored: {field}." in answer.headers["Voxport-Warning"]
        assert answer.content == post({}).content
    elif needs:
        # It needs a file, which only the server's owner can give.
        assert (answer.status_code, answer.json()["error"]["param"]) == (400, field)
    else:
        assert "ignored" not in answer.headers.get("Voxport-Warning", "")
        samples = np.frombuffer(answer.content, "<i2") / np.float32(32768)
        if speech.sample_rate == 24000:
            assert np.array_equal(samples, speech.samples)
        assert len(samples) / 24000 == pytest.approx(speech.duration, abs=1e-3)
        assert post({field: {}}).json()["error"]["param"] == field


@pytest.mark.parametrize(
    ("fields", "problem"),
    [({"channel": "each", "raw_channels": "33"}, "the limit is 32"), ({"max_seconds": "1e9"}, "limit of 21600 s")],
)
def test_no_option_lets_a_small_upload_cost_more_than_the_servers_limits(server, fields, problem):
    served, model = server("sensevoice")
    form = {"model": model, "raw_rate": "100"} | fields
    answer = served.http.post("/v1/audio/transcriptions", files={"file": bytes(2 * 100 * 21780)}, data=form)
    assert answer.status_code == 400 and problem in answer.json()["error"]["message"]


@pytest.mark.parametrize("repeats", [1, 25])
def test_the_server_reads_all_of_an_upload_without_a_header(server, repeats):
    served, model = server("sensevoice")
    samples, rate = soundfile.read(paths.SAMPLE, dtype="int16")
    form = {"model": model, "raw_rate": str(rate), "response_format": "verbose_json"}
    answer = served.http.post("/v1/audio/transcriptions", files={"file": samples.tobytes() * repeats}, data=form).json()
    assert answer["duration"] == pytest.approx(repeats * len(samples) / rate, abs=0.01)
    assert answer["text"]


def test_every_option_that_names_a_file_is_restricted():
    assert all(option.restricted for option in rows(*TABLES) if option.names_file)
    assert {"voice_file", "lexicon"} <= {option.name for option in rows("speak") if option.names_file}


@pytest.mark.parametrize(
    "option",
    [row for row in rows("transcribe", "audio", "run") if row.name not in ("stream_only", "threads", "compilation")],
    ids=lambda option: option.name,
)
def test_ray_has_each_option_and_records_those_that_change_a_result(option, sample):
    value, _ = sample(option)
    words = flags({option.name: value}, "transcribe", "audio", "run")
    if option.name == "word_times":
        value, words = False, ["--no-word-times"]
    arguments = ray_program.make_parser().parse_args(["transcribe", "in", "-m", "model", "-o", "out", *words])
    options = ray_program.job_of(arguments).options
    assert options == {"model": "model", option.name: value}
    assert (option.name in affecting_result(options)) == option.changes_result


def test_each_front_spells_a_refused_option_in_its_own_way(voxport, recognizers, server):
    with pytest.raises(vx.UsageError, match="SenseVoice cannot use `timestamps=false`; it is for Whisper"):
        recognizers.loaded["sensevoice"].transcribe(paths.SAMPLE, timestamps=False)
    result = voxport("transcribe", paths.SAMPLE, *recognizers.flags("sensevoice"), "--no-timestamps", status=2)
    assert "SenseVoice cannot use --no-timestamps; it is for Whisper" in result.stderr
    served, model = server("whisper")
    form = {"model": model, "temperature": "1", "beam_size": "2"}
    error = served.http.post("/v1/audio/transcriptions", files={"file": b"x"}, data=form).json()["error"]
    assert error["param"] == "temperature"
    assert error["message"].endswith("cannot go with beam_size or hotwords")


def test_a_folder_job_reports_what_failed_and_does_the_rest(recognizers, folder, tmp_path):
    (tmp_path / "bad.wav").write_text("no audio")
    inputs = [tmp_path / "bad.wav", folder / "talk.wav", tmp_path / "absent.wav"]
    report = recognizers.loaded["sensevoice"].transcribe_to_folder(inputs, tmp_path / "out", format=["txt", "json"])
    assert (report.inputs, report.skipped, set(report.failed)) == (3, 0, {inputs[0], inputs[2]})
    assert len(report.errors) == 2
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"talk.txt", "talk.json"}


def test_the_progress_of_speaking_a_folder_covers_the_texts_that_are_left(synthesizers, tmp_path):
    (tmp_path / "book").mkdir()
    for name, count in [("a", 5), ("b", 10), ("c", 30)]:
        (tmp_path / "book" / f"{name}.txt").write_text("One more. " * count)
    model, reports = synthesizers.loaded["letters"], []
    model.speak_to_folder(tmp_path / "book" / "a.txt", tmp_path / "out")
    assert model.speak_to_folder(tmp_path / "book", tmp_path / "out", on_progress=reports.append).skipped == 1
    done = [report.done for report in reports]
    assert {report.total for report in reports} == {400}
    assert done == sorted(done) and (done[0], done[-1], done.count(400)) == (0, 400, 1) and 100 in done
