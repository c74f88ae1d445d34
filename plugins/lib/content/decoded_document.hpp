#pragma once

#include "core/message/message.hpp"

namespace eddy::content {

/// Appends a copy of `source` whose body is the document that `decode` returns as a `result`. The
/// document's memory counts towards the budget, as that of parsed JSON does.
template <class Decode>
result<void> add_decoded(const message& source, batch& out, Decode decode) {
  value_meter meter{source.meta};
  auto document = meter.watch(std::move(decode));
  if (!document) return fail(std::move(document.error()));
  // Names from the schema are shared in memory, but each is spelled out in JSON.
  if (document->weight() > source.meta.policy().limits.max_value_bytes) {
    return fail(fault::too_large, "the decoded message exceeds limits.max_value_bytes");
  }
  auto& made = out.emplace_back(source);
  made.set_json(std::move(*document));
  made.account_for(meter.remainder());
  return {};
}

}  // namespace eddy::content
