#include "bloblang/mapping.hpp"

#include "bloblang/compiler.hpp"
#include "bloblang/execution.hpp"
#include "core/encoding/charset.hpp"
#include "core/message/delivery.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

outcome build_root(execution& run, const program* code, outcome start = outcome::nothing()) {
  if (code == nullptr) return outcome::nothing();
  return run.catch_limits([&] { return code->main.execute(run, nullptr, std::move(start)); });
}

/// Makes the output message keep the memory reservation of the input's document, whose values
/// `root` may share. It is dropped if `root` is much smaller than the document.
void inherit_reservation(execution& run, const value& root) {
  constexpr std::size_t small_weight = small_body_bytes / 4;
  constexpr std::size_t shrink_factor = 32;
  if (run.weight_read() <= small_weight) return;
  auto& mapped = run.output_message();
  if (root.weight() <= std::min(small_weight, run.weight_read() / shrink_factor)) {
    return mapped.set_body(nullptr);
  }
  // Setting metadata may have copied the output message before the input was parsed.
  auto keys = std::move(mapped.meta);
  mapped = run.viewed();
  mapped.meta = std::move(keys);
}

/// Checks that `root` is valid UTF-8. Strings from a header, a query or decoded bytes may not be.
result<void> check_text(const execution& run, const value& root, const message* onto) {
  const auto& input = onto != nullptr ? *onto : run.viewed();
  const bool parsed = onto != nullptr || run.weight_read() > 0;
  auto checked = json::check_strings(root, parsed ? input.json().value_or(nullptr) : nullptr);
  if (!checked && run.viewed().from_service) checked.error().kind = fault::refused;
  return checked;
}

/// Keeps the Content-Type of a body that a `branch` copies unchanged, since the bytes are still in
/// their original charset.
void keep_charset(const message& source, message& copy) {
  if (!declares_other_charset(source.content_type())) return;
  const auto& bytes = copy.body()->bytes;
  if (source.content() != std::string_view{bytes}) return;
  copy.set_body(make_payload(copy.meta, bytes, std::string{source.content_type()}));
}

result<std::optional<message>> build_message(execution& run, const program* code,
                                             const message* onto) {
  auto start = outcome::nothing();
  std::optional<error> unread;
  if (onto != nullptr) {
    const auto document = onto->json();
    if (!document && document.error().unread) unread = document.error();
    if (document) start = **document;
    if (start.present() && onto == &run.viewed()) run.follow_root();
    run.output_message() = *onto;
  }
  auto root = build_root(run, code, std::move(start));
  if (root.failed()) return fail(root.cause());
  if (root.is_deleted()) return std::nullopt;
  // A limit kept the document from being parsed, so the few assigned fields would replace all of
  // it.
  if (unread && root.present()) return fail(*std::move(unread));

  if (root.present() && !root->is_text()) {
    if (auto valid = check_text(run, *root, onto); !valid) return fail(std::move(valid.error()));
  }

  auto& mapped = run.output_message();
  if (onto == nullptr && root.present() && !root->is_text()) inherit_reservation(run, *root);
  if (run.borrowed_error() && !has_unhandled_error(mapped)) {
    mapped.error = run.borrowed_error();
    mapped.error_routed = false;
  }
  if (root->is_text()) {
    mapped.set_bytes(std::string{root->text()});
    if (onto != nullptr && onto != &run.viewed()) keep_charset(run.viewed(), mapped);
  } else if (root.present()) {
    mapped.set_json(*std::move(root));
    mapped.account_for(run.memory());
  }
  return std::move(mapped);
}

}  // namespace

tl::expected<mapping, syntax_error> mapping::compile(std::string_view source, named_keys* keys) {
  try {
    mapping compiled;
    compiled.program_ = std::make_shared<program>(compile_program(source));
    if (keys != nullptr) *keys = compiled.program_->keys;
    return compiled;
  } catch (const syntax_error& problem) {
    return tl::unexpected{problem};
  }
}

tl::expected<mapping, syntax_error> mapping::compile_sandboxed(std::string_view source) {
  try {
    mapping compiled;
    compiled.program_ = std::make_shared<program>(compile_program(source, trust::sandboxed));
    return compiled;
  } catch (const syntax_error& problem) {
    return tl::unexpected{problem};
  }
}

result<std::optional<message>> mapping::apply(std::span<const message> batch, std::size_t index,
                                              const message* onto) const {
  execution run{batch, index, program_.get()};
  return build_message(run, program_.get(), onto);
}

std::optional<result<std::optional<message>>> mapping::apply_if_brief(
    std::span<const message> batch, std::size_t index, const message* onto) const {
  // A few milliseconds.
  constexpr std::size_t brief_steps = 100'000;
  execution run{batch, index, program_.get()};
  run.keep_brief(brief_steps);
  try {
    return build_message(run, program_.get(), onto);
  } catch (const execution::interruption&) {
    return std::nullopt;
  }
}

result<value> mapping::query(std::span<const message> batch, std::size_t index) const {
  execution run{batch, index, program_.get()};
  auto root = build_root(run, program_.get());
  if (run.borrowed_error()) return fail(as_permanent(*run.borrowed_error()));
  if (root.failed()) return fail(root.cause());
  return *std::move(root);
}

bool mapping::reads_body() const { return program_ && program_->reads_body; }

bool mapping::reads_error() const { return program_ && program_->reads_error; }

bool mapping::empty() const { return !program_ || program_->main.body.statements.empty(); }

}  // namespace eddy::bloblang
