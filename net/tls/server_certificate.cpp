#include "net/tls/server_certificate.hpp"

#include "core/base/read_file.hpp"
#include "core/telemetry/log.hpp"

namespace eddy::net {
namespace {

constexpr std::chrono::seconds check_interval{1};

result<std::string> read_pem(const std::string& path) {
  auto contents = read_file(path);
  if (!contents) return fail(contents.error());
  // An empty list of roots would stop asking callers for a certificate.
  if (contents->empty()) return fail(fault::invalid, path + " is empty");
  return std::move(*contents);
}

}  // namespace

result<std::shared_ptr<server_certificate>> server_certificate::load(
    const plugin::listen_settings& listener) {
  auto loaded = std::make_shared<server_certificate>();
  loaded->paths_ = listener.certificates;
  if (loaded->paths_.empty()) loaded->paths_.push_back({listener.cert_file, listener.key_file});
  loaded->identities_.resize(loaded->paths_.size());
  loaded->client_ca_file_ = listener.client_ca_file;
  loaded->ciphers_ = listener.ciphers;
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
  return client_roots_;
}

result<tls_identity> server_certificate::read_identity(std::size_t index) const {
  const auto& files = paths_[index];
  auto chain = read_pem(files.cert_file);
  if (!chain) return fail(chain.error());
  auto key = read_pem(files.key_file);
  if (!key) return fail(key.error());
  tls_identity fresh{std::move(*chain), std::move(*key), {}};
  if (fresh == identities_[index]) return fresh;
  if (const auto tried = tls_context::server({&fresh, 1}, {}); !tried) {
    return fail(fault::invalid, files.cert_file + ": " + tried.error().summary);
  }
  return fresh;
}

// A certificate that cannot be used keeps its last contents, and the others are still renewed.
result<void> server_certificate::reload() {
  result<void> first_failure;
  auto identities = identities_;
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    if (auto fresh = read_identity(i)) {
      identities[i] = std::move(*fresh);
    } else if (identities[i].chain.empty()) {
      return fail(fresh.error());
    } else if (first_failure) {
      first_failure = fail(fresh.error());
    }
  }
  auto roots = client_ca_file_.empty() ? result<std::string>{} : read_pem(client_ca_file_);
  if (!roots) return fail(roots.error());
  if (identities == identities_ && *roots == client_roots_) return first_failure;
  auto made = tls_context::server(identities, *roots, ciphers_);
  if (!made) return fail(fault::invalid, paths_.front().cert_file + ": " + made.error().summary);
  const std::lock_guard lock{mutex_};
  identities_ = std::move(identities);
  client_roots_ = std::move(*roots);
  settings_ = std::move(*made);
  return first_failure;
}

}  // namespace eddy::net
