#include "plugins/lib/users/directory.hpp"

#include <map>
#include <unordered_map>

#include "core/telemetry/log.hpp"

namespace eddy::users {
namespace {

/// How long the old users stay valid while the files cannot be read, as when one is being copied
/// in. After that nobody is admitted, because the unreadable change might revoke a user.
constexpr duration unreadable_grace_period = std::chrono::seconds{2};
constexpr std::size_t max_cached_tokens = 4096;

struct token_hash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace

struct directory::thread_cache {
  std::uint64_t generation = 0;
  std::shared_ptr<const user_snapshot> users;
  std::unordered_map<std::string, user_snapshot::expiry, token_hash, std::equal_to<>> valid_tokens;
};

std::shared_ptr<directory> directory::of(const std::filesystem::path& data_dir) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::weak_ptr<directory>> in_use;
  const auto path = (std::filesystem::current_path() / data_dir).lexically_normal();
  const std::lock_guard lock{mutex};
  auto shared = in_use[path].lock();
  if (!shared) in_use[path] = shared = std::make_shared<directory>(path);
  return shared;
}

directory::directory(const std::filesystem::path& data_dir) : files_{data_dir} {
  reload();
  watch_.emplace(files_.folder(), [this] { reload(); });
}

const user_snapshot* directory::current() const { return local_cache().users.get(); }

std::string directory::problem() const {
  const std::lock_guard lock{mutex_};
  return problem_;
}

result<void> directory::check_token(std::string_view token) const {
  using namespace std::chrono;
  auto& [generation, users, valid_tokens] = local_cache();
  const auto cached = valid_tokens.find(token);
  if (cached != valid_tokens.end() && floor<seconds>(system_clock::now()) < cached->second)
    return {};
  if (!users) return fail(fault::unavailable, "the API users cannot be read");
  const auto end = users->check_token(token);
  if (!end) return fail(end.error());
  if (valid_tokens.size() == max_cached_tokens) valid_tokens.clear();
  valid_tokens.emplace(token, *end);
  return {};
}

directory::thread_cache& directory::local_cache() const {
  thread_local thread_cache own;
  if (own.generation != generation_.load(std::memory_order_acquire)) {
    own.valid_tokens.clear();
    const std::lock_guard lock{mutex_};
    own.generation = generation_;
    own.users = snapshot_;
  }
  return own;
}

void directory::reload() {
  try {
    auto all = files_.list();
    // With no users there are no tokens, so no key file is created.
    auto key = all.empty() ? std::string{} : files_.signing_key();
    if (!snapshot_ || all != users_ || key != signing_key_) {
      publish(std::make_shared<user_snapshot>(all, key));
      users_ = std::move(all);
      signing_key_ = std::move(key);
    }
    failing_since_.reset();
  } catch (const std::exception& thrown) {
    if (!failing_since_) failing_since_ = clock::now();
    const bool transient = snapshot_ && clock::now() - *failing_since_ < unreadable_grace_period;
    if (transient || problem_ == thrown.what()) return;
    // A problem at startup is reported by the code that reads the config.
    if (generation_ != 0) {
      log::write(log::level::error, "API users get 503 until their files can be read",
                 {{"error", thrown.what()}});
    }
    publish(nullptr, thrown.what());
  }
}

void directory::publish(std::shared_ptr<const user_snapshot> next, std::string problem) {
  static std::atomic<std::uint64_t> generations = 0;
  const std::lock_guard lock{mutex_};
  snapshot_.swap(next);
  problem_ = std::move(problem);
  generation_.store(++generations, std::memory_order_release);
}

}  // namespace eddy::users
