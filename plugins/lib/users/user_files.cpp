#include "plugins/lib/users/user_files.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <sys/file.h>

#include "core/base/file_descriptor.hpp"
#include "core/crypto/hashing.hpp"
#include "core/encoding/base64.hpp"
#include "core/telemetry/log.hpp"
#include "store/data_dir.hpp"

namespace eddy::users {
namespace {

using std::filesystem::path;

constexpr int format_version = 1;
constexpr std::size_t secret_bytes = 32;
constexpr std::size_t id_bytes = 12;

constexpr std::array<std::pair<std::string_view, std::string user::*>, 6> stored_fields{{
    {"name", &user::name},
    {"client_id", &user::client_id},
    {"secret_sha256", &user::secret_hash},
    {"secret_id", &user::secret_id},
    {"created", &user::created},
    {"secret_created", &user::secret_created},
}};

template <class T>
T or_throw(result<T> outcome) {
  if (!outcome) throw std::runtime_error{outcome.error().summary};
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

[[noreturn]] void refuse_file(const store::versioned_file& file, std::string_view why) {
  throw std::runtime_error{file.unusable(why).value().summary};
}

/// Locks out other writers until the returned descriptor is closed. Readers need no lock, because
/// files are replaced atomically.
file_descriptor lock_folder(const path& folder) {
  const auto file = folder / "lock";
  auto lock = store::open_private(file);
  while (::flock(lock.get(), LOCK_EX) != 0) {
    if (errno == EINTR) continue;
    throw std::system_error{errno, std::generic_category(), "cannot lock " + file.string()};
  }
  return lock;
}

void check_name(std::string_view name) {
  constexpr std::size_t longest = 128;
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._@+-";
  if (name.empty() || name.size() > longest || name.find_first_not_of(allowed) != name.npos) {
    throw std::runtime_error{"a user's name is 1 to 128 letters, digits and . _ @ + -"};
  }
}

client_credentials give_new_secret(user& owner) {
  client_credentials fresh{owner.client_id, crypto::random_hex(secret_bytes)};
  owner.secret_hash = hash_of_secret(fresh.client_secret);
  owner.secret_id = crypto::random_hex(id_bytes);
  owner.secret_created = log::time_now();
  return fresh;
}

}  // namespace

std::string hash_of_secret(std::string_view secret) {
  return base64_encode(crypto::fingerprint{secret}.bytes());
}

user_files::user_files(const path& data_dir)
    : folder_{data_dir / "users"},
      user_file_{folder_ / "users.json", "users", format_version},
      key_file_{folder_ / "signing-key.json", "key", format_version} {}

std::vector<user> user_files::list() const {
  const auto entries = or_throw(user_file_.load());
  if (entries.is_null()) return {};
  if (!entries.is_array()) refuse_file(user_file_, "it has no list of users");
  std::vector<user> all;
  for (const auto& entry : entries.items()) {
    auto& next = all.emplace_back();
    for (const auto& [key, member] : stored_fields) {
      const auto* field = entry.find(key);
      if (field == nullptr || field->text().empty()) {
        refuse_file(user_file_, fmt::format("user number {} has no {}", all.size(), key));
      }
      next.*member = field->text();
    }
  }
  return all;
}

std::string user_files::signing_key() const {
  auto key = or_throw(key_file_.load());
  if (key.is_null()) {
    const auto lock = lock_folder(folder_);
    key = or_throw(key_file_.load());
    if (key.is_null()) {
      key = crypto::random_hex(secret_bytes);
      or_throw(key_file_.save(key));
    }
  }
  if (key.text().size() < secret_bytes) refuse_file(key_file_, "its key has under 32 characters");
  return std::string{key.text()};
}

client_credentials user_files::add(const std::string& name) const {
  check_name(name);
  // Create the key now, so that it can be copied to replicas along with the users.
  signing_key();
  const auto lock = lock_folder(folder_);
  auto all = list();
  if (std::ranges::find(all, name, &user::name) != all.end()) {
    throw std::runtime_error{
        fmt::format("the user {0} exists; for a new secret, run: eddy users rotate {0}", name)};
  }
  auto& added = all.emplace_back(user{name, crypto::random_hex(id_bytes)});
  auto fresh = give_new_secret(added);
  added.created = added.secret_created;
  save(all);
  return fresh;
}

client_credentials user_files::rotate(const std::string& name) const {
  client_credentials fresh;
  change(name, [&](auto& /*all*/, auto named) { fresh = give_new_secret(*named); });
  return fresh;
}

void user_files::revoke(const std::string& name) const {
  change(name, [](auto& all, auto named) { all.erase(named); });
}

void user_files::change(const std::string& name, const edit& apply) const {
  check_name(name);
  // A mistyped data directory must not be created just to be locked.
  const auto lock = std::filesystem::exists(folder_) ? lock_folder(folder_) : file_descriptor{};
  auto all = lock ? list() : std::vector<user>{};
  const auto named = std::ranges::find(all, name, &user::name);
  if (named == all.end()) {
    throw std::runtime_error{
        fmt::format("there is no user {} in {}", name, user_file_.path().string())};
  }
  apply(all, named);
  save(all);
}

void user_files::save(const std::vector<user>& all) const {
  value::array entries;
  for (const auto& one : all) {
    auto& entry = entries.emplace_back(value::object{});
    for (const auto& [key, member] : stored_fields) entry.set(key, one.*member);
  }
  or_throw(user_file_.save(std::move(entries)));
}

}  // namespace eddy::users
