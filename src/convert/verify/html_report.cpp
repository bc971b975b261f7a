#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files/text_file.h"
#include "convert/verify/report.h"
#include "text/scoring/normalize.h"
#include "text/unicode/characters.h"

namespace voxport {

// report.css, embedded by the build.
std::string_view report_style();

namespace {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : repair_utf8(text)) {
    const bool special = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    const bool control = static_cast<unsigned char>(c) < ' ';
    html += special ? fmt("&#{};", static_cast<int>(c)) : std::string(1, control ? ' ' : c);
  }
  return html;
}

std::string table_html(const Table& table, std::string_view kind) {
  std::string html;
  for (const std::vector<std::string>& row : table) {
    const bool heading = kind != "summary" && &row == table.data();
    html += !row.empty() && row.back() == "FAILED" ? R"(<tr class="failed">)" : "<tr>";
    for (const std::string& cell : row) html += fmt("<{0}>{1}</{0}>", heading ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return fmt("<div class=\"{}\"><table>\n{}</table></div>\n", kind, html);
}

std::string findings_html(std::string_view title, const std::vector<Finding>& findings) {
  if (findings.empty()) return {};
  std::string items;
  for (const Finding& finding : findings) items += fmt("<li>{}</li>\n", escaped(finding.text()));
  return fmt("<h3>{}</h3>\n<ul>\n{}</ul>\n", title, items);
}

// The error after each layer, as a share of its result's size, on a logarithmic scale.
class Plot {
 public:
  explicit Plot(const GraphResult& graph) : graph_(graph) {
    for (const Comparison& layer : graph.layers) {
      lowest_ = std::min(lowest_, std::floor(decades(layer)));
      highest_ = std::max(highest_, std::ceil(decades(layer)));
    }
    // The layers before the first that is rounded would flatten the rest, so they lie on the floor.
    lowest_ = std::max(lowest_, std::floor(limit()) - (graph.precision <= Precision::fp16 ? 4 : 2));
  }

  std::string html() const {
    const auto fails = [&](const Comparison& layer) { return !layer.excess(graph_.precision).empty(); };
    const auto first = std::ranges::find_if(graph_.layers, fails);
    const Comparison& worst = *std::ranges::max_element(graph_.layers, {}, decades);
    const std::string caption = first != graph_.layers.end()
                                    ? fmt("the first layer past the limit is {}", first->name)
                                    : fmt("the largest error is {:.2g}%, after {}", percent(worst), worst.name);
    std::string points;
    std::string dots;
    for (size_t i = 0; i < graph_.layers.size(); ++i) {
      const Comparison& layer = graph_.layers[i];
      points += fmt("{:.1f},{:.1f} ", x(i), y(decades(layer)));
      const std::string amount = layer.defect.empty() ? fmt("{:.2g}%", percent(layer)) : layer.defect;
      dots += fmt(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"{}><title>{}: {}</title></circle>)", x(i), y(decades(layer)),
                  graph_.layers.size() > 150 ? 2 : 3, fails(layer) ? R"( class="failed")" : "", escaped(layer.name),
                  escaped(amount));
    }
    return fmt(R"(<figure><figcaption><b>{0}</b>: {1}</figcaption><div class="scrolls">
<svg viewBox="0 0 {2} {3}" role="img" aria-label="Error by layer in {0}">{4}<polyline points="{5}"/>{6}</svg>
</div></figure>
)",
               escaped(graph_.file), escaped(caption), kWidth, kHeight, axes(), points, dots);
  }

 private:
  static constexpr double kWidth = 960;
  static constexpr double kHeight = 230;
  static constexpr double kLeft = 76;
  static constexpr double kRight = kWidth - 10;
  static constexpr double kTop = 12;
  static constexpr double kBottom = kHeight - 28;

  static double decades(const Comparison& layer) {
    return layer.defect.empty() ? std::clamp(-layer.snr_db() / 20, -8.0, 1.0) : 1;
  }
  static double percent(const Comparison& layer) { return layer.noise == 0 ? 0 : 100 * std::pow(10, decades(layer)); }
  double limit() const { return -lowest_snr_db(graph_.precision) / 20; }
  double x(size_t index) const {
    return kLeft + ((kRight - kLeft) * (static_cast<double>(index) + 0.5) / static_cast<double>(graph_.layers.size()));
  }
  double y(double value) const {
    return kBottom - ((kBottom - kTop) * std::max(value - lowest_, 0.0) / (highest_ - lowest_));
  }

  std::string axes() const {
    const auto line = [&](std::string_view kind, double value) {
      return fmt(R"(<line class="{0}" x1="{1}" x2="{2}" y1="{3:.1f}" y2="{3:.1f}"/>)", kind, kLeft, kRight, y(value));
    };
    const auto label = [](double left, double top, std::string_view anchor, std::string_view text) {
      return fmt(R"(<text x="{}" y="{:.1f}" text-anchor="{}">{}</text>)", left, top, anchor, escaped(text));
    };
    std::string html;
    for (auto power = static_cast<int>(lowest_); power <= static_cast<int>(highest_); ++power) {
      const std::string text = fmt("{:.{}f}%", 100 * std::pow(10, power), std::max(-power - 2, 0));
      html += line("grid", power) + label(kLeft - 6, y(power) + 4, "end", text);
    }
    return html + line("limit", limit()) + label(kLeft, kHeight - 8, "start", graph_.layers.front().name) +
           label(kRight, kHeight - 8, "end", graph_.layers.back().name);
  }

  const GraphResult& graph_;
  double lowest_ = std::floor(limit()) - 1;
  double highest_ = std::ceil(limit());
};

std::string plan_html(const Plan& plan) {
  double total = 0;
  for (const PlannedLayer& layer : plan.layers) total += layer.cost;
  Table raised = {{"Layer", "Precision", "Weights", "Share of the noise", "Centred", "Smoothed"}};
  Table rest = raised;
  std::vector<PlannedLayer> layers = plan.layers;
  std::ranges::stable_sort(layers, std::greater(), &PlannedLayer::cost);
  for (const PlannedLayer& layer : layers) {
    (layer.precision < plan.precision || layer.widened ? raised : rest)
        .push_back({layer.name, fmt("{}{}", name_of(layer.precision), layer.widened ? ", widened" : ""),
                    fmt("{}", layer.weights), fmt("{:.2f}%", total > 0 ? 100 * layer.cost / total : 0),
                    layer.means.levels.empty() ? "" : "yes", layer.smoothing.empty() ? "" : "yes"});
  }
  const auto folded = [](const Table& table, const std::string& title) {
    if (table.size() == 1) return std::string();
    return fmt("<details{}><summary>{} layers {}</summary>\n{}</details>\n", table.size() <= 13 ? " open" : "",
               table.size() - 1, title, table_html(table, "scrolls"));
  };
  return fmt(
      "<h3>The plan</h3>\n<p>The budget was {:.4g}%, and the drift while calibrating {:.2f}%. The shares are "
      "those that were measured before any layer was raised.</p>\n{}{}",
      100 * plan.max_drift, 100 * plan.drift, folded(raised, fmt("above {}", name_of(plan.precision))),
      folded(rest, fmt("at {}", name_of(plan.precision))));
}

struct ShownWord {
  std::string html;
  // Empty for punctuation alone.
  std::string key;
  bool shared = false;
};

// In a script without spaces, each character is a word.
std::vector<ShownWord> words_of(std::string_view text) {
  std::vector<std::string> pieces;
  bool ended = true;
  for (const char32_t character : to_code_points(repair_utf8(text))) {
    const bool alone = is_written_without_spaces(character);
    if ((ended || alone) && (character != ' ' || pieces.empty())) pieces.emplace_back();
    append_utf8(pieces.back(), character);
    ended = alone || character == ' ';
  }
  std::vector<ShownWord> words;
  words.reserve(pieces.size());
  for (const std::string& piece : pieces) words.push_back({escaped(piece), normalize_for_scoring(piece, "")});
  return words;
}

// By their longest common subsequence.
void find_shared(std::vector<ShownWord>& left, std::vector<ShownWord>& right) {
  std::vector longest(left.size() + 1, std::vector<int>(right.size() + 1));
  for (size_t i = left.size(); i-- > 0;) {
    for (size_t j = right.size(); j-- > 0;) {
      longest[i][j] =
          left[i].key == right[j].key ? longest[i + 1][j + 1] + 1 : std::max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (size_t i = 0, j = 0; i < left.size() && j < right.size();) {
    if (left[i].key == right[j].key) {
      left[i++].shared = true;
      right[j++].shared = true;
    } else if (longest[i + 1][j] >= longest[i][j + 1]) {
      ++i;
    } else {
      ++j;
    }
  }
}

std::string marked(const std::vector<ShownWord>& words) {
  std::string html;
  for (const ShownWord& word : words) {
    const std::string_view space = word.html.ends_with(' ') ? " " : "";
    html += word.shared || word.key.empty() ? word.html : fmt("<mark>{}</mark>{}", trim(word.html), space);
  }
  return html;
}

// The columns are a name and two texts.
std::string transcripts_html(const Table& table) {
  std::string rows = fmt("<tr><th>{}</th><th>{}</th><th>{}</th></tr>\n", escaped(table[0][0]), escaped(table[0][1]),
                         escaped(table[0][2]));
  for (const std::vector<std::string>& row : std::span(table).subspan(1)) {
    std::vector<ShownWord> left = words_of(row[1]);
    std::vector<ShownWord> right = words_of(row[2]);
    find_shared(left, right);
    rows += fmt("<tr><td>{}</td><td dir=\"auto\">{}</td><td dir=\"auto\">{}</td></tr>\n", escaped(row[0]), marked(left),
                marked(right));
  }
  return fmt("<table class=\"transcripts\">\n{}</table>\n", rows);
}

std::string scores_html(const Scores& scores) {
  if (scores.table.empty()) return {};
  return fmt("<h3>{}</h3>\n{}", escaped(scores.title),
             scores.table_has_transcripts ? transcripts_html(scores.table) : table_html(scores.table, "scrolls"));
}

std::string variant_html(const VariantResult& variant) {
  std::string plots;
  for (const GraphResult& graph : variant.graphs) {
    if (!graph.layers.empty()) plots += Plot(graph).html();
  }
  std::string html = fmt("<h2>{}</h2>\n", name_of(variant.precision)) + table_html(summary_table(variant), "summary") +
                     table_html(outputs_table(variant), "scrolls");
  if (!plots.empty()) {
    html +=
        "<h3>Error by layer</h3>\n<p>The noise in each layer's result as a share of its size, in the order in which "
        "they run. The dashed line is the limit for the outputs. Point at a dot for its layer.</p>\n" +
        plots;
  }
  if (variant.plan) html += plan_html(*variant.plan);
  return html + scores_html(variant.scores);
}

}  // namespace

std::string html_report(const Verification& verification) {
  const Manifest& manifest = verification.manifest;
  std::vector<std::string> facts = {manifest.family, manifest.format, manifest.layout,
                                    manifest.source.empty() ? "" : "from " + manifest.source, manifest.producer};
  std::erase(facts, "");
  std::string body = findings_html("Faults", verification.faults) + findings_html("Notes", verification.notes);
  for (const VariantResult& variant : verification.variants) body += variant_html(variant);
  return fmt(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0} {1}</title>
<style>
{2}</style>
<h1>{0} <span class="{1}">{1}</span></h1>
<p>{3}</p>
{4}</html>
)",
             escaped(verification.name), verification.passed() ? "passed" : "failed", report_style(),
             escaped(join(facts, " \u00b7 ")), body);
}

}  // namespace voxport
