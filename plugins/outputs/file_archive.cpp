#include <unistd.h>

#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "core/value/json.hpp"
#include "net/loop/timer.hpp"
#include "plugins/lib/archive/folder_writer.hpp"
#include "plugins/lib/archive/record.hpp"
#include "plugins/lib/archive/shipper.hpp"
#include "plugins/lib/files/group_commit.hpp"
#include "plugins/lib/files/write_breaker.hpp"
#include "store/durable_file.hpp"

namespace eddy::outputs {
namespace {

constexpr metrics::family unshipped_segments{"eddy_archive_unshipped_segments",
                                             metrics::kind::gauge,
                                             "Finished segments that are not in S3 yet."};

/// Gathers messages into blocks. A reader holds a block in memory, and damage costs a whole one.
class block_builder {
 public:
  result<void> add(const message& one) {
    const auto document = one.json();
    if (!document) return fail(document.error());
    const auto text = one.text().value();
    const bool one_line = text.find_first_of("\r\n") == std::string_view::npos;
    lines_.append(one_line ? text : std::string_view{json::write(**document)}).push_back('\n');
    const auto time =
        archive::parse_time(member_of(**document, "time").text()).value_or(unix_milliseconds());
    block_times_.include({time, time});
    times.include({time, time});
    if (lines_.size() >= max_block_bytes) end_block();
    return {};
  }

  void end_block() {
    if (lines_.empty()) return;
    blocks += archive::encode_block(lines_, std::exchange(block_times_, {}));
    lines_.clear();
  }

  std::string blocks;
  archive::time_span times;

 private:
  static constexpr std::size_t max_block_bytes = std::size_t{64} << 10U;

  std::string lines_;
  archive::time_span block_times_;
};

struct file_archive final : plugin::output, archive::folder_fields {
  std::optional<archive::shipping_fields> s3;

  static void describe(plugin::spec<file_archive>& spec) {
    spec.name("file_archive")
        .summary(
            "Stores JSON messages in a folder of compressed segments, for "
            "[`eddy archive`](searching.md) and [`eddy replay`](replay.md). It acknowledges them "
            "once they are synced to disk. Only their owner can read the files.");
    spec.field("directory", &file_archive::directory, "The folder. It is created if it is missing.")
        .required()
        .not_empty();
    spec.field("keep", &file_archive::keep,
               "Removes a segment once all its records are older than this. By default, age "
               "removes nothing.")
        .min(duration{std::chrono::seconds{1}});
    spec.field("max_bytes", &file_archive::max_bytes,
               "Removes the oldest segments while the folder is larger than this. By default, size "
               "removes nothing.")
        .bytes()
        .min(std::size_t{64} << 10U);
    spec.field("s3", &file_archive::s3,
               "[Ships](s3.md#an-archive-in-s3) each finished segment to a bucket. `keep` then "
               "removes only segments that are shipped.");
  }

  plugin::output_traits traits() const override { return {.once = true}; }

  std::optional<error> refusal(const batch* /*messages*/) const override {
    if (!breaker.is_open()) return std::nullopt;
    return error{fault::unavailable, "the last write to the archive failed"};
  }

  void open(const plugin::output_host& host) override {
    const plugin::host& here = host;
    const auto path = (std::filesystem::path{directory} / "").parent_path();
    if (!store::create_folder(path, true) || ::access((path / ".").c_str(), W_OK) != 0) {
      throw std::runtime_error{"cannot write to the folder " + directory + ": " + describe_errno()};
    }
    if (s3) start_shipping(path, here);
    folder = std::make_shared<archive::folder_writer>(
        path, *this, shipper ? std::optional{shipper->marks()} : std::nullopt);
    commits = std::make_shared<committer>(
        here.loop, [this, here](const auto& group) { return write_group(group, here); });
    commits->thread().post([this, here] { maintain(&archive::folder_writer::recover, here); });
    upkeep = std::make_shared<net::timer>(here.loop, [this, here] {
      commits->thread().post(
          [this, here] { maintain(&archive::folder_writer::remove_expired, here); });
      if (!keep && !s3) return;
      upkeep->set(from_now(std::min<duration>(segment_age(), std::chrono::minutes{1})));
    });
    upkeep->set(clock::now());
  }

  void start_shipping(const std::filesystem::path& path, const plugin::host& here) {
    longest_open = s3->period;
    // Its thread can take seconds to end, which a shard must not wait for.
    const auto end_elsewhere = [pool = &here.loop.blocking_pool()](archive::shipper* ended) {
      pool->post([owned = std::shared_ptr<archive::shipper>{ended}]() mutable { owned.reset(); });
    };
    auto made = std::make_unique<archive::shipper>(path, *s3, s3->locate(),
                                                   here.meter(unshipped_segments), here);
    shipper = {made.release(), end_elsewhere};
  }

  future<outcome> write(delivery job, const plugin::output_host& /*here*/) override {
    return commits->add(std::move(job));
  }

  std::vector<outcome> write_group(const std::vector<delivery>& group,
                                   const plugin::host& here) const {
    std::vector<outcome> outcomes;
    result<void> written;
    try {
      block_builder made;
      for (const auto& job : group) outcomes.push_back(add_messages(job, made));
      made.end_block();
      if (!made.blocks.empty()) written = folder->append(made.blocks, made.times);
    } catch (const std::exception& thrown) {
      written = fail(fault::delivery, thrown.what());
    }
    breaker.note_write(!written);
    if (!written) outcomes.assign(group.size(), outcome::failed(written.error()));
    if (folder->has_rolled()) maintain(&archive::folder_writer::remove_expired, here);
    return outcomes;
  }

  static outcome add_messages(const delivery& job, block_builder& made) {
    for (const auto& one : job.messages) {
      // A request is stored whole or not at all.
      const auto document = one.json();
      if (!document && !job.origin->fails_by_message()) return outcome::failed(document.error());
    }
    message_failures failures(job.messages.size());
    for (std::size_t i = 0; i < failures.size(); ++i) {
      if (auto added = made.add(job.messages[i]); !added) {
        failures[i] = std::make_shared<error>(std::move(added.error()));
      }
    }
    return outcome::of_each(std::move(failures));
  }

  void maintain(void (archive::folder_writer::*task)(), const plugin::host& here) const {
    try {
      std::invoke(task, *folder);
    } catch (const std::exception& thrown) {
      here.log(log::level::error, "cannot maintain the archive's folder", nullptr,
               {{"error", thrown.what()}});
    }
    if (shipper) shipper->wake();
  }

  using committer = files::group_commit<delivery, outcome>;

  files::write_breaker breaker;
  std::shared_ptr<archive::shipper> shipper;
  std::shared_ptr<archive::folder_writer> folder;
  /// After `shipper` and `folder`, so that its thread has ended before they do.
  std::shared_ptr<committer> commits;
  std::shared_ptr<net::timer> upkeep;
};

}  // namespace

void add_file_archive(plugin::registry& registry) { registry.add<file_archive>(); }

}  // namespace eddy::outputs
