#include <mutex>

#include <fmt/format.h>

#include "bloblang/call.hpp"
#include "bloblang/compiler.hpp"
#include "bloblang/library.hpp"
#include "bloblang/syntax_error.hpp"

namespace eddy::bloblang {
namespace {

/// Caches the last compiled mapping, since consecutive messages mostly bring the same one.
struct latest_program {
  std::mutex lock;
  value source;
  std::shared_ptr<const program> code;
};

/// Returns the compiled mapping. Throws `syntax_error`.
std::shared_ptr<const program> program_for(const call& c) {
  auto& latest = c.state<latest_program>();
  std::unique_lock held{latest.lock};
  if (latest.source == c[0]) return latest.code;
  held.unlock();
  auto code = std::make_shared<const program>(compile_program(c.text(0), trust::none));
  // A mapping with counters is not cached, so that its counts do not depend on earlier messages.
  if (code->has_state) return code;
  held.lock();
  latest.source = c[0];
  return latest.code = std::move(code);
}

/// Keeps the details out of the logged summary, because the mapping may have come from the message.
error quoted_failure(const call& c, std::string_view summary, std::string_view details) {
  auto failure = c.fail(summary);
  failure.sensitive = fmt::format("{}: {}", failure.summary, details);
  return failure;
}

outcome run_dynamic_mapping(call& c) {
  constexpr std::size_t longest_source = std::size_t{64} << 10U;
  constexpr std::size_t steps_per_byte = 4;
  if (c.text(0).size() > longest_source) return c.fail("the mapping is longer than 64 KiB");
  c.run().spend(c.text(0).size() * steps_per_byte);
  try {
    const auto code = program_for(c);
    auto mapped = c.run().apply(*code, c.target_outcome());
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
            "Runs a mapping of up to 64 KiB, given as a string, on the target. The mapping cannot "
            "read the message, the environment, files or caches.")
      .takes("mapping", type::text)
      .with_state<latest_program>()
      .runs(run_dynamic_mapping);
}

}  // namespace eddy::bloblang
