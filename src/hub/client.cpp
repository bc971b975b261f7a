#include "hub/client.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/output.h"
#include "hub/names.h"

namespace voxport {
namespace {

// A thousand files each.
constexpr int kMaxTreePages = 200;
// A connection that broke after this much was working, and its failure does not count towards giving up.
constexpr uint64_t kRealProgress = 1'000'000;

uint64_t size_or_zero(const fs::path& file) { return fs::exists(file) ? fs::file_size(file) : 0; }

std::string api_url(const std::string& endpoint, const std::string& id) {
  return fmt("{}/api/{}{}", endpoint, is_data_set(id) ? "" : "models/", id);
}

// From `<address>; rel="next"`.
std::string next_page(const HttpResponse& response) {
  const std::string links = response.header("link");
  const size_t end = links.rfind('>', links.find("rel=\"next\""));
  const size_t start = links.rfind('<', end);
  return links.find("rel=\"next\"") == links.npos || start == links.npos ? ""
                                                                         : links.substr(start + 1, end - start - 1);
}

// The server's own words, if they are short and fit for a terminal.
std::string explanation(const HttpResponse& response) {
  std::string words = response.header("x-error-message");
  if (words.empty()) words = trim(response.body);
  const bool plain = std::ranges::all_of(words, [](char c) { return c >= ' ' && c <= '~' && c != '<'; });
  return plain && !words.empty() && words.size() < 300 ? fmt("HTTP {}: {}", response.status, words)
                                                       : fmt("HTTP {}", response.status);
}

bool has_listed_hash(const fs::path& content, const HubFile& file, const Monitor& monitor) {
  constexpr uint64_t kPiece = 16U << 20U;
  const Bytes bytes = Bytes::map(content);
  Hasher hasher(file.sha256.empty() ? Hasher::Algorithm::sha1 : Hasher::Algorithm::sha256);
  if (file.sha256.empty()) hasher.add(fmt("blob {}", bytes.size()) + '\0');
  for (uint64_t offset = 0; offset < bytes.size(); offset += kPiece) {
    monitor.throw_if_cancelled();
    hasher.add(bytes.slice(offset, std::min<uint64_t>(kPiece, bytes.size() - offset)).transient().view());
  }
  return hasher.finish() == file.etag();
}

}  // namespace

HubClient::HubClient(std::string endpoint, const std::string& token, std::string id, Monitor& monitor)
    : endpoint_(std::move(endpoint)),
      id_(std::move(id)),
      has_token_(!token.empty()),
      monitor_(&monitor),
      http_(endpoint_, token, monitor) {}

HttpResponse HubClient::ask(const HttpRequest& request) {
  HttpResponse response;
  http_.with_retries([&] { response = http_.send(request); });
  return response;
}

void HubClient::check(const HttpResponse& response, std::string_view what) const {
  if (response.ok()) return;
  const std::string code = response.header("x-error-code");
  const std::string_view advice =
      has_token_ ? "check that your token is valid and may read it" : "give a token with --token or HF_TOKEN";
  require(code != "GatedRepo", "the repository is gated: accept its terms on its page, and {}", advice);
  require(code != "RevisionNotFound", "the repository has no such revision; check --revision");
  // The hub answers a stranger with 401 whether a repository is private or absent.
  if (code == "RepoNotFound" || response.status == 401) {
    fail("the hub has no such repository, or it is private ({}); check the spelling, or {}", explanation(response),
         advice);
  }
  require(response.status != 404, "the hub has no such {} ({})", what, explanation(response));
  fail("the hub refused ({})", explanation(response));
}

RevisionInfo HubClient::revision(const std::string& name) {
  const HttpResponse response = ask({.url = fmt("{}/revision/{}", api_url(endpoint_, id_), url_encode(name))});
  check(response, name == "main" ? "repository" : "repository or revision");
  return parse_revision_info(response.body);
}

std::optional<Listing> HubClient::tree(const std::string& commit) {
  Listing listing;
  std::string url = fmt("{}/tree/{}?recursive=true&expand=false", api_url(endpoint_, id_), commit);
  for (int page = 0; !url.empty(); ++page) {
    require(page < kMaxTreePages, "the list of files has more than {} pages", kMaxTreePages);
    const HttpResponse response = ask({.url = url});
    if (!response.ok()) return std::nullopt;
    std::ranges::move(parse_tree_page(response.body), std::back_inserter(listing));
    url = next_page(response);
  }
  return listing;
}

std::string HubClient::file_url(const std::string& commit, const std::string& path) const {
  return fmt("{}/{}/resolve/{}/{}", endpoint_, id_, commit, replace_all(url_encode(path), "%2F", "/"));
}

HubFile HubClient::describe(const std::string& commit, const std::string& path) {
  const HttpResponse response = ask({.url = file_url(commit, path), .head = true});
  check(response, fmt("file as {}", path));
  const auto either = [&](const std::string& first, const std::string& second) {
    return response.header(response.headers.contains(first) ? first : second);
  };
  const std::string etag = replace_all(replace_all(either("x-linked-etag", "etag"), "W/", ""), "\"", "");
  const int64_t size = parse_integer(either("x-linked-size", "content-length")).value_or(-1);
  require(size >= 0 && (is_commit(etag) || is_hexadecimal(etag, 64)), "the hub gave no size and hash for {}", path);
  HubFile file{.path = path, .size = static_cast<uint64_t>(size)};
  (is_commit(etag) ? file.git_id : file.sha256) = etag;
  return file;
}

void HubClient::fetch_rest(const std::string& url, uint64_t size, const fs::path& partial,
                           const std::function<void(uint64_t)>& progress) {
  const uint64_t offset = size_or_zero(partial);
  std::optional<OutputFile> output;
  const auto receive = [&](const HttpResponse& response, std::string_view bytes) {
    if (!output) {
      // A server that knows no ranges sends the whole file.
      const bool resumed = response.status == 206;
      require(!resumed || response.header("content-range").starts_with(fmt("bytes {}-", offset)),
              "the hub sent another part of the file than was asked for; try --force-download");
      output.emplace(partial, resumed ? OutputFile::Mode::append : OutputFile::Mode::replace);
    }
    if (output->size() + bytes.size() > size) {
      fs::remove(partial);
      fail("the hub sent more than the {} bytes that it lists", size);
    }
    output->write(bytes);
    progress(output->size());
  };
  try {
    check(http_.send({.url = url, .offset = offset, .receive = receive}), "file");
  } catch (const TransientError&) {
    if (size_or_zero(partial) >= offset + kRealProgress) return;
    throw;
  }
  if (size_or_zero(partial) < size) {
    throw TransientError(fmt("the hub sent {} of the {} bytes that it lists", size_or_zero(partial), size));
  }
}

void HubClient::download(const std::string& commit, const HubFile& file, const fs::path& partial,
                         const std::function<void(uint64_t)>& progress) {
  if (size_or_zero(partial) > file.size) fs::remove(partial);
  // What an earlier run left may be damaged, so a wrong hash then earns a fresh start.
  for (int tries = size_or_zero(partial) > 0 ? 2 : 1; tries > 0; --tries) {
    while (size_or_zero(partial) < file.size) {
      http_.with_retries([&] {
        if (size_or_zero(partial) < file.size) fetch_rest(file_url(commit, file.path), file.size, partial, progress);
      });
    }
    OutputFile(partial, OutputFile::Mode::append).finish();
    if (has_listed_hash(partial, file, *monitor_)) return;
    fs::remove(partial);
  }
  fail("what arrived does not have the hash that the hub lists, and was thrown away; run again, or try another mirror");
}

}  // namespace voxport
