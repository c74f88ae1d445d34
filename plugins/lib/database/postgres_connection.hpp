#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/base/time.hpp"

struct pg_conn;
struct pg_result;

namespace eddy::database::postgres {

/// Returns what is wrong with a connection string, without quoting it.
std::optional<std::string> dsn_problem(const std::string& dsn);

struct libpq_deleter {
  void operator()(pg_conn* handle) const;
  void operator()(pg_result* handle) const;
};

using reply = std::unique_ptr<pg_result, libpq_deleter>;

/// A libpq connection on which no wait is endless.
class connection {
 public:
  /// Thrown when the connection fails or stays silent. It is then of no more use.
  struct lost {
    error cause;
  };

  static result<connection> open(const std::string& dsn);

  pg_conn* get() const { return handle_.get(); }

  /// Takes what one of libpq's `PQsend` functions returned.
  void check(int sent) const;

  /// While this lives, the kernel sends only full packets. libpq writes once for each transaction.
  class cork {
   public:
    explicit cork(const connection& link);
    cork(const cork&) = delete;
    cork& operator=(const cork&) = delete;
    ~cork();

   private:
    int socket_;
  };

  /// Sends what is queued, and returns the next reply. A null reply ends each command.
  reply next(duration timeout) const;

  /// Waits briefly for `bytes` of replies, unless one is here. The server writes once for each
  /// transaction, and each write would otherwise wake this thread.
  void gather(std::size_t bytes) const;

  /// Waits for the end of a command outside a pipeline, and returns its last reply.
  result<reply> finish(int sent, duration timeout) const;

  /// Whether the server has closed this idle connection, or is about to.
  bool hung_up() const;

 private:
  explicit connection(pg_conn* handle) : handle_{handle} {}

  [[noreturn]] void throw_lost() const;

  std::unique_ptr<pg_conn, libpq_deleter> handle_;
};

}  // namespace eddy::database::postgres
