#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "bloblang/expression.hpp"
#include "core/base/limits.hpp"
#include "core/message/message.hpp"

namespace eddy::bloblang {

/// The state of one run of a mapping or query on one message: what it reads, and how much of its
/// limits is left.
///
/// Ordinary failures are outcomes, which Bloblang's `catch` can handle. Exceeding a limit must end
/// the whole run, so it throws an exception, which `catch_limits` turns into an error.
class execution {
 public:
  execution(std::span<const message> batch, std::size_t index, const program* code = nullptr);
  execution(std::span<const message> batch, std::size_t index, const limits& bounds);

  template <class Body>
  outcome catch_limits(Body body) {
    value_meter meter{batch_[index_].meta};
    try {
      outcome made = body();
      memory_ = meter.remainder();
      return made;
    } catch (const limit_exceeded& exceeded) {
      stopped_ = true;
      return exceeded.cause;
    } catch (const value_meter::over_budget& refused) {
      stopped_ = true;
      return refused.cause;
    }
  }

  /// The reservation for the values that outlive the run. Null if they are small.
  const std::shared_ptr<const fair_budget::reservation>& memory() const { return memory_; }

  /// Whether the run ended because it exceeded a limit.
  bool stopped() const { return stopped_; }

  /// Thrown when a brief run turns out to be long. The caller starts it again on a worker.
  struct interruption {};

  /// Makes this a brief run, fit for a shard. It is interrupted after `steps`, unless it has
  /// committed by then.
  void keep_brief(std::size_t steps) {
    brief_ = true;
    steps_held_back_ = steps_left_ - std::min(steps, steps_left_);
    steps_left_ -= steps_held_back_;
  }

  /// Prevents interruption from now on. Call it before a side effect that a restart would repeat.
  void commit() {
    brief_ = false;
    steps_left_ += std::exchange(steps_held_back_, 0);
  }

  /// Interrupts a brief run, so that it restarts on a worker. Call it before blocking or slow work.
  void require_worker() const {
    if (brief_) throw interruption{};
  }

  /// Runs a standalone query, such as one in an interpolation.
  outcome evaluate(const expression& query);

  std::span<const message> batch() const { return batch_; }
  const limits& bounds() const { return bounds_; }

  /// Returns the message that functions such as `content()` read. It is an empty message if
  /// `viewed_index` is out of range.
  const message& viewed() const;

  /// Like `viewed`, for reading the body or metadata. It may set `borrowed_error`, because a failed
  /// processor may have left the message unredacted.
  const message& read_viewed();

  /// Parses a body. If a limit prevents that, it ends the run, so that `catch` does not mistake a
  /// valid document for a malformed one.
  result<const value*> parse(const message& one);
  /// The weight of the largest document that `parse` has returned.
  std::size_t weight_read() const { return weight_read_; }

  /// The unhandled error of another message that this run read, or null. Outputs would refuse that
  /// message, so they must refuse the run's result too.
  const std::shared_ptr<const error>& borrowed_error() const { return borrowed_error_; }

  /// What evaluating a query has left on a run, besides its result.
  struct reads {
    /// The first two errored messages. A run ignores its own message, which may be one of them.
    std::array<const message*, 2> errored{};
    std::size_t weight = 0;
    bool joined_parent_step = false;
  };

  /// Evaluates a query whose result other runs will reuse, and fills `noted` for them.
  outcome evaluate_noting(const expression& query, const scope& where, reads& noted);
  /// Leaves this run as if it had evaluated that query.
  void repeat(const reads& noted);

  /// Returns the parsed body of the message being mapped. The result is cached, even a failure.
  const result<const value*>& document();

  /// Makes `this` track the changes to `root`, as in a mutation, until `root` is replaced whole.
  void follow_root() { follows_root_ = true; }
  void after_assigning_within(const value& root);
  void before_replacing(const value& root);

  /// Returns the metadata, with the changes that the statements so far have made.
  const metadata& current_metadata() const { return (output_ ? *output_ : batch_[index_]).meta; }

  /// Returns the message being built. The first call copies it from the input.
  message& output_message();

  /// Null if there is no such map.
  const routine* find_map(std::string_view name) const;
  outcome apply(const routine& map, const outcome& context);
  /// Applies another program as if it were a map.
  outcome apply(const program& other, const outcome& context);

  /// Charges steps against `limits.max_mapping_steps`. Throws if too few are left.
  void spend(std::size_t steps) {
    if (steps > steps_left_) out_of_steps();
    steps_left_ -= steps;
  }

  /// Spends what one pass over the top level of `content` costs.
  void spend_on(const value& content) {
    spend((content.text().size() / 32) + ((content.items().size() + content.members().size()) / 4));
  }

  /// Spends what a pass over every level of `content` costs.
  void spend_throughout(const value& content) { spend(content.weight() / 32); }

  /// Stops the run if a value would be too large. Call it before allocating.
  void check_size(std::size_t bytes) const {
    if (bytes > bounds_.max_value_bytes) too_large();
  }
  void check_size(std::size_t count, std::size_t bytes_each) const {
    if (bytes_each != 0 && count > bounds_.max_value_bytes / bytes_each) too_large();
  }
  void check_depth(std::size_t depth) const {
    if (depth > max_value_depth_) too_deep();
  }
  void check_limits(const value& content) const {
    check_size(content.weight());
    check_depth(content.depth());
  }

  /// The index of the viewed message, which `from` changes. A negative one counts from the end.
  std::int64_t viewed_index;
  /// Whether reading all metadata at once includes the credentials.
  bool reveals_credentials = false;
  /// Whether `filepath_join` has resolved a `..` that a message may have supplied.
  bool joined_parent_step = false;

 private:
  struct limit_exceeded {
    error cause;
  };

  void note_errored(const message& one);

  [[noreturn]] static void stop(std::string_view what, std::string_view limit, std::size_t size);
  [[noreturn]] void out_of_steps() const;
  [[noreturn]] void too_large() const;
  [[noreturn]] void too_deep() const;

  std::span<const message> batch_;
  std::size_t index_;
  const limits& bounds_;
  const program* code_ = nullptr;
  std::size_t steps_left_;
  std::size_t steps_held_back_ = 0;
  std::size_t max_value_depth_;
  std::size_t open_maps_ = 0;
  std::size_t weight_read_ = 0;
  reads* noting_ = nullptr;
  bool brief_ = false;
  bool stopped_ = false;
  std::uintptr_t stack_base_;
  std::optional<result<const value*>> document_;
  std::optional<message> output_;
  bool follows_root_ = false;
  value replaced_root_;
  std::shared_ptr<const error> borrowed_error_;
  std::shared_ptr<const fair_budget::reservation> memory_;
};

/// Gives a variable another value until the end of the block.
template <class T>
class scoped_change {
 public:
  scoped_change(T& variable, T temporary)
      : variable_{variable}, original_{std::exchange(variable, temporary)} {}
  scoped_change(const scoped_change&) = delete;
  scoped_change& operator=(const scoped_change&) = delete;
  ~scoped_change() { variable_ = original_; }

 private:
  T& variable_;
  T original_;
};

}  // namespace eddy::bloblang
