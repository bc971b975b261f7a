#include "models/whisper/search.h"

#include <ranges>
#include <utility>

#include "base/profile.h"

namespace voxport::whisper {

Search::Search(const SpecialTokens& special, float temperature, const Beam& beam, bool timestamps)
    : beam_(&beam),
      single_(temperature > 0 || beam.is_greedy()),
      live_{{{}, Hypothesis(special, temperature, timestamps)}} {}

std::vector<Search::Row> Search::advance(std::span<const DecoderOutput> outputs) {
  if (!single_) return extend_beam(outputs);
  Hypothesis& hypothesis = live_[0].hypothesis;
  hypothesis.sample(outputs[0].logits.values<float>(), outputs[0].queries);
  if (hypothesis.ended()) return {};
  return {{0, hypothesis.tokens().back()}};
}

std::vector<Search::Row> Search::extend_beam(std::span<const DecoderOutput> outputs) {
  struct Extension : Path {
    int64_t from;
    Hypothesis::Choice choice;
  };
  std::vector<Extension> extensions;
  for (int64_t from = 0; from < std::ssize(live_); ++from) {
    const Branch& branch = live_[from];
    for (const Hypothesis::Choice& choice : branch.hypothesis.choices(outputs[from].logits.values<float>(), *beam_))
      extensions.push_back(
          {{branch.score + choice.score, beam_->hotwords.after(branch.match, choice.token)}, from, choice});
  }
  beam_->prune(extensions);

  std::vector<Branch> next;
  std::vector<Row> rows;
  for (const Extension& extension : extensions) {
    Branch branch{extension, live_[extension.from].hypothesis};
    branch.hypothesis.append(extension.choice, outputs[extension.from].queries);
    if (!branch.hypothesis.ended()) {
      next.push_back(std::move(branch));
      rows.push_back({extension.from, extension.choice.token});
    } else if (!ended_ || beam_->final_rank(branch) > beam_->final_rank(*ended_)) {
      ended_ = std::move(branch);
    }
  }
  live_ = std::move(next);
  // Only a new hotword could still raise a live score, and waiting for one would append hotwords to the text.
  if (ended_ && (live_.empty() || beam_->final_rank(*ended_) >= beam_->rank(live_[0]))) {
    live_.clear();
    return {};
  }
  rows.resize(beam_->size, Row(rows.back()));
  return rows;
}

const Hypothesis& Search::best() const {
  if (ended_) return ended_->hypothesis;
  return std::ranges::max_element(live_, {}, [&](const Path& path) { return beam_->final_rank(path); })->hypothesis;
}

namespace {

struct ActiveSearch {
  Search* search;
  int64_t steps_left;
  int64_t first_row;
  std::vector<Search::Row> rows = std::vector<Search::Row>(1);
};

// Feeds all of each prefix in one run, and takes back the part of its draft that the search does not choose.
void feed_prefixes(const Runner& runner, Stream& stream, std::span<const Prefix> prefixes,
                   std::span<ActiveSearch> searches) {
  std::vector<std::vector<int64_t>> tokens;
  size_t longest = 0;
  size_t first_scored = SIZE_MAX;
  for (const Prefix& prefix : prefixes) {
    std::vector<int64_t>& row = tokens.emplace_back(prefix.prompt);
    row.insert(row.end(), prefix.forced.begin(), prefix.forced.end());
    first_scored = std::min(first_scored, row.size() - 1);
    if (runner.checks_drafts() && searches[tokens.size() - 1].search->is_single())
      row.insert(row.end(), prefix.draft.begin(), prefix.draft.end());
    longest = std::max(longest, row.size());
  }
  // No token attends to later ones, so any will do as padding.
  std::vector<std::vector<int64_t>> padded = tokens;
  for (std::vector<int64_t>& row : padded) row.resize(longest);
  const auto outputs = runner.feed(stream, padded, static_cast<int64_t>(first_scored));

  const ProfiledStage stage("searching");
  for (size_t row = 0; row < prefixes.size(); ++row) {
    ActiveSearch& each = searches[row];
    size_t place = prefixes[row].prompt.size() - 1;
    for (const int64_t token : prefixes[row].forced) each.search->force(token, outputs[row][place++].queries);
    do {
      each.rows = each.search->advance({&outputs[row][place++], 1});
    } while (place < tokens[row].size() && !each.rows.empty() && each.rows[0].token == tokens[row][place]);
    stream.take_back(each.first_row, static_cast<int64_t>(longest - place));
  }
}

}  // namespace

void generate(const Runner& runner, Stream& stream, std::span<const Prefix> prefixes, std::span<Search> searches,
              const Monitor& monitor) {
  std::vector<ActiveSearch> active;
  std::vector<std::vector<int64_t>> inputs;
  for (size_t i = 0; i < searches.size(); ++i) {
    active.push_back({&searches[i], prefixes[i].most_steps, static_cast<int64_t>(i)});
    inputs.push_back(prefixes[i].prompt);
  }
  for (bool has_forced = !prefixes[0].forced.empty();; has_forced = false) {
    monitor.throw_if_cancelled();
    if (has_forced) {
      feed_prefixes(runner, stream, prefixes, active);
    } else {
      const std::vector<DecoderOutput> outputs = runner.step(stream, inputs);
      const ProfiledStage stage("searching");
      for (ActiveSearch& each : active)
        each.rows = each.search->advance(std::span(outputs).subspan(each.first_row, each.rows.size()));
    }
    for (size_t i = active.size(); i-- > 0;) {
      if (!active[i].rows.empty() && --active[i].steps_left > 0) continue;
      // The last takes its place, so that only one window's keys and values are copied.
      std::swap(active[i], active.back());
      active.pop_back();
    }
    if (active.empty()) return;

    std::vector<int64_t> sources;
    inputs.clear();
    for (ActiveSearch& each : active) {
      const int64_t old_first = std::exchange(each.first_row, std::ssize(sources));
      for (const Search::Row& row : each.rows) {
        sources.push_back(old_first + row.from);
        inputs.push_back({row.token});
      }
    }
    if (!std::ranges::equal(sources, std::views::iota(int64_t{0}, stream.rows()))) stream.select_rows(sources);
  }
}

}  // namespace voxport::whisper
