#include "core/config/context.hpp"

#include <utility>

#include <fmt/core.h>

#include "core/config/schema.hpp"
#include "core/config/secret_values.hpp"

namespace eddy::config {
namespace {

const constraints& unconstrained() {
  static const constraints none;
  return none;
}

}  // namespace

context::context(diagnostics& problems, plugin::parse_state* parse_state)
    : components{parse_state}, problems_{&problems}, rules_{&unconstrained()} {}

context context::child(std::string_view step) const { return child(step, unconstrained()); }

context context::child(std::string_view step, const constraints& rules) const {
  context inner{*problems_, components};
  inner.rules_ = &rules;
  inner.path_ = join_path(path_, step);
  return inner;
}

void context::error(const node& value, std::string message) const {
  problems_->error(value.where, path_, std::move(message));
}

void context::error_at(const node& value, std::size_t offset, std::string message) const {
  auto where = value.locate(offset);
  // The original message could reveal something about the variable's value.
  if (const auto name = problems_->secrets()->variable_at(where)) {
    message = fmt::format(
        "the value of ${{{0}}} is not valid Bloblang here; to use it as a string, write env({0:?})",
        *name);
  }
  problems_->error(where, path_, std::move(message));
}

void context::error_at_key(const node& entry, std::string message) const {
  problems_->error(entry.key_where, path_, std::move(message));
}

void context::warning(const node& value, std::string message) const {
  problems_->warning(value.where, path_, std::move(message));
}

bool context::mismatch(const node& value, std::string_view what, std::string_view hint) const {
  error(value,
        fmt::format("expected {}, not {}{}{}", what, shown(value), hint.empty() ? "" : "; ", hint));
  return false;
}

}  // namespace eddy::config
