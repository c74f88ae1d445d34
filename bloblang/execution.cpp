#include "bloblang/execution.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/message/delivery.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

/// A quarter of a thread's usual stack. `limits.max_mapping_depth` alone cannot protect the stack:
/// the config may raise it, and each map may hold deeply nested queries.
constexpr std::uintptr_t stack_budget = std::uintptr_t{2} << 20U;

std::uintptr_t stack_position() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

}  // namespace

execution::execution(std::span<const message> batch, std::size_t index, const limits& bounds)
    : viewed_index{static_cast<std::int64_t>(index)},
      batch_{batch},
      index_{index},
      bounds_{bounds},
      steps_left_{bounds.max_mapping_steps},
      max_value_depth_{std::min(bounds.max_json_depth, json::depth_ceiling)},
      stack_base_{stack_position()} {}

execution::execution(std::span<const message> batch, std::size_t index, const program* code)
    : execution{batch, index, batch[index].meta.policy().limits} {
  code_ = code;
}

outcome execution::evaluate(const expression& query) {
  frame no_locals;
  auto answer = catch_limits([&] { return query.evaluate({*this, no_locals}); });
  if (borrowed_error_) return as_permanent(*borrowed_error_);
  return answer;
}

const message& execution::viewed() const {
  const auto at = viewed_index < 0 ? viewed_index + std::ssize(batch_) : viewed_index;
  if (at >= 0 && at < std::ssize(batch_)) return batch_[static_cast<std::size_t>(at)];
  // Reading a message fills its caches, so threads cannot share one.
  thread_local const message missing;
  return missing;
}

const message& execution::read_viewed() {
  const auto& one = viewed();
  if (has_unhandled_error(one)) note_errored(one);
  return one;
}

void execution::note_errored(const message& one) {
  if (&one != &batch_[index_] && !borrowed_error_) borrowed_error_ = one.error;
  if (noting_ == nullptr) return;
  auto& [first, second] = noting_->errored;
  if (first == nullptr) first = &one;
  if (first != &one && second == nullptr) second = &one;
}

outcome execution::evaluate_noting(const expression& query, const scope& where, reads& noted) {
  const scoped_change notes{noting_, &noted};
  const scoped_change own_weight{weight_read_, std::size_t{0}};
  auto answer = query.evaluate(where);
  noted.weight = weight_read_;
  noted.joined_parent_step = joined_parent_step;
  return answer;
}

void execution::repeat(const reads& noted) {
  for (const auto* one : noted.errored) {
    if (one != nullptr) note_errored(*one);
  }
  weight_read_ = std::max(weight_read_, noted.weight);
  joined_parent_step |= noted.joined_parent_step;
}

result<const value*> execution::parse(const message& one) {
  auto parsed = one.json();
  if (!parsed && parsed.error().unread) throw limit_exceeded{parsed.error()};
  if (parsed) weight_read_ = std::max(weight_read_, (*parsed)->weight());
  return parsed;
}

const result<const value*>& execution::document() {
  if (!document_) document_ = parse(batch_[index_]);
  return *document_;
}

void execution::after_assigning_within(const value& root) {
  if (follows_root_ && open_maps_ == 0) document_ = &root;
}

void execution::before_replacing(const value& root) {
  if (!follows_root_ || open_maps_ != 0) return;
  follows_root_ = false;
  replaced_root_ = root;
  document_ = &replaced_root_;
}

message& execution::output_message() {
  return output_ ? *output_ : output_.emplace(batch_[index_]);
}

const routine* execution::find_map(std::string_view name) const {
  if (code_ == nullptr) return nullptr;
  const auto found = code_->maps.find(name);
  return found == code_->maps.end() ? nullptr : &found->second;
}

outcome execution::apply(const routine& map, const outcome& context) {
  if (open_maps_ >= bounds_.max_mapping_depth) {
    stop("maps are applied deeper than", "max_mapping_depth", bounds_.max_mapping_depth);
  }
  if (stack_base_ > stack_position() + stack_budget) {
    stop("maps filled the stack before reaching", "max_mapping_depth", bounds_.max_mapping_depth);
  }
  const scoped_change deeper{open_maps_, open_maps_ + 1};
  return map.execute(*this, &context);
}

outcome execution::apply(const program& other, const outcome& context) {
  const scoped_change its_maps{code_, &other};
  return apply(other.main, context);
}

void execution::stop(std::string_view what, std::string_view limit, std::size_t size) {
  throw limit_exceeded{mapping_error(fmt::format("{} limits.{} ({})", what, limit, size))};
}

void execution::out_of_steps() const {
  if (steps_held_back_ != 0) throw interruption{};
  stop("the mapping takes more than", "max_mapping_steps", bounds_.max_mapping_steps);
}

void execution::too_large() const {
  stop("a value is larger than", "max_value_bytes", bounds_.max_value_bytes);
}

void execution::too_deep() const {
  stop("a value is nested deeper than", "max_json_depth", max_value_depth_);
}

}  // namespace eddy::bloblang
