#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "store/versioned_file.hpp"

namespace eddy::users {

/// An API user, as it is stored.
struct user {
  std::string name;
  std::string client_id;
  std::string secret_hash;
  /// Changes with each new secret. A token carries this ID, so rotating the secret invalidates it.
  std::string secret_id;
  std::string created;
  std::string secret_created;

  bool operator==(const user&) const = default;
};

/// A user's client credentials.
struct client_credentials {
  std::string client_id;
  std::string client_secret;
};

/// Hashes a secret for storage. A secret is 256 random bits, so a slow hash would add no
/// protection.
std::string hash_of_secret(std::string_view secret);

/// Reads and writes the API users of one data directory, and the key that signs their tokens.
///
/// Any number of processes may use the files at once. Every call blocks, and throws
/// `std::runtime_error` on failure.
class user_files {
 public:
  explicit user_files(const std::filesystem::path& data_dir);

  const std::filesystem::path& folder() const { return folder_; }

  std::vector<user> list() const;

  /// Returns the key that signs tokens, creating it if there is none.
  std::string signing_key() const;

  client_credentials add(const std::string& name) const;
  client_credentials rotate(const std::string& name) const;
  void revoke(const std::string& name) const;

 private:
  using edit = std::function<void(std::vector<user>& all, std::vector<user>::iterator named)>;

  void change(const std::string& name, const edit& apply) const;
  void save(const std::vector<user>& all) const;

  std::filesystem::path folder_;
  store::versioned_file user_file_;
  store::versioned_file key_file_;
};

}  // namespace eddy::users
