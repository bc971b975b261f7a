#include "pipeline/speak/options.h"

#include <algorithm>
#include <array>

#include "audio/encode/master.h"
#include "base/utf8.h"

namespace voxport {
namespace {

constexpr std::array<std::string_view, 4> kSubtitleFormats = {"srt", "vtt", "json", "tsv"};

bool is_subtitle_format(std::string_view name) { return std::ranges::count(kSubtitleFormats, ascii_lower(name)) > 0; }

void set_subtitles(SpeakOptions& options, std::string_view name) {
  const std::string extension = fs::path(name).extension().string();
  if (!name.empty() && !is_subtitle_format(name) && (extension.empty() || !is_subtitle_format(extension.substr(1))))
    fail_option("subtitles", "`subtitles` takes a file whose name ends in, or else just one of: {}",
                join(kSubtitleFormats));
  options.subtitles = name;
  options.synthesis.word_times = !name.empty();
}

// As ffmpeg takes it, or in kilobits: "64k", "64000" or "64".
void set_bitrate(SpeakOptions& options, std::string_view text) {
  const bool has_unit = text.ends_with('k') || text.ends_with('K');
  const int64_t number = parse_integer(text.substr(0, text.size() - (has_unit ? 1 : 0))).value_or(0);
  const int64_t kilobits = !has_unit && number >= 1000 ? number / 1000 : number;
  if (!text.empty() && (kilobits < 1 || kilobits > 1000))
    fail_option("bitrate", "`bitrate` is in kbit/s, such as 48 or 48k, not '{}'", text);
  options.bitrate = text.empty() ? std::nullopt : std::optional(static_cast<int>(kilobits));
}

}  // namespace

std::string list_characters(std::u32string_view characters) {
  constexpr size_t kMostShown = 30;
  std::vector<std::string> names;
  for (const char32_t character : characters.substr(0, kMostShown)) {
    names.push_back(fmt("{} (U+{:04X})", to_utf8({&character, 1}), static_cast<uint32_t>(character)));
  }
  if (characters.size() > kMostShown) names.push_back(fmt("and {} more", characters.size() - kMostShown));
  return join(names);
}

void set_speech_format(SpeakOptions& options, std::string_view name) {
  const std::string lower = ascii_lower(name);
  const std::optional<AudioFormat> format =
      lower == "raw" ? AudioFormat::pcm : audio_format(lower == "m4b" ? "aac" : lower);
  options.is_audiobook = lower == "m4b";
  options.synthesis.spectrogram = lower == "npy";
  if (!format && !options.synthesis.spectrogram) {
    fail_option("format", "unknown format '{}'; let the file's name end in, or `format` name, one of: {}, m4b, npy",
                name, join(audio_format_names()));
  }
  options.format = format.value_or(AudioFormat::wav);
}

std::string_view speech_format_name(const SpeakOptions& options) {
  if (options.is_audiobook) return "m4b";
  return options.synthesis.spectrogram ? "npy" : audio_format_names()[static_cast<size_t>(options.format)];
}

const OptionTable<SpeakOptions>& speak_options() {
  using Options = SpeakOptions;
  static const auto table = [] {
    std::vector<std::string_view> formats = audio_format_names();
    formats.insert(formats.end(), {"m4b", "npy"});
    return OptionTable<Options>{
        option<Options>("format", "wav, flac, ogg, mp3, pcm, opus, aac, m4b with chapters, or npy for the spectrogram",
                        set_speech_format,
                        [](const Options& options) { return OptionValues{std::string(speech_format_name(options))}; })
            .letter('f')
            .placeholder("NAME")
            .choices(formats)
            .by_default("as the file's name ends, else wav"),
        option("loudness", &Options::loudness, "Brings the whole to this loudness; audiobooks have about -19")
            .placeholder("LUFS")
            .range(kLeastLoudness, kMostLoudness)
            .by_default("the voice's own")
            .restricted(),
        option<Options>("bitrate", "Of mp3, opus, aac and m4b, in kbit/s", set_bitrate,
                        [](const Options& options) {
                          return options.bitrate ? OptionValues{fmt("{}", *options.bitrate)} : OptionValues();
                        })
            .placeholder("KBPS")
            .by_default("64, or for opus the codec's choice")
            .restricted(),
        option<Options>("subtitles",
                        "Also write captions: to FILE.srt, .vtt, .json or .tsv; or srt, vtt... for beside the audio",
                        set_subtitles,
                        [](const Options& options) {
                          return options.subtitles.empty() ? OptionValues() : OptionValues{options.subtitles};
                        })
            .placeholder("FILE")
            .restricted()
            .same_result(),
        option("seed", &Options::seed, "Seeds the sampling; another number gives other audio").range(0),
        option<Options>(
            "lexicon", "Lines of the form: word = respelling",
            [](Options& options, std::string_view file) {
              options.lexicon_file = file;
              options.lexicon = file.empty() ? Lexicon() : Lexicon::read(file);
            },
            [](const Options& options) { return OptionField<fs::path>::get(options.lexicon_file); })
            .file(),
    }
        .include(&Options::synthesis, synthesis_options());
  }();
  return table;
}

std::vector<fs::path> files_named_by(const SpeakOptions& options) {
  std::vector<fs::path> files;
  for (const auto& [name, paths] : speak_options().files(options))
    files.insert(files.end(), paths.begin(), paths.end());
  return files;
}

std::vector<std::string> SpeakReport::warnings() const {
  std::vector<std::string> sentences;
  if (!unsaid.empty()) {
    sentences.push_back(
        fmt("The model cannot say, and left out: {}. A lexicon can respell them.", list_characters(unsaid)));
  }
  for (const auto& [line, ending] : cut_off) {
    sentences.push_back(fmt("The model did not stop, and was cut off when {}, in: {}", describe(ending), line));
  }
  if (!ignored.empty())
    sentences.push_back(fmt("These SSML elements were ignored, and their words read as usual: {}.", join(ignored)));
  return sentences;
}

bool has_subtitles_beside(const SpeakOptions& options) { return is_subtitle_format(options.subtitles); }

fs::path subtitles_file(const SpeakOptions& options, const fs::path& audio) {
  if (!has_subtitles_beside(options)) return options.subtitles;
  if (audio.empty()) fail_option("subtitles", "the audio goes to no file, so `subtitles` must name one");
  return fs::path(audio).replace_extension(ascii_lower(options.subtitles));
}

}  // namespace voxport
