#include "core/runtime/dead_letter.hpp"

#include "core/base/text.hpp"
#include "core/telemetry/log.hpp"

namespace eddy {
namespace {

message dead_letter(const message& undeliverable, const error& cause, const plugin::host& here) {
  constexpr int format_version = 1;
  value::object keys;
  value::object repeated;
  for (const auto& entry : undeliverable.meta.entries()) {
    if (entry.credential) continue;
    keys.emplace_back(entry.key, entry.content);
    if (entry.values().size() > 1) repeated.emplace_back(entry.key, entry.repeats);
  }
  value record{value::object{
      {"version", format_version},
      {"time", log::time_now()},
      {"request_id", undeliverable.meta.origin()->id.text()},
      {"pipeline", here.pipeline.name},
      {"component", here.self.name()},
      {"error", (has_unhandled_error(undeliverable) ? *undeliverable.error : cause).reason()},
      {"metadata", std::move(keys)}}};
  if (!repeated.empty()) record.set("metadata_values", std::move(repeated));
  if (const auto& bytes = undeliverable.body()->bytes; is_utf8(bytes)) {
    record.set("body", bytes);
  } else {
    record.set("body_base64", value::bytes(bytes));
  }
  message letter{"", undeliverable.meta};
  letter.set_json(std::move(record));
  return letter;
}

}  // namespace

delivery dead_letters(const delivery& undeliverable, const error& cause, const plugin::host& here) {
  here.log(log::level::error, "moving a message to the dead letters", undeliverable.origin.get(),
           {{"error", cause.summary}});
  delivery letters{.origin = undeliverable.origin, .persistent = true};
  for (const auto& one : undeliverable.messages) {
    letters.messages.push_back(dead_letter(one, cause, here));
  }
  return letters;
}

}  // namespace eddy
