// One repository, as the hub's HTTP interface shows it.
#pragma once

#include <functional>
#include <string>

#include "hub/http.h"
#include "hub/listing.h"

namespace voxport {

class HubClient {
 public:
  // An empty `token` asks as a stranger.
  HubClient(std::string endpoint, const std::string& token, std::string id, Monitor& monitor);

  RevisionInfo revision(const std::string& name);
  // None from a mirror that lacks this route.
  std::optional<Listing> tree(const std::string& commit);
  // For a file of which only the path is known.
  HubFile describe(const std::string& commit, const std::string& path);

  // Completes `partial`, which may hold a first part of the file, and checks its size and hash. `progress` is told
  // how many bytes it holds. What was fetched stays after a failure, unless it is wrong.
  void download(const std::string& commit, const HubFile& file, const fs::path& partial,
                const std::function<void(uint64_t)>& progress);

 private:
  HttpResponse ask(const HttpRequest& request);
  std::string file_url(const std::string& commit, const std::string& path) const;
  void fetch_rest(const std::string& url, uint64_t size, const fs::path& partial,
                  const std::function<void(uint64_t)>& progress);
  // Says why, unless the answer is a success. `what` is what a plain 404 means to be missing.
  void check(const HttpResponse& response, std::string_view what) const;

  std::string endpoint_;
  std::string id_;
  bool has_token_;
  Monitor* monitor_;
  Http http_;
};

}  // namespace voxport
