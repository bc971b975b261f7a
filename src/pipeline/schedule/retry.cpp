#include "pipeline/schedule/retry.h"

#include <algorithm>

#include "models/common/clips.h"
#include "pipeline/schedule/coverage.h"
#include "pipeline/schedule/hallucination.h"

namespace voxport {
namespace {

// In seconds of mismatch: how much a retry has to remove for its text to be used.
constexpr double kMinImprovement = 0.3;
// A mismatch this long gets more than one retry, and a warning if it stays. With its slack, it is three quick words.
constexpr double kSeriousMismatch = 0.6;
// The attempts in a row at one region that may bring no improvement, and the retries that a clip gets in all.
constexpr int kMaxFailedAttempts = 3;
constexpr int kMaxRetries = 24;
// In seconds: the silence that the last attempt keeps before the speech.
constexpr double kShortLead = 0.25;

// Phrases in order, on the clip's clock. Each stands alone in a Recognition, which has its language.
using Parts = std::vector<Recognition>;

const Phrase& phrase_of(const Recognition& item) { return item.phrases.front(); }

void append(Parts& text, Parts more) { std::ranges::move(more, std::back_inserter(text)); }

// The plainest way to decode. A prompt or a hotword may be what makes the model skip, and so may its timestamps.
RecognitionOptions plain(RecognitionOptions options) {
  options.prompt.clear();
  options.hotwords.clear();
  options.timestamps = false;
  return options;
}

// A span to decode again, and the phrases that it has now.
struct RetryRegion {
  TimeSpan span;
  size_t first;
  size_t end;
};

// Checks one clip's result, and retries the regions that do not match its speech.
class ClipRetrier {
 public:
  ClipRetrier(const Recognizer& recognizer, ClipJob& job, const Monitor& monitor)
      : recognizer_(&recognizer), job_(&job), monitor_(&monitor), speech_(job.clip->speech) {}

  TimeSpan whole() const { return {0, job_->clip->seconds()}; }
  std::vector<TimeSpan> utterances() const { return speech_.utterances_in(whole()); }

  // `first` is the result for the whole clip.
  ClipResult finish(Recognition first) {
    Parts text = text_of(std::move(first), whole(), job_->context, /*is_retry=*/false);
    ClipResult result{repair(std::move(text), whole(), kMaxFailedAttempts)};
    for (const Mismatch& mismatch : find_mismatches(speech_, result.parts, whole())) {
      if (mismatch.kind == Mismatch::Kind::gap && mismatch.seconds >= kSeriousMismatch)
        result.missed.push_back(mismatch.span);
    }
    return result;
  }

 private:
  double mismatch_seconds(std::span<const Recognition> text, TimeSpan span) const {
    double seconds = 0;
    for (const Mismatch& mismatch : find_mismatches(speech_, text, span)) seconds += mismatch.seconds;
    return seconds;
  }

  bool starts_inside_speech() const { return speech_.narrowed(whole()).start == 0 && job_->clip->start() > 0; }

  bool duplicates(std::span<const Recognition> earlier, std::span<const Recognition> later) const {
    return !earlier.empty() && !later.empty() &&
           duplicates_words(speech_, phrase_of(earlier.back()), phrase_of(later.front()));
  }

  Parts decode(TimeSpan span, RecordingContext context, bool is_retry) const {
    monitor_->throw_if_cancelled();
    const std::vector<TimeSpan> utterances = speech_.utterances_in(span);
    const Clip clip{samples_in(job_->clip->samples, span), &context, utterances, is_retry};
    if (clip.samples.empty()) return {};
    return text_of(std::move(recognizer_->recognize({&clip, 1}, *monitor_).at(0)), span, context, is_retry);
  }

  // Moves the result for `span` to the clip's clock. If it only lists changes of language, decodes the spans between
  // them.
  Parts text_of(Recognition recognition, TimeSpan span, const RecordingContext& context, bool is_retry) const {
    Parts text;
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
    if (recognition.language_changes.empty() && is_hallucination(speech_, text, span)) text.clear();
    return text;
  }

  // The phrases that a mismatch touches, and their neighbours as far as a pause on either side.
  RetryRegion region_around(const Mismatch& mismatch, const Parts& text, TimeSpan span) const {
    const auto extent = [&](size_t index) { return extent_of(phrase_of(text[index])); };
    RetryRegion region{span, 0, text.size()};
    for (size_t i = 0; i < text.size() && extent(i).end < mismatch.span.start; ++i) {
      const std::optional<double> cut = speech_.cut_after(extent(i).end);
      if (!cut || speech_.seconds_in({*cut, mismatch.span.end}) == 0) continue;
      if (i + 1 == text.size() || *cut <= extent(i + 1).start) region = {{*cut, span.end}, i + 1, text.size()};
    }
    for (size_t i = text.size(); i-- > region.first;) {
      if (extent(i).start <= mismatch.span.end) break;
      const std::optional<double> cut = speech_.cut_before(extent(i).start);
      if (!cut || speech_.seconds_in({mismatch.span.start, *cut}) == 0) continue;
      if (i == 0 || *cut >= extent(i - 1).end) region = {{region.span.start, *cut}, region.first, i};
    }
    return region;
  }

  // In order. Those that overlap are joined.
  std::vector<RetryRegion> regions_of(std::span<const Mismatch> mismatches, const Parts& text, TimeSpan span) const {
    std::vector<RetryRegion> each;
    each.reserve(mismatches.size());
    for (const Mismatch& mismatch : mismatches) each.push_back(region_around(mismatch, text, span));
    std::ranges::sort(each, {}, [](const RetryRegion& region) { return region.span.start; });
    std::vector<RetryRegion> joined;
    for (const RetryRegion& region : each) {
      if (joined.empty() || region.first > joined.back().end) {
        joined.push_back(region);
      } else if (region.span.end > joined.back().span.end) {
        joined.back().span.end = region.span.end;
        joined.back().end = region.end;
      }
    }
    return joined;
  }

  // `text` is what `span` gave. Returns it with its mismatches repaired, as far as they can be.
  Parts repair(Parts text, TimeSpan span, int attempts_left) {
    const std::vector<Mismatch> mismatches = find_mismatches(speech_, text, span);
    if (mismatches.empty() || attempts_left <= 0) return text;
    Parts repaired;
    size_t kept = 0;
    const auto keep_until = [&](size_t end) {
      for (; kept < end; ++kept) repaired.push_back(text[kept]);
    };
    for (const RetryRegion& region : regions_of(mismatches, text, span)) {
      keep_until(region.first);
      const auto old = std::span(text).first(region.end).subspan(region.first);
      RecordingContext context = job_->context;
      if (!text.empty()) context.detected_language = text[std::max<size_t>(region.first, 1) - 1].language;
      // The same samples would give the same words.
      const bool same_span = region.span == span;
      std::optional<Parts> fresh = retry(old, region.span, same_span, context, attempts_left);
      if (!fresh || duplicates(repaired, *fresh) || duplicates(*fresh, std::span(text).subspan(region.end))) continue;
      append(repaired, std::move(*fresh));
      kept = region.end;
    }
    keep_until(text.size());
    return repaired;
  }

  // Each piece's text, or none where the model is not confident of it.
  std::vector<Parts> decode_again(std::span<const TimeSpan> pieces, const RecordingContext& context) {
    std::vector<Parts> texts;
    for (const TimeSpan& piece : pieces) {
      ++retries_;
      Parts& text = texts.emplace_back(decode(piece, context, /*is_retry=*/true));
      if (!is_confident(text)) text.clear();
      if (!text.empty() && starts_inside_speech()) drop_half_word(text[0].phrases[0]);
    }
    return texts;
  }

  // A text for `span` that fits better than `old`, if one is found.
  std::optional<Parts> retry(std::span<const Recognition> old, TimeSpan span, bool same_span, RecordingContext context,
                             int attempts_left) {
    const std::vector<Mismatch> mismatches = find_mismatches(speech_, old, span);
    const double before = mismatch_seconds(old, span);
    if (mismatches.empty() || retries_ >= kMaxRetries) return std::nullopt;
    const Mismatch worst = std::ranges::max(mismatches, {}, &Mismatch::seconds);
    std::vector<TimeSpan> pieces{span};
    if (const auto cut = speech_.cut_inside(span, worst.span); cut && same_span)
      pieces = {{span.start, *cut}, {*cut, span.end}};
    const bool last = (same_span && pieces.size() == 1) || attempts_left == 1;
    if (last) {
      context.options = plain(context.options);
      // What a model skips changes with the exact sample at which it starts.
      pieces.front().start = std::max(span.start, speech_.narrowed(pieces.front()).start - kShortLead);
    }
    const double start = pieces.front().start;

    std::vector<Parts> texts = decode_again(pieces, context);
    double after = 0;
    for (size_t i = 0; i < pieces.size(); ++i) after += mismatch_seconds(texts[i], pieces[i]);
    if (after > before - kMinImprovement) attempts_left = before < kSeriousMismatch ? 0 : attempts_left - 1;
    Parts fresh;
    for (size_t i = 0; i < pieces.size(); ++i)
      append(fresh, repair(std::move(texts[i]), pieces[i], last ? 0 : attempts_left));

    // As a last resort the gap is decoded alone, so that the model has no later words to skip to.
    pieces = speech_.pieces_around({start, span.end}, worst.span);
    if (last && after > 0 && worst.kind == Mismatch::Kind::gap && worst.seconds >= kSeriousMismatch &&
        pieces.size() > 1) {
      Parts apart;
      for (Parts& text : decode_again(pieces, context)) append(apart, std::move(text));
      if (mismatch_seconds(apart, span) < after) fresh = std::move(apart);
    }
    if (mismatch_seconds(fresh, span) > before - kMinImprovement) return std::nullopt;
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
  std::vector<ClipRetrier> retriers;
  std::vector<std::vector<TimeSpan>> utterances;
  std::vector<bool> words_wanted;
  std::vector<Clip> clips;
  for (ClipJob& job : jobs) {
    const bool checked = !job.clip->speech.empty();
    const ClipRetrier& retrier = retriers.emplace_back(recognizer, job, monitor);
    utterances.push_back(checked ? retrier.utterances() : std::vector<TimeSpan>());
    words_wanted.push_back(job.context.options.word_times);
    job.context.options.word_times |= checked;
    clips.push_back({job.clip->samples, &job.context, utterances.back()});
    if (const auto& guide = job.clip->guide) clips.back().guide = &*guide;
  }
  std::vector<Recognition> first = recognizer.recognize(clips, monitor);
  require(first.size() == jobs.size(), "the model gave {} results for {} clips", first.size(), jobs.size());

  std::vector<ClipResult> results;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const bool checked = !jobs[i].clip->speech.empty();
    results.push_back(checked ? retriers[i].finish(std::move(first[i])) : ClipResult{{std::move(first[i])}});
    if (words_wanted[i]) continue;
    for (Recognition& part : results.back().parts) {
      for (Phrase& phrase : part.phrases) phrase.words.clear();
    }
  }
  return results;
}

}  // namespace voxport
