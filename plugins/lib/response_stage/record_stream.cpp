#include "plugins/lib/response_stage/record_stream.hpp"

#include "plugins/lib/callers/detached_exchange.hpp"

namespace eddy::response_stage {
namespace {

constexpr std::chrono::seconds time_for_a_record{30};

/// Chat APIs end their event streams with this, which is not JSON and holds nothing to process.
constexpr std::string_view end_marker = "[DONE]";

}  // namespace

record_stream::record_stream(std::shared_ptr<const payload> source, record_format format,
                             const exchange& origin, metadata keys, processing process,
                             scheduler& loop)
    : filtered_stream{std::move(source)},
      format_{format},
      splitter_{format},
      origin_{callers::detached_exchange_for(origin)},
      keys_{std::move(keys)},
      process_{std::move(process)},
      loop_{&loop},
      memory_{memory_account{origin}.take(0)} {
  origin_->request = origin.request;
  origin_->claims = origin.claims;
  keys_.rebind(origin_);
  keys_.share_keys();
}

future<result<std::string_view>> record_stream::read() {
  made_.clear();
  while (made_.empty() && !ended_ && !failure_) {
    auto added = co_await add_available();
    if (!added) failure_ = std::move(added.error());
  }
  if (made_.empty() && failure_) co_return fail(*failure_);
  co_return made_;
}

/// Processes the records that have arrived, up to one piece's worth of results.
future<result<void>> record_stream::add_available() {
  // A compressed or buffered source never has to wait, and would keep the shard from other work.
  if (since_pause_ > small_body_bytes) {
    since_pause_ = 0;
    co_await sleep(*loop_, {});
  }
  if (input_.empty()) {
    const auto piece = co_await read_source();
    if (!piece) co_return fail(piece.error());
    input_ = *piece;
    since_pause_ += input_.size();
    ended_ = input_.empty();
    if (auto last = ended_ ? splitter_.finish() : std::nullopt) {
      auto adding = add(std::move(*last));
      co_return co_await adding;
    }
  }
  while (made_.size() < small_body_bytes) {
    auto next = splitter_.next(input_);
    if (!next) break;
    auto adding = add(std::move(*next));
    if (auto added = co_await adding; !added) co_return added;
  }
  co_return charge_for_held();
}

result<void> record_stream::charge_for_held() {
  const auto held = splitter_.held();
  if (held > origin_->policy->limits.max_body_bytes) {
    return fail(fault::refused, "a record of the response is over limits.max_body_bytes");
  }
  if (held <= memory_.amount()) {
    memory_.shrink(memory_.amount() - held);
  } else if (!memory_account{*origin_}.try_grow(memory_, held - memory_.amount())) {
    return fail(budget_spent());
  }
  return {};
}

future<result<void>> record_stream::add(record next) {
  if (!next.data || next.data->empty() || *next.data == end_marker) {
    next.write(format_, next.data, made_);
    co_return result<void>{};
  }
  origin_->deadline = from_now(time_for_a_record);
  // With a type, a processor fails on a line that is not JSON. An event's data may be any text.
  const auto* type = format_ == record_format::json_lines ? "application/json" : "";
  delivery job{origin_};
  job.messages.emplace_back(make_payload(*origin_, std::move(*next.data), type), keys_)
      .from_service = true;
  auto running = process_(std::move(job));
  const auto results = co_await running;
  if (!results) co_return fail(results.error());
  for (const auto& one : *results) next.write(format_, one.body()->bytes, made_);
  co_return result<void>{};
}

}  // namespace eddy::response_stage
