#include "plugins/support/scanner.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

namespace eddy::support {

std::optional<std::string> delimiter_of(std::string_view codec) {
  constexpr std::string_view custom = "delim:";
  if (codec == "lines") return "\n";
  if (codec == "all-bytes") return "";
  if (codec.starts_with(custom) && codec != custom) return std::string{codec.substr(custom.size())};
  return std::nullopt;
}

std::vector<std::string> record_buffer::take(const framing& how, bool at_end) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<std::string> whole;
  std::size_t start = 0;
  while (start < bytes_.size()) {
    const auto found = how.delimiter.empty()
                           ? std::string::npos
                           : bytes_.find(how.delimiter, std::max(start, searched_));
    const auto end = std::min(found, bytes_.size());
    if (end - start > how.max_record_bytes) {
      if (!whole.empty()) break;
      throw std::length_error{fmt::format(
          "message {} is longer than {} bytes; see limits.max_body_bytes and max_buffer_size",
          records_ + 1, how.max_record_bytes)};
    }
    if (found == std::string::npos && !at_end) {
      searched_ = bytes_.size() - std::min(bytes_.size(), how.delimiter.size());
      break;
    }
    auto record = std::string_view{bytes_}.substr(start, end - start);
    if (how.delimiter == "\n") {
      if (records_ == 0 && record.starts_with(byte_order_mark)) {
        record.remove_prefix(byte_order_mark.size());
      }
      if (record.ends_with('\r')) record.remove_suffix(1);
    }
    ++records_;
    if (!record.empty() || !how.omit_empty) whole.emplace_back(record);
    start = std::min(end + how.delimiter.size(), bytes_.size());
  }
  bytes_.erase(0, start);
  searched_ -= std::min(searched_, start);
  return whole;
}

void lines_scanner::describe(config::spec<lines_scanner>& spec) {
  spec.field("custom_delimiter", &lines_scanner::custom_delimiter, "In place of a line break.");
  spec.field("max_buffer_size", &lines_scanner::max_buffer_size,
             "The longest message, if less than `limits.max_body_bytes`. A longer one ends eddy.")
      .bytes();
  spec.field("omit_empty", &lines_scanner::omit_empty, "Skips empty lines.");
}

void scanner_choice::describe(config::spec<scanner_choice>& spec) {
  spec.field("lines", &scanner_choice::lines, "A message for each line.");
  spec.field("to_the_end", &scanner_choice::to_the_end, "`{}`: everything is one message.");
  spec.unsupported({"avro", "chunker", "csv", "decompress", "json_documents", "re_match",
                    "skip_bom", "switch", "tar"});
  spec.require("", "choose one of lines and to_the_end",
               [](const scanner_choice& self) { return !self.lines || !self.to_the_end; });
}

void scanner_fields::describe(config::spec<scanner_fields>& spec) {
  spec.field("scanner", &scanner_fields::scanner, "How bytes become messages. Lines by default.");
  spec.field("codec", &scanner_fields::codec,
             "The older way to say it: `lines`, `all-bytes` or `delim:X`.");
  spec.field("max_buffer", &scanner_fields::max_buffer, "The longest message with `codec`.")
      .bytes();
  spec.require("codec", "expected lines, all-bytes or delim:X",
               [](const scanner_fields& self) { return !self.codec || delimiter_of(*self.codec); });
}

framing scanner_fields::framing(const limits& bounds) const {
  const auto lines = scanner.lines.value_or(lines_scanner{});
  const auto longest = lines.max_buffer_size ? lines.max_buffer_size : max_buffer;
  support::framing how{
      .max_record_bytes = std::min(longest.value_or(bounds.max_body_bytes), bounds.max_body_bytes),
      .omit_empty = lines.omit_empty};
  if (!lines.custom_delimiter.empty()) how.delimiter = lines.custom_delimiter;
  if (scanner.to_the_end) how.delimiter.clear();
  if (codec) how.delimiter = delimiter_of(*codec).value();
  return how;
}

}  // namespace eddy::support
