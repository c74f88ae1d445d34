#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/error.hpp"
#include "core/message/message.hpp"
#include "core/value/value.hpp"

/// What `sql_select`, `sql_insert` and `sql_raw` are made of.
///
/// A `client` on each shard gathers deliveries into groups. A thread of the `pool` runs each group
/// on a `session`, so a group costs one thread switch and usually one round trip.
namespace eddy::database {

/// One run of a component's statement, for one message.
struct query {
  const message* subject = nullptr;
  /// An array, with a value for each parameter.
  value arguments;
  /// An array of objects, or null if the statement's rows are not wanted.
  result<value> rows;
  std::shared_ptr<const fair_budget::reservation> rows_memory;
};

/// Queries that are committed together, or not at all.
struct transaction {
  std::span<query* const> queries;
  /// When its group began. Its queries may rely on any change to the schema before that.
  instant submitted;
  /// Empty once it has been committed.
  std::optional<error> failure;
};

struct session_settings {
  std::string dsn;
  std::string statement;
  bool wants_rows = false;
  duration timeout{};
};

/// One connection to a database. Every call blocks, so none may run on a shard.
class session {
 public:
  session() = default;
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  virtual ~session() = default;

  /// Runs the transactions in order. One that fails does not stop the rest.
  virtual void run(std::span<transaction> transactions) = 0;

  /// Runs statements from the config, which have no parameters.
  virtual result<void> run_script(const std::string& script) = 0;

  /// Fails unless the database responds promptly.
  virtual result<void> ping() = 0;

  /// Whether the connection is of no more use. Does not wait.
  virtual bool broken() const = 0;
};

/// The error for a database that cannot be reached, or has stopped responding.
inline error outage(fault kind, std::string summary) {
  error cause{kind, std::move(summary)};
  cause.outage = true;
  return cause;
}

inline error result_too_large() {
  return {fault::processing, "the result is larger than limits.max_body_bytes"};
}

inline error left_open() {
  return {fault::refused, "the statement left a transaction open, so it was rolled back"};
}

}  // namespace eddy::database
