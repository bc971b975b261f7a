// One repository, as the hub's HTTP interface shows it.
#pragma once

#include <functional>
#include <string>

#include "hub/http.h"
#include "hub/listing.h"

namespace voxport {

struct HubToken {
  std::string secret;       // Empty for anonymous requests.
  std::string_view origin;  // As in "the token in HF_TOKEN".
};

class HubClient {
 public:
  // If the hub refuses the token, it is asked again without, which is enough for a public repository.
  HubClient(std::string endpoint, const HubToken& token, std::string id, Monitor& monitor);

  void set_longest_pause(double seconds) { http_.set_longest_pause(seconds); }

  RevisionInfo revision(const std::string& name);
  // None if the repository's history has lost it.
  std::optional<RevisionInfo> find_commit(const std::string& commit);
  // The files in `folder` and in its `subfolders`. Where the hub cannot list a folder, as some mirrors cannot, only
  // their paths are known.
  Listing list(const RevisionInfo& revision, const fs::path& folder, std::span<const std::string_view> subfolders);
  // For a file of which only the path is known.
  HubFile describe(const std::string& commit, const std::string& path);

  // Completes `partial`, which may hold a first part of the file, and checks its size and hash. `progress` is told
  // how many bytes it holds. What was fetched stays after a failure, unless it is wrong.
  void download(const std::string& commit, const HubFile& file, const fs::path& partial,
                const std::function<void(uint64_t)>& progress);

 private:
  HttpResponse send(const HttpRequest& request);
  // With retries.
  HttpResponse ask(const HttpRequest& request);
  TreePage tree(const std::string& commit, const fs::path& folder, bool with_retries);
  std::string file_url(const std::string& commit, const std::string& path) const;
  void fetch_rest(const std::string& url, uint64_t size, const fs::path& partial,
                  const std::function<void(uint64_t)>& progress);
  // Says why, unless the answer is a success. `what` is what a plain 404 means to be missing.
  void check(const HttpResponse& response, std::string_view what) const;

  std::string endpoint_;
  std::string id_;
  std::string_view token_origin_;
  std::string token_refusal_;  // Empty unless the hub refused it.
  Monitor* monitor_;
  Http http_;
};

}  // namespace voxport
