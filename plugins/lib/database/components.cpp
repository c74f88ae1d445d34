#include "plugins/lib/database/components.hpp"

namespace eddy::database {

void statement_processor::connect(const connection_fields& fields, statement what,
                                  const plugin::host& here) {
  constexpr std::size_t default_connections = 8;
  auto connections = fields.conn_max_open > 0 ? static_cast<std::size_t>(fields.conn_max_open)
                                              : default_connections;
  if (fields.is_sqlite()) connections = 1;
  client_ = std::make_shared<client>(*shared_, fields, std::move(what),
                                     client::options{.connections = connections}, here);
}

future<result<void>> statement_processor::process(delivery& job, const plugin::host& here) {
  request work{.job = &job};
  auto running = client_->run(work);
  co_await running;
  for (std::size_t i = 0; i < work.queries.size(); ++i) {
    auto& one = job.messages[i];
    auto& rows = work.queries[i].rows;
    if (has_unhandled_error(one)) continue;
    if (!rows) {
      plugin::set_error(one, std::move(rows.error()), here);
    } else if (!rows->is_null()) {
      one.set_json(std::move(*rows));
      one.account_for(std::move(work.queries[i].rows_memory));
      one.rewritten = one.from_service = true;
      one.is_part = false;
    }
  }
  co_return result<void>{};
}

void statement_output::describe(config::spec<statement_output>& spec) {
  spec.field("max_in_flight", &statement_output::max_in_flight,
             "The most batches that share one commit.")
      .min(1);
  spec.field("batching", &statement_output::batching, batching::field::doc);
}

void statement_output::connect(const connection_fields& fields, statement what,
                               const plugin::host& here) {
  client_ = std::make_shared<client>(
      *shared_, fields, std::move(what),
      client::options{.max_group = max_in_flight, .keeps_order = true}, here);
}

std::optional<error> statement_output::refusal(const batch* /*messages*/) const {
  if (auto cause = shared_->status->failure()) return cause;
  if (shared_->status->has_connected()) return std::nullopt;
  return error{fault::unavailable, "the database is not connected yet"};
}

future<outcome> statement_output::write(delivery job, const plugin::output_host& /*here*/) {
  request work{.job = &job, .atomic = !job.origin->fails_by_message()};
  auto running = client_->run(work);
  co_await running;
  message_failures failures;
  for (std::size_t i = 0; i < work.queries.size(); ++i) {
    auto& rows = work.queries[i].rows;
    if (rows) continue;
    if (work.atomic) co_return outcome::failed(std::move(rows.error()));
    failures.resize(work.queries.size());
    failures[i] = std::make_shared<error>(std::move(rows.error()));
  }
  co_return outcome::of_each(std::move(failures));
}

}  // namespace eddy::database
