#include "core/message/payload.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/recycled.hpp"
#include "core/base/text.hpp"

namespace eddy {

std::shared_ptr<const payload> make_payload(const pipeline_policy& policy, std::string bytes,
                                            std::string content_type) {
  auto body = make_recycled<payload>();
  body->memory = policy.memory->bodies.take(bytes.size());
  body->bytes = std::move(bytes);
  body->content_type = std::move(content_type);
  return body;
}

payload_builder::payload_builder(const pipeline_policy& policy, std::size_t guaranteed)
    : policy_{&policy}, guaranteed_{guaranteed}, body_{make_recycled<payload>()} {
  body_->memory = usage_counter::reservation{policy.memory->bodies};
}

void payload_builder::describe(const header_block& headers) {
  for (const auto& field : headers) {
    if (equal_ignoring_case(field.name, "Content-Type")) {
      if (body_->content_type.empty()) body_->content_type = field.value;
    } else if (equal_ignoring_case(field.name, "Content-Encoding")) {
      if (!body_->content_encoding.empty()) body_->content_encoding += ", ";
      body_->content_encoding += field.value;
    }
  }
}

void payload_builder::describe(const payload& like) {
  body_->content_type = like.content_type;
  body_->content_encoding = like.content_encoding;
}

std::size_t payload_builder::body_limit() const {
  return std::min(policy_->limits.max_body_bytes, policy_->limits.max_buffered_bytes);
}

result<void> payload_builder::reserve(std::size_t size) {
  if (size <= reserved_) return {};
  const auto& bounds = policy_->limits;
  if (size > body_limit()) {
    const auto* name = size > bounds.max_body_bytes ? "max_body_bytes" : "max_buffered_bytes";
    const auto limit = size > bounds.max_body_bytes ? bounds.max_body_bytes : body_limit();
    return fail(fault::too_large,
                fmt::format("the body is larger than limits.{} ({} bytes)", name, limit));
  }
  if (size <= guaranteed_) {
    body_->memory.grow(size - reserved_);
  } else if (!body_->memory.grow(size - reserved_, bounds.max_buffered_bytes)) {
    return fail(budget_spent());
  }
  // A string that grows in place may double its capacity, which is more than was reserved.
  const auto so_far = std::move(body_->bytes);
  body_->bytes.reserve(size);
  body_->bytes.assign(so_far);
  reserved_ = size;
  return {};
}

result<void> payload_builder::append(std::string_view bytes) {
  if (const auto needed = body_->bytes.size() + bytes.size(); needed > reserved_) {
    auto room = reserve(std::max(needed, std::min(reserved_ + reserved_ / 2, body_limit())));
    if (!room) return room;
  }
  body_->bytes.append(bytes);
  return {};
}

}  // namespace eddy
