#include "hub/client.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/files/in_pieces.h"
#include "base/files/output.h"
#include "base/hash.h"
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

// The query of `<address>; rel="next"`. The rest is of no use: mirrors pass on the hub's own address, which bypasses
// them.
std::string next_query(const HttpResponse& response) {
  const std::string links = response.header("link");
  const size_t end = links.rfind('>', links.find("rel=\"next\""));
  const size_t start = links.rfind('<', end);
  if (links.find("rel=\"next\"") == links.npos || start == links.npos) return {};
  const std::string address = links.substr(start + 1, end - start - 1);
  require(address.find('?') != address.npos, "the list of files goes on at an address without a cursor");
  return address.substr(address.find('?'));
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
  const Bytes bytes = Bytes::map(content);
  Hasher hasher(file.sha256.empty() ? Hasher::Algorithm::sha1 : Hasher::Algorithm::sha256);
  if (file.sha256.empty()) hasher.add(fmt("blob {}", bytes.size()) + '\0');
  read_in_pieces(bytes, monitor, [&](std::string_view piece) { hasher.add(piece); });
  return hasher.finish() == file.etag();
}

}  // namespace

HubClient::HubClient(std::string endpoint, const HubToken& token, std::string id, Monitor& monitor)
    : endpoint_(std::move(endpoint)),
      id_(std::move(id)),
      token_origin_(token.origin),
      monitor_(&monitor),
      http_(endpoint_, token.secret, monitor) {}

HttpResponse HubClient::send(const HttpRequest& request) {
  HttpResponse response = http_.send(request);
  // A token that is valid, but may not read a repository, gets 403 or 404.
  if (response.status != 401 || !http_.has_token()) return response;
  const std::string words = explanation(response);
  const bool expired = ascii_lower(words).find("expired") != std::string::npos;
  token_refusal_ = fmt("{} {} ({})", token_origin_, expired ? "has expired" : "is wrong, revoked or expired", words);
  http_.forget_token();
  response = http_.send(request);
  if (response.ok()) monitor_->note(fmt("Going on without a token, since {}.", token_refusal_));
  return response;
}

HttpResponse HubClient::ask(const HttpRequest& request) {
  HttpResponse response;
  http_.with_retries([&] { response = send(request); });
  return response;
}

void HubClient::check(const HttpResponse& response, std::string_view what) const {
  if (response.ok()) return;
  const std::string code = response.header("x-error-code");
  std::string advice =
      http_.has_token() ? fmt("check that {} may read it", token_origin_) : "give a token with `token` or HF_TOKEN";
  if (!token_refusal_.empty()) advice = fmt("give a new token, since {}", token_refusal_);
  require(code != "GatedRepo", "the repository is gated: accept its terms on its page, and {}", advice);
  require(code != "RevisionNotFound", "the repository has no such revision; check `revision`");
  // The hub answers an anonymous request with 401 whether a repository is private or absent.
  if (code == "RepoNotFound" || response.status == 401) {
    const std::string similar = similar_id(id_);
    fail("the hub has no such repository, or it is private ({}); check the spelling{}, or {}", explanation(response),
         similar.empty() ? "" : fmt(" (did you mean {}?)", similar), advice);
  }
  require(response.status != 404, "the hub has no such {} ({})", what, explanation(response));
  fail("the hub refused ({})", explanation(response));
}

RevisionInfo HubClient::revision(const std::string& name) {
  const HttpResponse response = ask({.url = fmt("{}/revision/{}", api_url(endpoint_, id_), url_encode(name))});
  check(response, name == "main" ? "repository" : "repository or revision");
  return parse_revision_info(response.body);
}

std::optional<RevisionInfo> HubClient::find_commit(const std::string& commit) {
  const HttpResponse response = ask({.url = fmt("{}/revision/{}", api_url(endpoint_, id_), commit)});
  if (response.status == 404) return std::nullopt;
  check(response, "commit");
  return parse_revision_info(response.body);
}

TreePage HubClient::tree(const std::string& commit, const fs::path& folder, bool with_retries) {
  const std::string url =
      fmt("{}/tree/{}{}{}", api_url(endpoint_, id_), commit, folder.empty() ? "" : "/", url_encode(folder.string()));
  TreePage whole;
  std::string query = "?recursive=false&expand=false";
  for (int pages = 0; !query.empty(); ++pages) {
    require(pages < kMaxTreePages, "the list of files has more than {} pages", kMaxTreePages);
    const HttpRequest request{.url = url + query};
    const HttpResponse response = with_retries ? ask(request) : http_.send(request);
    check(response, "list of files");
    TreePage page = parse_tree_page(response.body);
    std::ranges::move(page.files, std::back_inserter(whole.files));
    std::ranges::move(page.folders, std::back_inserter(whole.folders));
    query = next_query(response);
  }
  return whole;
}

Listing HubClient::list(const RevisionInfo& revision, const fs::path& folder,
                        std::span<const std::string_view> subfolders) {
  const auto is_inner = [&](const fs::path& path) {
    return std::ranges::any_of(subfolders, [&](std::string_view name) { return path == folder / name; });
  };
  const bool is_only_way = revision.paths.empty();
  try {
    TreePage outer = tree(revision.commit, folder, is_only_way);
    for (const std::string& inner : outer.folders) {
      if (is_inner(inner))
        std::ranges::move(tree(revision.commit, inner, is_only_way).files, std::back_inserter(outer.files));
    }
    return std::move(outer.files);
  } catch (const Error& error) {
    if (is_only_way || error.kind() == ErrorKind::cancelled) throw;
  }
  Listing files = revision.paths;
  std::erase_if(files, [&](const HubFile& file) {
    const fs::path parent = fs::path(file.path).parent_path();
    return parent != folder && !is_inner(parent);
  });
  return files;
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
  require(size >= 0 && !etag.empty(), "the hub gave no size and hash for {}", path);
  HubFile file{.path = path, .size = static_cast<uint64_t>(size)};
  // Some mirrors have tags of their own.
  if (!is_commit(etag) && !is_hexadecimal(etag, 64)) {
    file.git_id = Hasher(Hasher::Algorithm::sha1).add(file_url(commit, path)).add(etag).finish();
    file.has_hash = false;
    return file;
  }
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
              "the hub sent another part of the file than was asked for; try `force_download`");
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
    check(send({.url = url, .offset = offset, .receive = receive}), "file");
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
  if (!file.has_hash) {
    monitor_->note(fmt("The hub gives no hash for {}, so only its size is checked.", file.path));
    fs::remove(partial);
  }
  // What an earlier run left may be damaged, so after a wrong hash the download starts again from zero.
  for (int tries = size_or_zero(partial) > 0 ? 2 : 1; tries > 0; --tries) {
    while (size_or_zero(partial) < file.size) {
      http_.with_retries([&] {
        if (size_or_zero(partial) < file.size) fetch_rest(file_url(commit, file.path), file.size, partial, progress);
      });
    }
    OutputFile(partial, OutputFile::Mode::append).finish();
    if (!file.has_hash || has_listed_hash(partial, file, *monitor_)) return;
    fs::remove(partial);
  }
  fail("what arrived does not have the hash that the hub lists, and was thrown away; run again, or try another mirror");
}

}  // namespace voxport
