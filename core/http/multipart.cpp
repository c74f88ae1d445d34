#include "core/http/multipart.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/crypto/hashing.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"
#include "core/http/multipart_syntax.hpp"

namespace eddy::multipart {
namespace {

constexpr std::string_view name_key = "http_server_part_name";
constexpr std::string_view filename_key = "http_server_part_filename";
constexpr std::string_view type_key = "http_server_part_content_type";

tl::unexpected<error> malformed(std::string_view why) {
  return fail(fault::invalid, fmt::format("the multipart body is malformed: {}", why));
}

std::string quoted(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out += '"';
}

result<message> read_part(std::string_view text, const message& whole) {
  header_block headers;
  for (auto line = take_line(text); !line.empty(); line = take_line(text)) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos)
      return malformed("a part has a header line without a colon");
    headers.add(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
  const auto type = headers.find("Content-Type").value_or("");
  payload_builder body{whole.meta};
  body.describe(headers);
  if (auto kept = body.append(text); !kept) return fail(kept.error());

  whole.meta.share_keys();
  message part = whole;
  part.set_body(body.finish());
  const auto disposition = headers.find("Content-Disposition").value_or("");
  const auto remember = [&](std::string_view key, std::string_view content) {
    part.meta.adopt(std::string{key}, content, meta_source::builtin);
  };
  remember(name_key, parameter(disposition, "name").value_or(""));
  if (const auto filename = parameter(disposition, "filename")) remember(filename_key, *filename);
  if (!type.empty()) remember(type_key, type);
  part.is_part = true;
  part.part_headers = std::make_shared<const header_block>(std::move(headers));
  return part;
}

bool renamed(const message& part) {
  const auto edited = [&](std::string_view key) {
    const auto* entry = part.meta.entry(key);
    return entry != nullptr && entry->source == meta_source::pipeline;
  };
  return edited(name_key) || edited(filename_key);
}

header_block headers_for(const message& part) {
  auto headers = part.is_part && part.part_headers ? *part.part_headers : header_block{};
  for (const auto* name : {"Content-Type", "Content-Length", "Content-Encoding"})
    headers.remove(name);
  if (const auto* name = part.meta.find(name_key); name != nullptr && !name->text().empty()) {
    auto disposition = "form-data; name=" + quoted(name->text());
    if (const auto* filename = part.meta.find(filename_key)) {
      disposition += "; filename=" + quoted(filename->text());
    }
    if (!headers.find("Content-Disposition") || renamed(part))
      headers.set("Content-Disposition", disposition);
  }
  // A plain form field has no Content-Type. Giving it one would make it look like a file.
  if (const auto& type = part.body()->content_type; !type.empty()) {
    headers.add("Content-Type", type);
  } else if (const auto* sent_as = part.meta.find(type_key)) {
    headers.add("Content-Type", relabel_charset(sent_as->text(), part.body()->bytes));
  } else if (!part.is_part) {
    headers.add("Content-Type", "application/octet-stream");
  }
  return headers;
}

}  // namespace

bool is_unsplit(const message& candidate) {
  constexpr std::string_view prefix = "multipart/";
  return !candidate.is_part &&
         equal_ignoring_case(candidate.content_type().substr(0, prefix.size()), prefix);
}

std::optional<std::string_view> part_name(const message& one) {
  if (!one.is_part) return std::nullopt;
  const auto* name = one.meta.find(name_key);
  return name != nullptr ? name->text() : std::string_view{};
}

result<batch> split(const message& whole) {
  const auto boundary = parameter(whole.content_type(), "boundary").value_or("");
  constexpr std::size_t longest_boundary = 200;
  if (boundary.empty() || boundary.size() > longest_boundary) {
    return malformed("its Content-Type has no usable boundary");
  }
  const auto body = whole.content().map(utf8::without_bom);
  if (!body) return fail(body.error());

  const auto marker = "--" + boundary;
  const auto max_parts = whole.meta.policy().limits.max_parts;
  auto before = find_delimiter(*body, marker, 0);
  if (!before) return malformed("its boundary never appears");
  batch parts;
  while (!before->last) {
    const auto after = find_delimiter(*body, marker, before->end);
    if (!after) return malformed("it ends before its closing boundary");
    if (parts.size() == max_parts) {
      return fail(fault::too_large,
                  fmt::format("the body has more parts than limits.max_parts ({})", max_parts));
    }
    auto text = body->substr(before->end, after->start - before->end);
    const bool crlf = body->substr(0, before->end).ends_with("\r\n");
    if (text.ends_with('\n')) text.remove_suffix(crlf && text.ends_with("\r\n") ? 2 : 1);
    auto part = read_part(text, whole);
    if (!part) return fail(part.error());
    parts.push_back(std::move(*part));
    before = after;
  }
  if (parts.empty()) return malformed("it has no parts");
  return parts;
}

result<std::shared_ptr<const payload>> join(const batch& parts, std::string_view sent_as) {
  // The boundary is random, so that the author of a part cannot have put it in the content.
  const auto boundary = crypto::random_hex(16);
  std::string body;
  for (const auto& part : parts) {
    const auto content = part.decoded_bytes();
    if (!content) return fail(content.error());
    body += fmt::format("--{}\r\n{}\r\n", boundary, headers_for(part).wire());
    body.append(*content).append("\r\n");
  }
  body += fmt::format("--{}--\r\n", boundary);
  auto type = "multipart/form-data; boundary=" + boundary;
  if (const auto earlier = find_parameter(sent_as, "boundary")) {
    const auto at = static_cast<std::size_t>(earlier->raw.data() - sent_as.data());
    type = std::string{sent_as}.replace(at, earlier->raw.size(), boundary);
  }
  return make_payload(parts.front().meta, std::move(body), std::move(type));
}

}  // namespace eddy::multipart
