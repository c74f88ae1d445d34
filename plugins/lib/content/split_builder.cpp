#include "plugins/lib/content/split_builder.hpp"

#include <fmt/core.h>

#include "core/message/exchange_state.hpp"

namespace eddy::content {
namespace {

future<void> no_op() { co_return; }

}  // namespace

split_builder::split_builder(const message& parent, batch& out)
    : parent_{parent}, out_{out}, memory_{memory_account{parent.meta}.take(0)} {
  parent.meta.share_keys();
}

result<void> split_builder::add(formats::record piece) {
  const auto& bounds = parent_.meta.policy().limits;
  const auto size = piece.bytes.size();
  body_bytes_ += size;
  // The pipeline may have built a parent that is already over the limit, which is allowed.
  if (body_bytes_ > bounds.max_body_bytes && body_bytes_ > parent_.content().value_or("").size()) {
    return fail(fault::too_large,
                fmt::format("the content is larger than limits.max_body_bytes ({} bytes)",
                            bounds.max_body_bytes));
  }

  auto& made = out_.emplace_back(parent_);
  for (auto& [key, content] : piece.keys) made.meta.set(std::string{key}, std::move(content));
  std::size_t extra = sizeof(message) + (piece.document ? piece.weight() : sizeof(payload));
  // Serialize a large document here, so that no shard has to.
  const bool written = piece.document && piece.weight() > small_body_bytes;
  all_bytes_ += extra + (written ? piece.weight() : size);
  // The rest is left for what later stages make of the messages.
  if (all_bytes_ > bounds.max_buffered_bytes / 5 * 3) {
    return fail(fault::too_large,
                fmt::format("the messages need over 60% of limits.max_buffered_bytes ({} bytes)",
                            bounds.max_buffered_bytes));
  }
  if (!memory_account{parent_.meta}.try_grow(memory_, extra)) return fail(budget_spent());

  if (piece.document) {
    made.set_json(std::move(*piece.document));
    if (written) made.body();
  } else {
    made.set_bytes(std::move(piece.bytes));
  }
  made.is_part = false;
  made.part_headers.reset();
  return {};
}

void split_builder::commit() {
  const auto* origin = parent_.meta.origin();
  if (origin == nullptr) return;
  origin->state().completion.add(
      [held = std::make_shared<fair_budget::reservation>(std::move(memory_))](
          bool /*delivered*/, scheduler& /*loop*/) { return no_op(); });
}

}  // namespace eddy::content
