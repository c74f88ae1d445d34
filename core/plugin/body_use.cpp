#include "core/plugin/body_use.hpp"

#include <algorithm>

#include "core/http/multipart.hpp"
#include "core/message/body_stream.hpp"

namespace eddy::plugin {
namespace {

bool needs_split(const batch& messages, body_use use) {
  return use == body_use::parts && std::ranges::any_of(messages, multipart::is_unsplit);
}

result<batch> split_all(const batch& messages) {
  batch all;
  for (const auto& one : messages) {
    if (!multipart::is_unsplit(one)) {
      all.push_back(one);
      continue;
    }
    auto parts = multipart::split(one);
    if (!parts) return parts;
    std::ranges::move(*parts, std::back_inserter(all));
  }
  return all;
}

}  // namespace

bool prepared(const batch& messages, body_use use) {
  return use == body_use::none ||
         (std::ranges::none_of(messages, &message::streams) && !needs_split(messages, use));
}

future<result<void>> prepare(batch& messages, body_use use, scheduler& loop) {
  if (use == body_use::none) co_return result<void>{};
  for (auto& one : messages) {
    if (!one.streams()) continue;
    auto whole = co_await collect(one.body(), one.meta);
    if (!whole) co_return fail(std::move(whole.error()));
    one.set_body(std::move(*whole));
  }
  if (needs_split(messages, use)) {
    auto parts = co_await compute(loop, heavy(messages), [&] { return split_all(messages); });
    if (!parts) co_return fail(std::move(parts.error()));
    messages = std::move(*parts);
  }
  co_return result<void>{};
}

}  // namespace eddy::plugin
