#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "core/plugin/input.hpp"
#include "core/plugin/registry.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/scanning/globs.hpp"
#include "plugins/lib/scanning/input_file.hpp"

namespace eddy::inputs {
namespace {

struct file_input final : plugin::source, scanning::scanner_fields {
  std::vector<std::string> patterns;
  bool deletes = false;

  static void describe(plugin::spec<file_input>& spec) {
    spec.name("file").summary(
        "[Reads files](files.md) one after another, and then ends. It sets the metadata `path`, "
        "`mod_time` and `mod_time_unix`. A file that cannot be read to its end is kept and logged, "
        "and the pipeline fails once the other files are done.");
    spec.field("paths", &file_input::patterns,
               "Files, or patterns with `*`, `?`, `[a-z]` and `**`, which are matched at start.")
        .required()
        .not_empty();
    spec.include<scanning::scanner_fields>();
    spec.field("delete_on_finish", &file_input::deletes,
               "Deletes a file once all its messages are delivered or moved to the dead letters, "
               "unless the file has changed meanwhile.");
    spec.field("auto_replay_nacks", &file_input::retries_failures, retries_failures_doc);
    spec.warn("paths", "names a file that does not exist", [](const file_input& self) {
      return self.deletes || std::ranges::all_of(self.patterns, [](const std::string& one) {
               std::error_code ignored;
               return scanning::has_wildcards(one) || std::filesystem::exists(one, ignored);
             });
    });
  }

  std::vector<std::string_view> metadata_keys() const override {
    return {"path",       "mod_time",  "mod_time_unix",   "archive_filename", "csv_row",
            "row_number", "row_empty", "row_parse_error", "row_text"};
  }

  void open(const plugin::host& /*here*/) override { reader_ = std::make_shared<reader>(); }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    if (!paths_) {
      paths_ = co_await off_shard(here, [&] { return scanning::expand_globs(patterns); });
      if (paths_->empty()) here.log(log::level::warn, "no file matches paths");
    }
    while (ready_.empty() && !may_stop_now() && current_ < paths_->size()) {
      auto reading = read_more(origin->policy->limits, here);
      co_await reading;
    }
    if (ready_.empty() || may_stop_now()) co_return std::nullopt;

    auto& file = unsettled_.at(current_);
    ++file.unacknowledged;
    origin->receipt = current_;
    metadata keys{origin};
    keys.set("path", file.version.path);
    keys.set("mod_time", file.modified);
    keys.set("mod_time_unix", file.version.status.st_mtim.tv_sec);
    auto messages = scanning::to_messages(std::move(ready_.front()), keys);
    ready_.pop_front();
    co_return messages;
  }

  future<void> acknowledge(delivery job, outcome ended, const plugin::host& here) override {
    auto& file = unsettled_.at(job.origin->receipt);
    --file.unacknowledged;
    file.all_delivered =
        file.all_delivered && (!ended.failure || ended.failure->state == disposal::set_aside);
    return settle(job.origin->receipt, here);
  }

  void stop() override {
    stopped_ = true;
    reader_->stop.fire();
  }

  future<void> close(const plugin::host& here) override {
    if (failed_files_ != 0) {
      here.pipeline.abort(fmt::format("{}: {} of {} files could not be read to the end; {}",
                                      here.self.name(), failed_files_, paths_->size(),
                                      first_problem_));
    }
    co_return;
  }

 private:
  struct reader {
    scanning::stop_signal stop;
    std::unique_ptr<scanning::input_file> file;
    net::thread_pool thread{1};
  };

  struct progress {
    scanning::file_version version;
    value modified;
    std::size_t unacknowledged = 0;
    bool reading = true;
    bool all_delivered = true;
  };

  template <class Function>
  offload<Function> off_shard(const plugin::host& here, Function function) {
    return {here.loop, &reader_->thread, std::move(function)};
  }

  /// Returns true if the input is stopping and may discard what it has read ahead. A regular file
  /// can be read again, but a pipe cannot.
  bool may_stop_now() const {
    return stopped_ && (!reader_->file || S_ISREG(reader_->file->version.status.st_mode));
  }

  /// Takes one step: opens the current file, fills `ready_` from it, or moves to the next file.
  future<void> read_more(const limits& bounds, const plugin::host& here) {
    auto& file = reader_->file;
    if (!file) {
      const auto& path = (*paths_)[current_];
      auto opened = co_await off_shard(
          here, [&] { return scanning::input_file::open(path, to_scan_config(), bounds); });
      begin_file(std::move(opened), path, here);
      co_return;
    }
    auto taken = co_await off_shard(here, [&] { return file->active_scan.take(reader_->stop); });
    if (taken) ready_ = std::move(*taken);
    if (!ready_.empty()) co_return;
    if (!taken) report(taken.error().summary, here);

    auto& state = unsettled_.at(current_);
    state.reading = false;
    state.all_delivered = state.all_delivered && file->active_scan.ended();
    file.reset();
    auto settling = settle(current_++, here);
    co_await settling;
  }

  void begin_file(result<std::unique_ptr<scanning::input_file>> opened, const std::string& path,
                  const plugin::host& here) {
    if (opened && *opened) {
      reader_->file = std::move(*opened);
      const auto& version = reader_->file->version;
      unsettled_[current_] = {version, to_text(timestamp{version.status.st_mtim.tv_sec})};
      return;
    }
    ++current_;
    if (opened && deletes) {
      here.log(log::level::warn, "a file is gone, and is taken as done", nullptr, {{"file", path}});
    } else {
      report(opened ? path + ": there is no such file" : opened.error().summary, here);
    }
  }

  void report(const std::string& problem, const plugin::host& here) {
    if (failed_files_++ == 0) first_problem_ = problem;
    here.log(log::level::error, "cannot read the rest of a file", nullptr, {{"error", problem}});
  }

  future<void> settle(std::size_t index, const plugin::host& here) {
    if (const auto& state = unsettled_.at(index); state.reading || state.unacknowledged != 0) {
      co_return;
    }
    const auto done = std::move(unsettled_.extract(index).mapped());
    if (!deletes || !done.all_delivered) co_return;
    // Use the blocking pool, because the reader's thread may be blocked on a pipe.
    const auto removed = co_await offload{here.loop, &here.loop.blocking_pool(),
                                          [&] { return done.version.remove(); }};
    if (!removed) {
      here.log(log::level::warn, "a file was not deleted", nullptr,
               {{"error", removed.error().summary}});
    }
  }

  std::shared_ptr<reader> reader_;
  std::optional<std::vector<std::string>> paths_;
  std::size_t current_ = 0;
  std::deque<scanning::record_group> ready_;
  /// The files that are being read or delivered, by their index in `paths_`.
  std::map<std::size_t, progress> unsettled_;
  std::size_t failed_files_ = 0;
  std::string first_problem_;
  bool stopped_ = false;
};

}  // namespace

void add_file(plugin::registry& registry) { registry.add<file_input>(); }

}  // namespace eddy::inputs
