#include "plugins/lib/archive/shipper.hpp"

#include <fmt/core.h>

#include "core/async/backoff.hpp"
#include "core/base/throttle.hpp"
#include "core/telemetry/log.hpp"
#include "plugins/lib/archive/shipped_name.hpp"
#include "plugins/lib/s3/object_fields.hpp"

namespace eddy::archive {

void shipping_fields::describe(config::spec<shipping_fields>& spec) {
  using self = shipping_fields;
  spec.include<s3::bucket_fields>();
  spec.field("prefix", &self::prefix, "The folder in the bucket. Replicas may share one.");
  spec.field("storage_class", &self::storage_class,
             "The segments' storage class. The default is `STANDARD`.");
  spec.field("period", &self::period,
             "Finishes a segment once it is this old, so that it can be shipped.")
      .min(duration{std::chrono::seconds{1}})
      .max(duration{std::chrono::hours{1}});
  spec.require("storage_class", s3::storage_class_rule,
               [](const self& s) { return s3::is_storage_class(s.storage_class); });
  spec.require("prefix", "expected up to 900 bytes of UTF-8, with no . or .. between slashes",
               [](const self& s) {
                 const auto sample = s.prefix + "/name";
                 return s.prefix.size() <= 900 && s3::object_key(sample).value_or("") == sample;
               });
}

shipper::shipper(const std::filesystem::path& folder, const shipping_fields& to,
                 s3::bucket_access bucket, metrics::meter unshipped, const plugin::host& owner)
    : folder_{folder},
      prefix_{as_key_prefix(to.prefix)},
      storage_class_{to.storage_class},
      marks_{folder, fmt::format("{}{}/{}", bucket.server.base_url(), bucket.root, prefix_)},
      client_{std::move(bucket)},
      unshipped_{std::move(unshipped)} {
  health_.open(owner.self, owner.pipeline);
  thread_ = std::thread{[this] { run(); }};
}

shipper::~shipper() {
  constexpr std::chrono::seconds drain_timeout{5};
  {
    std::unique_lock lock{mutex_};
    draining_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, drain_timeout, [this] { return ended_; });
  }
  client_.stop();
  thread_.join();
}

void shipper::wake() {
  const std::lock_guard lock{mutex_};
  woken_ = true;
  changed_.notify_all();
}

bool shipper::wait_for_work(std::optional<duration> retry_gap) {
  std::unique_lock lock{mutex_};
  if (retry_gap) {
    changed_.wait_for(lock, *retry_gap, [this] { return draining_; });
  } else {
    changed_.wait(lock, [this] { return draining_ || woken_; });
  }
  woken_ = false;
  return !draining_;
}

void shipper::run() {
  backoff gaps{std::chrono::seconds{1}, std::chrono::seconds{30}};
  // Set while shipping fails.
  std::optional<throttle> complaints;
  while (wait_for_work(complaints ? std::optional{gaps.next()} : std::nullopt)) {
    if (const auto shipped = ship_all(); !shipped) {
      // The other failures are those of the folder, or of one segment.
      const auto kind = shipped.error().kind;
      if (kind != fault::processing && kind != fault::refused) health_.report_down(shipped.error());
      if (!complaints) complaints.emplace(std::chrono::minutes{1});
      if (!complaints->try_pass()) continue;
      log::write(log::level::error, "cannot ship the archive's segments to S3",
                 {{"directory", folder_}, {"error", shipped.error().summary}});
    } else if (complaints) {
      health_.forget_failure();
      complaints.reset();
      gaps.reset();
      log::write(log::level::info, "the archive's segments are shipped to S3 again",
                 {{"directory", folder_}});
    }
  }
  if (const auto shipped = ship_all(); !shipped) {
    log::write(log::level::warn, "segments that are not shipped to S3 wait for the next start",
               {{"directory", folder_}, {"error", shipped.error().summary}});
  }
  const std::lock_guard lock{mutex_};
  ended_ = true;
  changed_.notify_all();
}

std::vector<std::filesystem::path> shipper::list_unshipped() const {
  auto paths = list_folder(folder_).segments;
  std::erase_if(paths, [this](const auto& path) {
    try {
      const auto file = segment::open(path, segment::access::read);
      return !file || !file->sealed_times() || marks_.has(path, *file);
    } catch (const std::runtime_error&) {
      return false;  // Shipping it reports the cause.
    }
  });
  return paths;
}

result<void> shipper::ship_all() try {
  marks_.remove_orphans();
  const auto paths = list_unshipped();
  unshipped_.set(std::ssize(paths));
  constexpr int max_failures_in_a_pass = 5;
  int failures = 0;
  result<void> all;
  for (const auto& path : paths) {
    if (client_.stopped()) return fail(fault::timeout, "the time for stopping is over");
    auto one = ship(path);
    if (one) {
      unshipped_.add(-1);
      continue;
    }
    // One segment that cannot be shipped must not hold up the later ones. But each attempt sends a
    // whole segment, so a pass does not try them all.
    if (one.error().outage || ++failures == max_failures_in_a_pass) return one;
    all = std::move(one);
  }
  return all;
} catch (const std::exception& thrown) {
  return fail(fault::processing, thrown.what());
}

result<void> shipper::ship(const std::filesystem::path& path) try {
  // A sealed file never changes: erasing replaces it with another.
  const auto file = segment::open(path, segment::access::read);
  const auto times = file ? file->sealed_times() : std::nullopt;
  // Another output that shares the folder may have shipped it meanwhile.
  if (!times || marks_.has(path, *file)) return {};
  if (times->first <= times->last) {
    auto body = std::make_shared<payload>();
    body->bytes = file->bytes_at(0, file->size());
    if (body->bytes.size() != file->size()) return fail(fault::processing, "a read was cut short");
    s3::request upload{.method = "PUT",
                       .key = prefix_ + shipped_name(path.filename().native(), *times),
                       .body = body,
                       .body_sha256 = s3::sha256_hex(body->bytes)};
    upload.headers.add_trusted("Content-Type", "application/zstd");
    s3::add_storage_class(storage_class_, upload.headers);
    if (auto stored = client_.send(upload); !stored) return fail(std::move(stored.error()));
  }
  marks_.add(path, *file);
  return {};
} catch (const std::exception& thrown) {
  return fail(fault::processing, thrown.what());
}

}  // namespace eddy::archive
