#include <mutex>

#include <fmt/format.h>

#include "bloblang/call.hpp"
#include "bloblang/compiler.hpp"
#include "bloblang/library.hpp"
#include "bloblang/syntax_error.hpp"

namespace eddy::bloblang {
namespace {

/// Messages mostly bring the same mapping as the one before.
struct latest_program {
  std::mutex lock;
  value source;
  std::shared_ptr<const program> code;
};

/// Throws `syntax_error`.
std::shared_ptr<const program> program_for(const call& c) {
  auto& latest = c.state<latest_program>();
  std::unique_lock held{latest.lock};
  if (latest.source == c[0]) return latest.code;
  held.unlock();
  auto code = std::make_shared<const program>(compile_program(c.text(0), trust::none));
  // One that counts starts afresh, whatever ran before it.
  if (code->has_state) return code;
  held.lock();
  latest.source = c[0];
  return latest.code = std::move(code);
}

/// The mapping may have come from the message, so all that is said of it counts as a quotation.
error quoted_failure(const call& c, std::string_view summary, std::string_view story) {
  auto failure = c.fail(summary);
  failure.sensitive = fmt::format("{}: {}", failure.summary, story);
  return failure;
}

outcome run_dynamic_mapping(call& c) {
  constexpr std::size_t longest_source = std::size_t{64} << 10U;
  constexpr std::size_t steps_per_byte = 4;
  if (c.text(0).size() > longest_source) return c.fail("the mapping is longer than 64 KiB");
  c.run().spend(c.text(0).size() * steps_per_byte);
  try {
    const auto code = program_for(c);
    auto mapped = c.run().apply(*code, c.whole_target());
    if (!mapped.failed()) return mapped;
    auto failure = quoted_failure(c, "the dynamic mapping failed", mapped.cause().reason());
    failure.kind = mapped.cause().kind;
    return failure;
  } catch (const syntax_error& problem) {
    return quoted_failure(c, "the dynamic mapping does not compile", locate(problem, c.text(0)));
  }
}

}  // namespace

void add_dynamic(library& to) {
  to.topic("Control and errors");
  to.method("bloblang", type::any,
            "What a mapping of up to 64 KiB, given as a string, makes of the target. It cannot "
            "read the message, the environment, files or caches.")
      .takes("mapping", type::text)
      .keeps<latest_program>()
      .runs(run_dynamic_mapping);
}

}  // namespace eddy::bloblang
