#include "core/base/text.hpp"
#include "core/http/multipart_syntax.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

/// The headers that say how to read a part, as views into the part.
struct part_head {
  std::string_view disposition;
  std::string_view type;
  std::string_view length;
  bool encoded = false;
};

tl::unexpected<error> bad_multipart(std::string_view why) {
  return fail(fault::invalid, concatenate({"the multipart body ", why}));
}

/// Removes the headers from `part`. Returns nullopt if a complete line is not a header.
std::optional<part_head> take_head(std::string_view& part) {
  part_head head;
  for (auto line = multipart::take_line(part); !line.empty(); line = multipart::take_line(part)) {
    while (part.starts_with(' ') || part.starts_with('\t')) {
      line = {line.begin(), multipart::take_line(part).end()};
    }
    const auto colon = line.find(':');
    const auto name = trim(line.substr(0, colon));
    if (!is_token(name) || (colon == std::string_view::npos && !part.empty())) return std::nullopt;
    const auto content = trim(line.substr(std::min(colon, line.size() - 1) + 1));
    const auto is = [name](std::string_view other) { return equal_ignoring_case(name, other); };
    if (is("Content-Disposition")) head.disposition = content;
    if (is("Content-Type")) head.type = content;
    if (is("Content-Length")) head.length = content;
    if (is("Content-Encoding") || is("Content-Transfer-Encoding")) {
      const auto coding = ascii_lower(content);
      head.encoded |= coding != "identity" && coding != "binary" && !coding.ends_with("bit");
    }
  }
  return head;
}

std::string name_in(std::string_view disposition) {
  std::string unfolded{disposition};
  std::erase_if(unfolded, [](char c) { return c == '\r' || c == '\n'; });
  if (const auto extended = multipart::parameter(unfolded, "name*")) {
    return std::string{
        unescaped{std::string_view{*extended}.substr(extended->rfind('\'') + 1), path_escapes}
            .text()};
  }
  const auto name = multipart::parameter(unfolded, "name").value_or("");
  return std::string{unescaped{name, path_escapes}.text()};
}

/// `whole` is the part with the boundary line before it. A multipart body needs at least one part,
/// so if all earlier parts were removed, a hidden last part is emptied instead.
result<void> read_one_part(scan& pass, const field& top, std::string_view whole,
                           std::string_view content, bool last, bool& any_kept) {
  const auto head = take_head(content);
  if (!head) return bad_multipart("has a part with a line that is no header");
  const auto name = name_in(head->disposition);
  const auto here = pass.member(top, name, name_context::parameter);
  if (here.hidden() && pass.removes(here) && (any_kept || !last)) {
    pass.remove(here, whole);
    return {};
  }
  any_kept = true;
  if (const auto file = head->disposition.find("filename"); file != std::string_view::npos) {
    const auto written = head->disposition.substr(file);
    pass.match_patterns(here, written.substr(std::min(written.find('='), written.size() - 1) + 1));
  }
  if (head->encoded && !here.hidden()) {
    const bool is_text = head->type.empty() || ascii_lower(head->type).starts_with("text/");
    if (is_text || is_structured_type(head->type))
      return bad_multipart("has encoded text in a part");
    return {};
  }
  result<void> outcome;
  const auto size = pass.nested(here, content, no_escapes, [&](scan& within, auto text) {
    if (here.hidden()) return within.hide(here, text, no_escapes);
    outcome = read_body(within, here, text, head->type);
  });
  if (size != content.size() && !head->length.empty()) {
    pass.replace(head->length, std::to_string(size));
  }
  return outcome;
}

}  // namespace

result<void> read_multipart(scan& pass, const field& at, std::string_view text,
                            std::string_view boundary) {
  constexpr std::size_t longest_boundary = 200;
  if (boundary.empty() || boundary.size() > longest_boundary) {
    return bad_multipart("has no usable boundary in its Content-Type");
  }
  const auto marker = concatenate({"--", boundary});
  auto before = multipart::find_delimiter(text, marker, 0);
  if (!before) {
    return marker.starts_with(text) ? result<void>{} : bad_multipart("lacks its boundary");
  }
  const auto top = pass.top(at);
  pass.value(top, text.substr(0, before->start), no_escapes);
  for (bool any_kept = false; !before->last;) {
    const auto after = multipart::find_delimiter(text, marker, before->end);
    const auto whole = text.substr(0, after ? after->start : text.size()).substr(before->start);
    auto content = whole.substr(before->end - before->start);
    // The body may be truncated in the middle of a boundary line.
    const auto last_line = content.substr(content.rfind('\n') + 1);
    if (!after && (marker + '-').starts_with(last_line)) content.remove_suffix(last_line.size());
    if (after && content.ends_with('\n')) content.remove_suffix(content.ends_with("\r\n") ? 2 : 1);
    auto read = read_one_part(pass, top, whole, content, !after || after->last, any_kept);
    if (!read || !after) return read;
    before = after;
  }
  pass.value(top, text.substr(before->end), no_escapes);
  return {};
}

}  // namespace eddy::redaction
