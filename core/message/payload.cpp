#include "core/message/payload.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/recycled.hpp"
#include "core/base/text.hpp"

namespace eddy {

std::shared_ptr<const payload> make_payload(memory_account account, std::string bytes,
                                            std::string content_type) {
  auto body = make_recycled<payload>();
  body->memory = account.take(bytes.size());
  body->bytes = std::move(bytes);
  body->content_type = std::move(content_type);
  return body;
}

payload_builder::payload_builder(memory_account account, std::size_t guaranteed)
    : account_{account}, guaranteed_{guaranteed}, body_{make_recycled<payload>()} {
  body_->memory = account.take(0);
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
  body_->trailers = like.trailers;
}

std::size_t payload_builder::body_limit() const {
  const auto& bounds = account_.policy().limits;
  return std::min(bounds.max_body_bytes, bounds.max_buffered_bytes);
}

error payload_builder::too_large(std::size_t size) const {
  const auto& bounds = account_.policy().limits;
  const auto* name = size > bounds.max_body_bytes ? "max_body_bytes" : "max_buffered_bytes";
  const auto limit = size > bounds.max_body_bytes ? bounds.max_body_bytes : body_limit();
  return {fault::too_large,
          fmt::format("the body is larger than limits.{} ({} bytes)", name, limit)};
}

result<void> payload_builder::expect(std::size_t size) {
  if (size > body_limit()) return fail(too_large(size));
  if (size > guaranteed_ && !account_.has_room(size)) return fail(budget_spent());
  expected_ = size;
  return {};
}

result<void> payload_builder::charge(std::size_t size) {
  if (size > body_limit()) return fail(too_large(size));
  if (size <= guaranteed_) {
    account_.grow(body_->memory, size - reserved_);
  } else if (!account_.try_grow(body_->memory, size - reserved_)) {
    return fail(budget_spent());
  }
  reserved_ = size;
  return {};
}

result<void> payload_builder::reserve(std::size_t size) {
  if (size <= reserved_) return {};
  if (auto charged = charge(size); !charged) return charged;
  // A string that grows in place may double its capacity, which is more than was reserved.
  const auto so_far = std::move(body_->bytes);
  body_->bytes.reserve(size);
  body_->bytes.assign(so_far);
  return {};
}

result<void> payload_builder::append(std::string_view bytes) {
  if (const auto needed = body_->bytes.size() + bytes.size(); needed > reserved_) {
    const auto roomy = expected_ != 0 ? std::min(2 * reserved_, expected_)
                                      : std::min(reserved_ + reserved_ / 2, body_limit());
    if (auto room = reserve(std::max(needed, roomy)); !room) return room;
  }
  body_->bytes.append(bytes);
  return {};
}

result<void> payload_builder::take(std::string& bytes) {
  // Spare capacity would be memory that nobody is charged for.
  constexpr std::size_t most_spare = 16;
  const bool moves =
      reserved_ == 0 && !bytes.empty() && bytes.capacity() <= bytes.size() + most_spare;
  if (auto kept = moves ? charge(bytes.size()) : append(bytes); !kept) return kept;
  if (moves) body_->bytes.swap(bytes);
  bytes.clear();
  return {};
}

}  // namespace eddy
