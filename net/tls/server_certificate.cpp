#include "net/tls/server_certificate.hpp"

#include "core/base/read_file.hpp"
#include "core/telemetry/log.hpp"

namespace eddy::net {
namespace {

constexpr std::chrono::seconds check_interval{1};

}  // namespace

result<std::shared_ptr<server_certificate>> server_certificate::load(files paths) {
  auto loaded = std::make_shared<server_certificate>();
  loaded->paths_ = std::move(paths);
  if (auto first = loaded->reload(); !first) return fail(first.error());
  loaded->next_check_ = from_now(check_interval);
  return loaded;
}

tls_context server_certificate::current(scheduler& loop) {
  auto due = next_check_.load();
  if (clock::now() >= due && next_check_.compare_exchange_strong(due, never)) {
    loop.blocking_pool().post([self = shared_from_this()] {
      if (const auto renewed = self->reload(); !renewed) {
        log::write(log::level::warn, "keeping the current certificate",
                   {{"error", renewed.error().summary}});
      }
      self->next_check_ = from_now(check_interval);
    });
  }
  const std::lock_guard lock{mutex_};
  return settings_;
}

std::string server_certificate::client_roots() {
  const std::lock_guard lock{mutex_};
  return contents_.client_roots;
}

result<void> server_certificate::reload() {
  files fresh;
  for (const auto file : {&files::chain, &files::key, &files::client_roots}) {
    if ((paths_.*file).empty()) continue;
    auto contents = read_file(paths_.*file);
    if (!contents) return fail(contents.error());
    // An empty list of roots would stop asking callers for a certificate.
    if (contents->empty()) return fail(fault::invalid, paths_.*file + " is empty");
    fresh.*file = std::move(*contents);
  }
  if (fresh == contents_) return {};
  auto made = tls_context::server({fresh.chain, fresh.key, {}}, fresh.client_roots);
  if (!made) return fail(fault::invalid, paths_.chain + ": " + made.error().summary);
  const std::lock_guard lock{mutex_};
  contents_ = std::move(fresh);
  settings_ = std::move(*made);
  return {};
}

}  // namespace eddy::net
