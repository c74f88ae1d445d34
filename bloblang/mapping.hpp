#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "bloblang/named_keys.hpp"
#include "bloblang/syntax_error.hpp"
#include "core/base/error.hpp"
#include "core/message/message.hpp"
#include "core/value/value.hpp"

namespace eddy::bloblang {

struct program;

/// A compiled Bloblang mapping. Copies share the compiled form and its counters, and any number of
/// threads may run it at once. The default mapping changes nothing.
class mapping {
 public:
  /// Files named by `import` and `from` are read now, relative to the working directory.
  static tl::expected<mapping, syntax_error> compile(std::string_view source,
                                                     named_keys* keys = nullptr);

  /// Compiles a mapping that can read only its message. It cannot import, or read files, the
  /// environment or caches, and nothing is evaluated before a run, whose limits therefore bound it.
  static tl::expected<mapping, syntax_error> compile_sandboxed(std::string_view source);

  /// Maps `batch[index]`. Returns nullopt if the message is deleted. The result keeps the input's
  /// error, and shares its body unless `root` was assigned.
  ///
  /// With `onto`, the result is a changed copy of that message: `root` starts as its document if it
  /// has one, and `@key` reads its metadata. `this`, `content()` and `metadata()` still read the
  /// batch.
  result<std::optional<message>> apply(std::span<const message> batch, std::size_t index,
                                       const message* onto = nullptr) const;

  /// Like `apply`, but safe on a shard. Returns nullopt, without side effects, if the run turns out
  /// to be long or would block.
  std::optional<result<std::optional<message>>> apply_if_brief(std::span<const message> batch,
                                                               std::size_t index,
                                                               const message* onto = nullptr) const;

  /// Returns the value of `root`, which is null if it was deleted or never assigned.
  result<value> query(std::span<const message> batch, std::size_t index) const;

  /// False when no run can read a message's body.
  bool reads_body() const;

  /// Whether it calls `error()` or `errored()` anywhere.
  bool reads_error() const;

  /// Whether there are no statements to run.
  bool empty() const;

 private:
  std::shared_ptr<const program> program_;
};

}  // namespace eddy::bloblang
