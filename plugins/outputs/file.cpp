#include "bloblang/batch_memo.hpp"
#include "bloblang/config.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "net/http/url.hpp"
#include "plugins/lib/files/file_writer.hpp"
#include "plugins/lib/files/write_breaker.hpp"

namespace eddy::outputs {
namespace {

struct file final : plugin::output {
  bloblang::interpolation path;
  std::string codec = "lines";
  bool owner_only = false;

  static void describe(plugin::spec<file>& spec) {
    spec.name("file").summary(
        "Writes messages to a file, and acknowledges them once they are synced to disk. The file "
        "may be rotated at any time.");
    spec.field("path", &file::path,
               "The file's path. Missing folders are created. An interpolated value cannot add a "
               "`.` or `..` segment, and the file must stay under the folder that precedes the "
               "value, the working directory or `file_roots`.")
        .required()
        .not_empty();
    files::declare_codec(spec, &file::codec);
    spec.field("private", &file::owner_only, "Creates files that only their owner can read.");
  }

  plugin::output_traits traits() const override { return {.once = true}; }

  std::optional<error> refusal(const batch* /*messages*/) const override {
    if (!breaker.is_open()) return std::nullopt;
    return error{fault::unavailable, "the last write to a file failed"};
  }

  void open(const plugin::output_host& here) override {
    auto format = files::format_of(codec).value();
    format.private_files = owner_only;
    format.computed_paths = !path.constant();
    format.roots = here.pipeline.policy->file_roots;
    writer = std::make_shared<files::file_writer>(here.loop, std::move(format));
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    message_failures failures;
    auto records = co_await compute(here.loop, path.reads_body() && heavy(job.messages),
                                    [&] { return records_for(job.messages, failures); });
    auto unnamed = outcome::of_each(std::move(failures));
    if (unnamed.failure && (records.empty() || !job.origin->fails_by_message())) {
      if (!job.origin->fails_by_message()) unnamed.by_message.clear();
      co_return unnamed;
    }
    auto writing = writer->write(std::move(records));
    auto written = co_await writing;
    const bool broken = !written && !written.error().permanent() && path.constant();
    breaker.note_write(broken);
    if (written) co_return unnamed;
    if (broken) written.error().summary.append(": ").append(*path.constant());
    co_return outcome::failed(std::move(written.error()));
  }

  std::vector<files::file_writer::record> records_for(const batch& messages,
                                                      message_failures& failures) const {
    const bloblang::batch_memo memo;
    std::vector<files::file_writer::record> records;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      auto record = record_for(messages, i);
      if (record) {
        records.push_back(std::move(*record));
        continue;
      }
      failures.resize(messages.size());
      failures[i] = std::make_shared<error>(std::move(record.error()));
    }
    return records;
  }

  result<files::file_writer::record> record_for(const batch& messages, std::size_t index) const {
    std::string name;
    auto computed_from = std::string::npos;
    for (const auto& part : path.parts()) {
      const auto text = part.evaluate(messages, index);
      if (!text) return fail(text.error());
      if (part.from_message() && computed_from == std::string::npos) {
        computed_from = name.rfind('/') + 1;
      }
      name += *text;
    }
    const auto computed = std::string_view{name}.substr(std::min(computed_from, name.size()));
    if (net::has_dot_segment(computed) || name.empty() ||
        (name.ends_with('/') && !path.constant()) || name.find('\0') != std::string::npos) {
      return fail(fault::invalid, "a value in the file's path leaves its folder or names no file");
    }
    return files::file_writer::record{std::move(name), messages[index], computed_from};
  }

  files::write_breaker breaker;
  std::shared_ptr<files::file_writer> writer;
};

}  // namespace

void add_file(plugin::registry& registry) { registry.add<file>(); }

}  // namespace eddy::outputs
