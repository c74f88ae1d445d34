#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "plugins/lib/database/drivers.hpp"
#include "plugins/lib/database/libpq.hpp"
#include "plugins/lib/database/postgres_connection.hpp"
#include "plugins/lib/database/postgres_errors.hpp"
#include "plugins/lib/database/postgres_types.hpp"
#include "plugins/lib/database/values.hpp"

namespace eddy::database {
namespace {

using postgres::connection;

/// Returns the fewest bytes that the server sends for a transaction whose result has these columns.
std::size_t min_reply_bytes(std::span<const std::string> columns) {
  // BindComplete, NoData or the start of RowDescription, CommandComplete and ReadyForQuery.
  std::size_t bytes = 5 + 5 + 14 + 6;
  constexpr std::size_t field_description = 19;
  for (const auto& name : columns) bytes += name.size() + field_description;
  return bytes;
}

/// Prepares the statement once, and sends each round of transactions in libpq's pipeline mode. The
/// queries between two sync points are one implicit transaction.
class postgres_session final : public session {
 public:
  postgres_session(connection link, const session_settings& settings)
      : link_{std::move(link)}, settings_{&settings} {}

  /// Sets the formats that `postgres::decode` reads. The server enforces the timeout, so that a
  /// statement does not run on after eddy has given up.
  result<void> configure() {
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(settings_->timeout);
    return run_within(fmt::format("SET DateStyle = ISO; SET bytea_output = hex; "
                                  "SET extra_float_digits = 3; SET statement_timeout = {}",
                                  timeout.count()),
                      ping_timeout);
  }

  void run(std::span<transaction> transactions) override {
    std::vector<transaction*> round;
    for (auto& one : transactions) round.push_back(&one);
    while (!round.empty()) {
      try {
        run_round(round);
      } catch (const connection::lost& thrown) {
        broken_ = true;
        for (auto* one : std::span{round}.subspan(finished_)) one->failure = thrown.cause;
        return;
      }
    }
  }

  result<void> run_script(const std::string& script) override {
    return run_within(script, silence_limit());
  }

  result<void> ping() override { return run_within("", ping_timeout); }

  bool broken() const override { return broken_ || link_.hung_up(); }

 private:
  static constexpr const char* statement_name = "eddy";
  static constexpr duration ping_timeout = std::chrono::seconds{3};

  /// Gives the server time to report its own timeout.
  duration silence_limit() const { return settings_->timeout + std::chrono::seconds{2}; }

  result<void> run_within(const std::string& script, duration timeout) {
    try {
      const auto ended = link_.finish(libpq().PQsendQuery(link_.get(), script.c_str()), timeout);
      broken_ = broken_ || libpq().PQtransactionStatus(link_.get()) != PQTRANS_IDLE;
      if (!ended) return fail(ended.error());
      return broken_ ? fail(left_open()) : result<void>{};
    } catch (const connection::lost& thrown) {
      broken_ = true;
      return fail(thrown.cause);
    }
  }

  result<postgres::reply> finish(int sent) const { return link_.finish(sent, silence_limit()); }

  /// Follows domains to their base types, and arrays to their elements.
  result<postgres::data_type> look_up(Oid oid) const {
    if (const auto known = postgres::builtin_scalar(oid)) return postgres::data_type{*known};
    const auto text = fmt::format(
        "SELECT typbasetype, CASE WHEN typoutput = 'array_out'::regproc AND typdelim = ',' THEN "
        "typelem END FROM pg_catalog.pg_type WHERE oid = {}",
        oid);
    const auto found = finish(libpq().PQsendQuery(link_.get(), text.c_str()));
    if (!found) return fail(found.error());
    if (libpq().PQntuples(found->get()) != 1) return postgres::data_type{};
    const auto oid_in = [&](int column) {
      return number_from<Oid>(libpq().PQgetvalue(found->get(), 0, column)).value_or(0);
    };
    if (oid_in(0) != 0) return look_up(oid_in(0));
    if (oid_in(1) == 0) return postgres::data_type{};
    return look_up(oid_in(1)).map([](postgres::data_type item) {
      return postgres::data_type{item.is_array ? postgres::scalar::text : item.element, true};
    });
  }

  result<std::vector<postgres::data_type>> look_up_each(const PGresult* description, int count,
                                                        Oid (*type_at)(const PGresult*,
                                                                       int)) const {
    std::vector<postgres::data_type> types;
    for (int i = 0; i < count; ++i) {
      const auto type = look_up(type_at(description, i));
      if (!type) return fail(type.error());
      types.push_back(*type);
    }
    return types;
  }

  result<void> prepare() {
    auto* const handle = link_.get();
    const auto described =
        finish(libpq().PQsendQuery(handle, "DEALLOCATE ALL"))
            .and_then([&](const auto&) {
              return finish(libpq().PQsendPrepare(handle, statement_name,
                                                  settings_->statement.c_str(), 0, nullptr));
            })
            .and_then([&](const auto&) {
              return finish(libpq().PQsendDescribePrepared(handle, statement_name));
            });
    if (!described) return fail(described.error());
    const auto* const description = described->get();
    auto parameters =
        look_up_each(description, libpq().PQnparams(description), libpq().PQparamtype);
    if (!parameters) return fail(parameters.error());
    auto columns = look_up_each(description, libpq().PQnfields(description), libpq().PQftype);
    if (!columns) return fail(columns.error());
    parameters_ = std::move(*parameters);
    columns_ = std::move(*columns);
    std::vector<std::string> names;
    names.reserve(columns_.size());
    for (int i = 0; i < libpq().PQnfields(description); ++i)
      names.emplace_back(libpq().PQfname(description, i));
    min_reply_bytes_ = min_reply_bytes(names);
    keys_ = column_keys(std::move(names));
    prepared_at_ = clock::now();
    return {};
  }

  /// Leaves in `round` the transactions that may have failed only because the statement was
  /// prepared before a change to the schema. They get one more try.
  void run_round(std::vector<transaction*>& round) {
    finished_ = 0;
    if (const auto prepared = prepared_at_ ? result<void>{} : prepare(); !prepared) {
      // No row is at fault, whatever the server's reason.
      for (auto* one : round) one->failure = error{fault::delivery, prepared.error().summary};
      return round.clear();
    }
    link_.check(libpq().PQenterPipelineMode(link_.get()));
    send_all(round);
    std::vector<transaction*> stale;
    for (auto* one : round) {
      if (const auto due = round.size() - finished_; due > 1) link_.gather(due * min_reply_bytes_);
      maybe_stale_ = false;
      receive(*one);
      if (maybe_stale_ && prepared_at_ < one->submitted) stale.push_back(one);
      ++finished_;
    }
    link_.check(libpq().PQexitPipelineMode(link_.get()));
    if (libpq().PQtransactionStatus(link_.get()) != PQTRANS_IDLE) {
      finished_ = 0;
      throw connection::lost{left_open()};
    }
    if (!stale.empty()) prepared_at_.reset();
    round = std::move(stale);
  }

  /// Leaves in `round` the transactions that were sent.
  void send_all(std::vector<transaction*>& round) {
    std::optional<connection::cork> together;
    if (round.size() > 1) together.emplace(link_);
    std::vector<transaction*> sent;
    for (auto* one : round) {
      one->failure.reset();
      if (send(*one)) sent.push_back(one);
    }
    round = std::move(sent);
  }

  /// Appends a query's arguments to `texts_`.
  result<void> encode(const query& one) {
    if (auto counted = check_argument_count(one, parameters_.size()); !counted) return counted;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const auto& argument = one.arguments.items()[i];
      auto text = argument.is_null() ? std::string{} : postgres::encode(argument, parameters_[i]);
      if (!text) return fail(in_argument(i, std::move(text.error())));
      texts_.push_back(std::move(*text));
    }
    return {};
  }

  /// Queues all of the transaction. If an argument cannot be sent, queues none and returns false.
  bool send(transaction& whole) {
    for (const auto* one : whole.queries) {
      if (auto encoded = encode(*one); !encoded) {
        whole.failure = std::move(encoded.error());
        texts_.clear();
        return false;
      }
    }
    auto text = texts_.begin();
    std::vector<const char*> pointers;
    for (const auto* one : whole.queries) {
      pointers.clear();
      for (const auto& argument : one->arguments.items()) {
        pointers.push_back(argument.is_null() ? nullptr : text->c_str());
        ++text;
      }
      link_.check(libpq().PQsendQueryPrepared(link_.get(), statement_name,
                                              static_cast<int>(pointers.size()), pointers.data(),
                                              nullptr, nullptr, 0));
    }
    texts_.clear();
    link_.check(libpq().PQpipelineSync(link_.get()));
    return true;
  }

  void receive(transaction& whole) {
    for (auto* one : whole.queries) receive_rows(*one, whole);
    // A deferred constraint fails only now, at the commit.
    for (;;) {
      const auto received = link_.next(silence_limit());
      if (!received) continue;
      if (libpq().PQresultStatus(received.get()) == PGRES_PIPELINE_SYNC) return;
      note_failure(received.get(), whole);
    }
  }

  /// Takes rows one at a time, and discards those that are unwanted or too many. libpq would
  /// otherwise hold the whole result.
  void receive_rows(query& one, transaction& whole) {
    if (!columns_.empty()) libpq().PQsetSingleRowMode(link_.get());
    row_collector rows{one};
    // Bytes take twice their size as text.
    const auto max_cell = 2 * one.subject->meta.policy().limits.max_body_bytes;
    while (const auto received = link_.next(silence_limit())) {
      const auto* const row = received.get();
      const auto status = libpq().PQresultStatus(row);
      if (status == PGRES_FATAL_ERROR) note_failure(row, whole);
      for (int i = 0; settings_->wants_rows && i < libpq().PQntuples(row); ++i) {
        rows.add(keys_, [&](std::size_t column) { return cell(row, i, column, max_cell); });
      }
    }
    if (!settings_->wants_rows) return;
    rows.finish();
    // A result that is too large may also time out, and a retry would not help.
    if (whole.failure && !one.rows && one.rows.error().permanent())
      whole.failure = one.rows.error();
  }

  result<value> cell(const PGresult* rows, int row, std::size_t index,
                     std::size_t max_bytes) const {
    const auto column = static_cast<int>(index);
    if (libpq().PQgetisnull(rows, row, column) != 0) return value{};
    const auto length = static_cast<std::size_t>(libpq().PQgetlength(rows, row, column));
    if (length > max_bytes) return fail(result_too_large());
    return postgres::decode({libpq().PQgetvalue(rows, row, column), length}, columns_[index]);
  }

  void note_failure(const PGresult* report, transaction& whole) {
    whole.failure = postgres::error_of(report, /*may_quote_values=*/true);
    maybe_stale_ = postgres::may_be_stale(report);
    // After a failover, only a new connection can find the primary.
    if (postgres::error_field(report, PG_DIAG_SQLSTATE) == "25006") broken_ = true;
  }

  connection link_;
  const session_settings* settings_;
  bool broken_ = false;

  std::optional<instant> prepared_at_;
  std::vector<postgres::data_type> parameters_;
  std::vector<postgres::data_type> columns_;
  std::vector<value> keys_;
  std::size_t min_reply_bytes_ = 0;

  std::vector<std::string> texts_;
  /// How many transactions of the current round have their outcome.
  std::size_t finished_ = 0;
  bool maybe_stale_ = false;
};

}  // namespace

result<std::unique_ptr<session>> open_postgres(const session_settings& settings) {
  auto link = connection::open(settings.dsn);
  if (!link) return fail(std::move(link.error()));
  auto opened = std::make_unique<postgres_session>(std::move(*link), settings);
  if (const auto ready = opened->configure(); !ready) {
    return fail(outage(fault::unavailable, ready.error().summary));
  }
  return opened;
}

}  // namespace eddy::database
