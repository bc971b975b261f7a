#include "pipeline/schedule/retry.h"

#include <algorithm>
#include <cmath>

#include "pipeline/schedule/coverage.h"

namespace voxport {
namespace {

// In seconds of misfit: what a retry has to gain, and the least that is worth more than one, and a warning. With
// the slack around it, that is three quick words.
constexpr double kLeastGain = 0.3;
constexpr double kSerious = 0.6;
// How often in a row a stretch is tried to no avail, and how many retries a clip gets at most.
constexpr int kPatience = 3;
constexpr int kMostRetries = 24;
// In seconds: the silence that a last try keeps before the speech.
constexpr double kShortLead = 0.25;
// The detector also hears speech in coughs and laughter, for which a model will invent words if it is pressed.
constexpr double kLeastConfidence = 0.4;
constexpr double kSure = 0.8;
constexpr double kHalfWordSeconds = 0.3;
// Whisper answers a click with "Thank you.", just likely enough for the paper's rule. Words said alone stay under 0.55.
constexpr double kLongestNoiseSeconds = 1;
constexpr double kSurelySilent = 0.75;
constexpr double kDoubtfulLogProbability = -0.7;

// Phrases in order, on the clip's clock. Each stands alone in a Recognition, which has its language.
using Text = std::vector<Recognition>;

const Phrase& phrase_of(const Recognition& item) { return item.phrases.front(); }

void append(Text& text, Text more) { std::ranges::move(more, std::back_inserter(text)); }

bool is_believable(const Text& text) {
  double confidence = 0;
  double words = 0;
  for (const Recognition& item : text) {
    const Phrase& phrase = phrase_of(item);
    if (phrase.decoding && (phrase.decoding->is_unlikely() || phrase.decoding->sounds_silent())) return false;
    for (const Word& word : phrase.words) confidence += word.confidence;
    words += static_cast<double>(phrase.words.size());
  }
  // Some graphs give no scores.
  return confidence == 0 || confidence >= kLeastConfidence * words;
}

// A clip that had to be cut inside a word starts with its second half, for which a model makes up words that it doubts.
void drop_half_word(Phrase& phrase) {
  const auto is_doubtful = [](const Word& word) { return word.confidence > 0 && word.confidence < kSure; };
  while (phrase.words.size() > 1 && phrase.words[0].start < kHalfWordSeconds && is_doubtful(phrase.words[0])) {
    const size_t offset = phrase.text.find(phrase.words[1].text, phrase.words[0].text.size());
    if (offset == std::string::npos) return;
    phrase.text.erase(0, offset);
    phrase.words.erase(phrase.words.begin());
    phrase.start = phrase.words[0].start;
  }
}

// The plainest way to decode. A prompt or a hotword may be what makes the model skip, and so may its timestamps.
RecognitionOptions plain(RecognitionOptions options) {
  options.prompt.clear();
  options.hotwords.clear();
  options.timestamps = false;
  return options;
}

// A span to decode again, and the phrases that it has now.
struct Stretch {
  TimeSpan span;
  size_t first;
  size_t end;
};

// The work on one clip.
class Mender {
 public:
  Mender(const Recognizer& recognizer, ClipJob& job, const Monitor& monitor)
      : recognizer_(&recognizer), job_(&job), monitor_(&monitor), speech_(job.clip->speech) {}

  TimeSpan whole() const { return {0, job_->clip->seconds()}; }
  std::vector<TimeSpan> utterances() const { return speech_.utterances_in(whole()); }

  // From what the clip gave as a whole.
  ClipResult finish(Recognition first) {
    Text text = text_of(std::move(first), whole(), job_->context, /*is_retry=*/false);
    ClipResult result{mend(std::move(text), whole(), kPatience)};
    for (const Misfit& misfit : misfits_of(result.parts, whole())) {
      if (misfit.kind == Misfit::Kind::gap && misfit.seconds >= kSerious) result.missed.push_back(misfit.span);
    }
    return result;
  }

 private:
  std::vector<Misfit> misfits_of(std::span<const Recognition> text, TimeSpan span) const {
    std::vector<const Phrase*> phrases;
    phrases.reserve(text.size());
    for (const Recognition& item : text) phrases.push_back(&phrase_of(item));
    return find_misfits(speech_, phrases, span);
  }

  double misfit_seconds(std::span<const Recognition> text, TimeSpan span) const {
    double seconds = 0;
    for (const Misfit& misfit : misfits_of(text, span)) seconds += misfit.seconds;
    return seconds;
  }

  // Speech that really repeats itself has the time to.
  bool loops(const Text& text, TimeSpan span) const {
    const auto is_repetitive = [](const Recognition& item) {
      return phrase_of(item).decoding && phrase_of(item).decoding->is_repetitive();
    };
    return std::ranges::any_of(text, is_repetitive) &&
           std::ranges::count(misfits_of(text, span), Misfit::Kind::crowded, &Misfit::kind) > 0;
  }

  bool answers_a_noise(const Text& text, TimeSpan span) const {
    return speech_.seconds_in(span) < kLongestNoiseSeconds &&
           std::ranges::all_of(
               text,
               [](const Recognition& item) {
                 const std::optional<Decoding>& figures = phrase_of(item).decoding;
                 return figures && figures->no_speech_probability > kSurelySilent &&
                        figures->mean_log_probability < kDoubtfulLogProbability;
               });
  }

  bool starts_inside_speech() const { return speech_.narrowed(whole()).start == 0 && job_->clip->start() > 0; }

  bool doubles(std::span<const Recognition> earlier, std::span<const Recognition> later) const {
    return !earlier.empty() && !later.empty() &&
           doubles_words(speech_, phrase_of(earlier.back()), phrase_of(later.front()));
  }

  Text decode(TimeSpan span, RecordingContext context, bool is_retry) const {
    monitor_->throw_if_cancelled();
    const std::span<const float> all = job_->clip->samples;
    const auto sample_at = [&](double time) {
      return std::min<size_t>(std::llround(time * kRecognizerSampleRate), all.size());
    };
    const std::vector<TimeSpan> utterances = speech_.utterances_in(span);
    const Clip clip{all.first(sample_at(span.end)).subspan(sample_at(span.start)), &context, utterances, is_retry};
    if (clip.samples.empty()) return {};
    return text_of(std::move(recognizer_->recognize({&clip, 1}, *monitor_).at(0)), span, context, is_retry);
  }

  // Of what `span` gave. If that is only where its language changes, its parts are decoded now.
  Text text_of(Recognition recognition, TimeSpan span, const RecordingContext& context, bool is_retry) const {
    Text text;
    if (!recognition.language_changes.empty()) {
      double start = span.start;
      for (const double change : recognition.language_changes) {
        const double end = span.start + change;
        require(end > start && end < span.end, "the model changes language at {} s of {}", change, span.length());
        append(text, decode({std::exchange(start, end), end}, context, is_retry));
      }
      append(text, decode({start, span.end}, context, is_retry));
    }
    for (Phrase& phrase : std::exchange(recognition.phrases, {})) {
      phrase.start += span.start;
      phrase.end += span.start;
      for (Word& word : phrase.words) {
        word.start += span.start;
        word.end += span.start;
      }
      text.emplace_back(recognition).phrases = {std::move(phrase)};
    }
    if (recognition.language_changes.empty() && (loops(text, span) || answers_a_noise(text, span))) text.clear();
    return text;
  }

  // The phrases that a misfit touches, and their neighbours as far as a pause on either side.
  Stretch stretch_around(const Misfit& misfit, const Text& text, TimeSpan span) const {
    const auto extent = [&](size_t index) { return extent_of(phrase_of(text[index])); };
    Stretch stretch{span, 0, text.size()};
    for (size_t i = 0; i < text.size() && extent(i).end < misfit.span.start; ++i) {
      const std::optional<double> cut = speech_.cut_after(extent(i).end);
      if (!cut || speech_.seconds_in({*cut, misfit.span.end}) == 0) continue;
      if (i + 1 == text.size() || *cut <= extent(i + 1).start) stretch = {{*cut, span.end}, i + 1, text.size()};
    }
    for (size_t i = text.size(); i-- > stretch.first;) {
      if (extent(i).start <= misfit.span.end) break;
      const std::optional<double> cut = speech_.cut_before(extent(i).start);
      if (!cut || speech_.seconds_in({misfit.span.start, *cut}) == 0) continue;
      if (i == 0 || *cut >= extent(i - 1).end) stretch = {{stretch.span.start, *cut}, stretch.first, i};
    }
    return stretch;
  }

  // In order. Those that overlap are joined.
  std::vector<Stretch> stretches_of(std::span<const Misfit> misfits, const Text& text, TimeSpan span) const {
    std::vector<Stretch> each;
    each.reserve(misfits.size());
    for (const Misfit& misfit : misfits) each.push_back(stretch_around(misfit, text, span));
    std::ranges::sort(each, {}, [](const Stretch& stretch) { return stretch.span.start; });
    std::vector<Stretch> joined;
    for (const Stretch& stretch : each) {
      if (joined.empty() || stretch.first > joined.back().end) {
        joined.push_back(stretch);
      } else if (stretch.span.end > joined.back().span.end) {
        joined.back().span.end = stretch.span.end;
        joined.back().end = stretch.end;
      }
    }
    return joined;
  }

  // `text` is what `span` gave. Returns it with its misfits mended, as far as they can be.
  Text mend(Text text, TimeSpan span, int patience) {
    const std::vector<Misfit> misfits = misfits_of(text, span);
    if (misfits.empty() || patience <= 0) return text;
    Text mended;
    size_t taken = 0;
    const auto take_until = [&](size_t end) {
      for (; taken < end; ++taken) mended.push_back(text[taken]);
    };
    for (const Stretch& stretch : stretches_of(misfits, text, span)) {
      take_until(stretch.first);
      const auto old = std::span(text).first(stretch.end).subspan(stretch.first);
      RecordingContext context = job_->context;
      if (!text.empty()) context.detected_language = text[std::max<size_t>(stretch.first, 1) - 1].language;
      // The same samples would give the same words.
      const bool tried = stretch.span == span;
      std::optional<Text> fresh = retry(old, stretch.span, tried, context, patience);
      if (!fresh || doubles(mended, *fresh) || doubles(*fresh, std::span(text).subspan(stretch.end))) continue;
      append(mended, std::move(*fresh));
      taken = stretch.end;
    }
    take_until(text.size());
    return mended;
  }

  // Each piece's text, or none where it cannot be believed.
  std::vector<Text> decode_again(std::span<const TimeSpan> pieces, const RecordingContext& context) {
    std::vector<Text> texts;
    for (const TimeSpan& piece : pieces) {
      ++retries_;
      Text& text = texts.emplace_back(decode(piece, context, /*is_retry=*/true));
      if (!is_believable(text)) text.clear();
      if (!text.empty() && starts_inside_speech()) drop_half_word(text[0].phrases[0]);
    }
    return texts;
  }

  // A text for `span` that fits better than `old`, if one is found.
  std::optional<Text> retry(std::span<const Recognition> old, TimeSpan span, bool tried, RecordingContext context,
                            int patience) {
    const std::vector<Misfit> misfits = misfits_of(old, span);
    const double before = misfit_seconds(old, span);
    if (misfits.empty() || retries_ >= kMostRetries) return std::nullopt;
    const Misfit worst = std::ranges::max(misfits, {}, &Misfit::seconds);
    std::vector<TimeSpan> pieces{span};
    if (const auto cut = speech_.cut_inside(span, worst.span); cut && tried)
      pieces = {{span.start, *cut}, {*cut, span.end}};
    const bool last = (tried && pieces.size() == 1) || patience == 1;
    if (last) {
      context.options = plain(context.options);
      // What a model skips changes with the exact sample at which it starts.
      pieces.front().start = std::max(span.start, speech_.narrowed(pieces.front()).start - kShortLead);
    }
    const double start = pieces.front().start;

    std::vector<Text> texts = decode_again(pieces, context);
    double after = 0;
    for (size_t i = 0; i < pieces.size(); ++i) after += misfit_seconds(texts[i], pieces[i]);
    if (after > before - kLeastGain) patience = before < kSerious ? 0 : patience - 1;
    Text fresh;
    for (size_t i = 0; i < pieces.size(); ++i) append(fresh, mend(std::move(texts[i]), pieces[i], last ? 0 : patience));

    // A model cannot skip ahead to words that it is not given.
    pieces = speech_.pieces_around({start, span.end}, worst.span);
    if (last && after > 0 && worst.kind == Misfit::Kind::gap && worst.seconds >= kSerious && pieces.size() > 1) {
      Text apart;
      for (Text& text : decode_again(pieces, context)) append(apart, std::move(text));
      if (misfit_seconds(apart, span) < after) fresh = std::move(apart);
    }
    if (misfit_seconds(fresh, span) > before - kLeastGain) return std::nullopt;
    return fresh;
  }

  const Recognizer* recognizer_;
  ClipJob* job_;
  const Monitor* monitor_;
  SpeechMap speech_;
  int retries_ = 0;
};

}  // namespace

std::vector<ClipResult> recognize_all_speech(const Recognizer& recognizer, std::span<ClipJob> jobs,
                                             const Monitor& monitor) {
  std::vector<Mender> menders;
  std::vector<std::vector<TimeSpan>> utterances;
  std::vector<bool> words_wanted;
  std::vector<Clip> clips;
  for (ClipJob& job : jobs) {
    const bool checked = !job.clip->speech.empty();
    const Mender& mender = menders.emplace_back(recognizer, job, monitor);
    utterances.push_back(checked ? mender.utterances() : std::vector<TimeSpan>());
    words_wanted.push_back(job.context.options.word_times);
    job.context.options.word_times |= checked;
    clips.push_back({job.clip->samples, &job.context, utterances.back()});
  }
  std::vector<Recognition> first = recognizer.recognize(clips, monitor);
  require(first.size() == jobs.size(), "the model gave {} results for {} clips", first.size(), jobs.size());

  std::vector<ClipResult> results;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const bool checked = !jobs[i].clip->speech.empty();
    results.push_back(checked ? menders[i].finish(std::move(first[i])) : ClipResult{{std::move(first[i])}});
    if (words_wanted[i]) continue;
    for (Recognition& part : results.back().parts) {
      for (Phrase& phrase : part.phrases) phrase.words.clear();
    }
  }
  return results;
}

}  // namespace voxport
