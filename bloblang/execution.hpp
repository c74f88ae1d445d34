#pragma once

#include <algorithm>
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

/// One run of a mapping or of a query on one message: what it reads, and what it may still spend.
///
/// Other failures are values that `catch` can handle. Passing a limit ends the whole run, so that
/// alone is an exception, which `guard` turns into an error.
class execution {
 public:
  execution(std::span<const message> batch, std::size_t index, const program* code = nullptr);
  execution(std::span<const message> batch, std::size_t index, const limits& bounds);

  template <class Body>
  outcome guard(Body body) {
    value_meter meter{batch_[index_].meta};
    try {
      outcome made = body();
      memory_ = meter.remainder();
      return made;
    } catch (const limit_passed& passed) {
      stopped_ = true;
      return passed.cause;
    } catch (const value_meter::refusal& refused) {
      stopped_ = true;
      return refused.cause;
    }
  }

  /// What the values that the run has left take in memory. Null if that is little.
  const std::shared_ptr<const usage_counter::reservation>& memory() const { return memory_; }

  /// Whether the run ended at a limit.
  bool stopped() const { return stopped_; }

  /// Thrown by a run that was asked to be brief and is not.
  struct interruption {};

  /// Interrupts the run after `steps`, unless it has committed by then.
  void keep_brief(std::size_t steps) {
    brief_ = true;
    steps_held_back_ = steps_left_ - std::min(steps, steps_left_);
    steps_left_ -= steps_held_back_;
  }

  /// Call before an effect that starting the run again would repeat.
  void commit() {
    brief_ = false;
    steps_left_ += std::exchange(steps_held_back_, 0);
  }

  /// Call before waiting for the disk. It interrupts a run that was asked to be brief.
  void leave_shard() const {
    if (brief_) throw interruption{};
  }

  /// Runs a query that belongs to no mapping.
  outcome evaluate(const expression& query);

  std::span<const message> batch() const { return batch_; }
  const limits& bounds() const { return bounds_; }

  /// The message that functions such as `content()` read: an empty one if the batch has no such.
  const message& viewed() const;

  /// The same, for reading its body or metadata, which a failed processor may have left unredacted.
  const message& read_viewed();

  /// Parses a body. Where memory is lacking the run ends, so that `catch` does not take a sound
  /// document for a broken one.
  result<const value*> parse(const message& one);
  /// The weight of the largest document that this has given.
  std::size_t weight_read() const { return weight_read_; }

  /// The flag of another message that was read although outputs would refuse it. Whatever the run
  /// makes is as unfit to deliver.
  const std::shared_ptr<const error>& borrowed_error() const { return borrowed_error_; }

  /// The body of the message being mapped. A failure to parse it is remembered too.
  const result<const value*>& document();

  /// In a mutation, `this` is the document that is being changed, until `root` is replaced whole.
  void follow_root() { follows_root_ = true; }
  void after_assigning_within(const value& root);
  void before_replacing(const value& root);

  /// The metadata as the statements so far have left it.
  const metadata& current_metadata() const { return (draft_ ? *draft_ : batch_[index_]).meta; }

  /// The message being made, which is copied from the input when first asked for.
  message& draft();

  /// Null if there is no such map.
  const routine* find_map(std::string_view name) const;
  outcome apply(const routine& map, const outcome& context);
  /// Applies another program as if it were a map.
  outcome apply(const program& other, const outcome& context);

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

  /// Stops the run if a value would be too large. Ask before allocating.
  void admit_size(std::size_t bytes) const {
    if (bytes > bounds_.max_value_bytes) too_large();
  }
  void admit_size(std::size_t count, std::size_t bytes_each) const {
    if (bytes_each != 0 && count > bounds_.max_value_bytes / bytes_each) too_large();
  }
  void admit_depth(std::size_t depth) const {
    if (depth > max_value_depth_) too_deep();
  }
  void admit(const value& content) const {
    admit_size(content.weight());
    admit_depth(content.depth());
  }

  /// The index of the viewed message, which `from` changes. A negative one counts from the end.
  std::int64_t viewed_index;
  /// Whether reading all metadata at once includes the credentials.
  bool reveals_credentials = false;
  /// Whether `filepath_join` has worked out a `..` that a message may have supplied.
  bool joined_parent_step = false;

 private:
  struct limit_passed {
    error cause;
  };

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
  bool brief_ = false;
  bool stopped_ = false;
  std::uintptr_t stack_base_;
  std::optional<result<const value*>> document_;
  std::optional<message> draft_;
  bool follows_root_ = false;
  value replaced_root_;
  std::shared_ptr<const error> borrowed_error_;
  std::shared_ptr<const usage_counter::reservation> memory_;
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
