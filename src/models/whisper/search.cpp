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

void generate(const Runner& runner, Stream& stream, std::vector<std::vector<int64_t>> prompts,
              std::span<Search> searches, int64_t max_tokens, const Monitor& monitor) {
  struct Active {
    Search* search;
    int64_t first_row;
    std::vector<Search::Row> rows;
  };
  std::vector<Active> active;
  for (Search& search : searches) active.push_back({&search, std::ssize(active), std::vector<Search::Row>(1)});
  std::vector<std::vector<int64_t>> inputs = std::move(prompts);
  for (int64_t step = 0; step < max_tokens; ++step) {
    monitor.throw_if_cancelled();
    const std::vector<DecoderOutput> outputs = runner.step(stream, inputs);
    const ProfiledStage stage("searching");
    for (size_t i = active.size(); i-- > 0;) {
      Active& each = active[i];
      each.rows = each.search->advance(std::span(outputs).subspan(each.first_row, each.rows.size()));
      if (!each.rows.empty()) continue;
      // The last takes its place, so that only one window's keys and values are copied.
      std::swap(each, active.back());
      active.pop_back();
    }
    if (active.empty()) return;
    std::vector<int64_t> sources;
    inputs.clear();
    for (Active& each : active) {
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
