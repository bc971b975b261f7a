#include "api/conversion.h"

#include <algorithm>

#include "base/files/output.h"
#include "base/os/system.h"
#include "bundle/bundle.h"

namespace voxport {
namespace {

// A report is given to others, often in the bundle, and a finding may quote an error that names a file by its path.
Verification without_folders(Verification verification, const fs::path& model) {
  const fs::path bundle = bundle_folder(model);
  const fs::path checkpoints = fs::path(verification.manifest.origin.checkpoint).parent_path();
  std::vector<std::string> folders;
  for (const fs::path& folder : {bundle, checkpoints, voxport_cache_folder()}) {
    if (!folder.has_relative_path()) continue;
    for (const fs::path& form : {folder, fs::absolute(folder), fs::weakly_canonical(fs::absolute(folder))}) {
      if (form.has_parent_path() && form.has_relative_path()) folders.push_back(form / "");
    }
  }
  // One may lie in another.
  std::ranges::sort(folders, std::greater(), &std::string::size);
  for (std::vector<Finding>* findings : {&verification.faults, &verification.notes}) {
    for (Finding& finding : *findings) {
      for (const std::string& folder : folders) finding.problem = replace_all(finding.problem, folder, "");
    }
  }
  return verification;
}

}  // namespace

const OptionTable<VerifyRequest>& verify_request_options() {
  using Options = VerifyRequest;
  static const auto table =
      OptionTable<Options>{option("against", &Options::against, "The bundle's checkpoint")
                               .placeholder("MODEL")
                               .by_default("the one that it was exported from")
                               .file()}
          .include(&Options::checks, verify_options())
          .add({option("report", &Options::report, "Write a page with the error by layer, the plan and the transcripts")
                    .placeholder("FILE.html")
                    .same_result()});
  return table;
}

Manifest export_model(const ModelRequest& model, const fs::path& folder, const ExportOptions& options,
                      Monitor& monitor) {
  if (folder.empty()) fail_usage("the name of the output folder is empty");
  check_export_options(options);
  require_writable_folder(folder);
  return export_model(locate(model, monitor), folder, options, monitor);
}

Verification verify_model(const ModelRequest& model, const RunOptions& run, const VerifyRequest& request,
                          Monitor& monitor) {
  const std::string& against = request.against;
  const fs::path& report = request.report;
  VerifyOptions options = request.checks;
  options.precision = run.precision;
  options.engine = run.engine;
  if (fs::is_directory(report)) fail_usage("`report` names a file, and {} is a folder", report);
  if (!report.empty() && !fs::exists(report)) require_writable_folder(fs::absolute(report).parent_path());
  options.layers |= !report.empty();

  const FindSource find_source = [&](const Manifest& manifest) -> std::optional<ModelSource> {
    ModelRequest source = model;
    source.name = against;
    source.spoken_language = manifest.source_language;
    if (against.empty() && !manifest.revision.empty()) {
      source.name = manifest.source;
      source.revision = manifest.revision;
    } else if (against.empty() && fs::exists(manifest.origin.checkpoint)) {
      source.name = manifest.origin.checkpoint;
    }
    if (source.name.empty()) return std::nullopt;
    if (source.base.empty() && fs::exists(manifest.origin.base)) source.base = manifest.origin.base;
    return with_context("its source is needed (`against` names it)", [&] { return locate(source, monitor); });
  };
  const bool is_converted = !model.name.empty() && (is_bundle(model.name) || is_table_bundle(model.name));
  const ModelSource subject = is_converted ? ModelSource{.path = model.name} : locate(model, monitor);
  if (!against.empty() && !is_converted && !is_bundle(subject.path) && !is_table_bundle(subject.path))
    fail_usage("{} is a checkpoint, whose tuned build is verified against itself; leave out `against`", model.name);
  Verification verification = verify_model(subject, find_source, options, monitor);
  if (!report.empty()) write_file(report, html_report(without_folders(verification, subject.path)));
  return verification;
}

Inspection inspect_model(const ModelRequest& model, Monitor& monitor) {
  return inspect_model(locate(model, monitor), monitor);
}

}  // namespace voxport
