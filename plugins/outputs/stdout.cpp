#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/files/file_writer.hpp"

namespace eddy::outputs {
namespace {

struct stdout_output final : plugin::output {
  std::string codec = "lines";

  static void describe(plugin::spec<stdout_output>& spec) {
    spec.name("stdout").summary(
        "Writes messages to standard output. If the pipe is closed, eddy exits with status 1.");
    files::declare_codec(spec, &stdout_output::codec);
  }

  plugin::output_traits traits() const override { return {.once = true}; }

  void open(const plugin::output_host& here) override {
    writer = std::make_shared<files::file_writer>(here.loop, files::format_of(codec).value());
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    std::vector<files::file_writer::record> records;
    for (auto& one : job.messages) records.push_back({"", std::move(one)});
    auto writing = writer->write(std::move(records));
    const auto written = co_await writing;
    if (written) co_return outcome{};
    if (written.error().kind == fault::refused) here.pipeline.abort(written.error().summary);
    co_return outcome::failed(written.error());
  }

  std::shared_ptr<files::file_writer> writer;
};

}  // namespace

void add_stdout(plugin::registry& registry) { registry.add<stdout_output>(); }

}  // namespace eddy::outputs
