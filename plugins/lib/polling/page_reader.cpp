#include "plugins/lib/polling/page_reader.hpp"

#include "bloblang/config.hpp"
#include "core/value/json.hpp"

namespace eddy::polling {
namespace {

tl::unexpected<error> bad_page(const char* field, const std::string& why) {
  return fail(fault::processing, field + (": " + why));
}

}  // namespace

void page_reader::describe(config::spec<page_reader>& spec) {
  spec.field("records", &page_reader::records,
             "Maps a response to an array, whose items become messages. If unset, each item of an "
             "array response becomes a message, and any other response becomes one message.")
      .not_empty();
  spec.field("cursor", &page_reader::cursor,
             "Maps a response to the next cursor, which requests and these two mappings read as "
             "`@cursor`. Null or an empty string keeps the current cursor.")
      .not_empty();
}

result<page> page_reader::read_page(message fetched, const value& request_cursor) const {
  page found;
  if (fetched.body()->bytes.empty()) return found;
  fetched.meta.set("cursor", request_cursor);

  if (cursor) {
    // Round-trip through JSON, so that the cursor is the same after a restart. For example, a
    // timestamp is stored as text.
    const auto next = cursor->query({&fetched, 1}, 0).and_then([](const value& made) {
      return json::parse(made.is_bytes() ? json::write(made.text()) : json::write(made),
                         json::depth_ceiling);
    });
    if (!next) return bad_page("cursor", next.error().summary);
    if (*next != value{""} && to_text(*next) != to_text(request_cursor)) found.next_cursor = *next;
  }

  if (!records) {
    const auto whole = fetched.json();
    if (!whole) return bad_page("the answer", whole.error().summary);
    found.records = (*whole)->is_array() ? **whole : value{value::array{**whole}};
    return found;
  }
  auto listed = records->query({&fetched, 1}, 0);
  if (!listed) return bad_page("records", listed.error().summary);
  if (listed->is_array()) {
    found.records = std::move(*listed);
  } else if (!listed->is_null()) {
    return bad_page("records", "it must give an array");
  } else if (!found.next_cursor.is_null()) {
    // A misspelt field would otherwise skip every page.
    return bad_page("records",
                    "it gave null while the cursor advanced; if that means none, end "
                    "the mapping with .or([])");
  }
  return found;
}

}  // namespace eddy::polling
