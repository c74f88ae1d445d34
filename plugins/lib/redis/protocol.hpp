#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/value/value.hpp"

struct redisReader;

/// RESP2, the protocol that every version of Redis and Valkey speaks.
namespace eddy::redis {

/// A command's name and arguments. Each is sent with its length, so it may hold any bytes.
class command {
 public:
  command(std::initializer_list<std::string_view> words);

  /// Adds one argument, made of both pieces.
  command& add(std::string_view text, std::string_view rest = {});
  /// Adds whole milliseconds, rounded up.
  command& add(duration span);

  void append_to(std::string& wire) const;

 private:
  std::size_t count_ = 0;
  std::string words_;
};

/// A failure's kind says what became of the command:
///
/// - `unavailable`: it did not run, and may be sent again.
/// - `delivery` or `timeout`: it may have run.
/// - `processing`: Redis refused it for what it is, as with WRONGTYPE.
///
/// For an error reply, `sensitive` is Redis's own text, which starts with its code.
using reply = result<value>;

/// Returns the code of an error reply, such as `READONLY`. Empty for any other failure.
std::string_view error_code(const error& cause);

/// Splits a connection's bytes into replies.
class reply_reader {
 public:
  static constexpr std::size_t max_reply_bytes = std::size_t{64} << 20U;

  reply_reader();

  void feed(std::string_view bytes);
  /// Returns the next reply, or nothing if it is incomplete. Fails if the bytes are not RESP or the
  /// reply is too large, after which the connection is of no use.
  result<std::optional<reply>> next();

 private:
  struct releaser {
    void operator()(redisReader* reader) const;
  };

  std::unique_ptr<redisReader, releaser> reader_;
  std::size_t fed_since_reply_ = 0;
};

}  // namespace eddy::redis
