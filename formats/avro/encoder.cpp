#include <algorithm>
#include <bit>

#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/avro/type.hpp"
#include "formats/byte_reader.hpp"
#include "formats/typed_numbers.hpp"
#include "formats/varint.hpp"

namespace eddy::avro {
namespace {

/// Returns the bytes that a value stands for. Each character of a string is one byte.
std::optional<std::string> as_bytes(const value& given) {
  if (given.is_bytes()) return std::string{given.text()};
  if (!given.is_string()) return std::nullopt;
  std::string bytes;
  for (auto text = given.text(); !text.empty();) {
    const auto code = utf8::take(text);
    if (code > 0xff) return std::nullopt;
    bytes += static_cast<char>(code);
  }
  return bytes;
}

/// A mismatch is a return value and not an exception, because a raw union tries its branches.
class datum_writer {
 public:
  enum class branches : std::uint8_t { by_label, best_fit, first_fit };

  datum_writer(std::string& out, branches choice, std::size_t steps, std::size_t max_bytes)
      : out_{out}, choice_{choice}, steps_{steps}, max_bytes_{max_bytes} {}

  /// Returns false if `given` does not fit. Throws `read_error` at a limit.
  bool write(const type& wanted, const value& given) {
    spend(1 + (given.text().size() / 16));
    return write_as(wanted, given);
  }

  /// Describes the last mismatch.
  error mismatch() const {
    std::string path;
    for (auto i = path_.size(); i > 0; --i) path += path_[i - 1] + (i > 1 ? "." : "");
    const std::string start = "the message does not fit the Avro schema: ";
    return {fault::invalid, concatenate({start, "a value ", problem_, subject_}),
            concatenate({start, path.empty() ? "the root" : path, " ", problem_, subject_})};
  }

 private:
  void spend(std::size_t steps) {
    if (out_.size() > max_bytes_) {
      throw formats::read_error{fault::too_large, "the Avro data exceeds limits.max_body_bytes"};
    }
    if (steps > steps_) {
      throw formats::read_error{fault::too_large, "the message fits too many branches of unions"};
    }
    steps_ -= steps;
  }

  bool refuse(std::string_view problem, std::string_view subject = {}) {
    problem_ = problem;
    subject_ = subject;
    path_.clear();
    return false;
  }

  bool expected(const type& wanted) { return refuse("is not a valid ", wanted.name.text()); }

  bool failed_at(std::string_view key) {
    path_.emplace_back(utf8::prefix(key, 100));
    return false;
  }

  bool write_long(std::int64_t number) {
    formats::append_varint(out_, formats::to_zigzag(number));
    return true;
  }
  bool write_size(std::size_t size) { return write_long(static_cast<std::int64_t>(size)); }

  bool write_bytes(std::string_view bytes) {
    write_size(bytes.size());
    out_ += bytes;
    return true;
  }

  bool write_as(const type& wanted, const value& given) {
    switch (wanted.is) {
      case kind::array:
        return given.is_array() ? write_array(*wanted.parts.front(), given) : expected(wanted);
      case kind::map:
        return given.is_object() ? write_map(*wanted.parts.front(), given) : expected(wanted);
      case kind::record:
        return given.is_object() ? write_record(wanted, given) : expected(wanted);
      case kind::one_of:
        return choice_ == branches::by_label ? write_wrapped(wanted, given)
                                             : write_raw(wanted, given);
      default:
        return write_scalar(wanted, given) || expected(wanted);
    }
  }

  bool write_scalar(const type& wanted, const value& given) {
    switch (wanted.is) {
      case kind::boolean:
        if (given.is_bool()) out_ += given.as_bool() ? '\1' : '\0';
        return given.is_bool();
      case kind::int32:
      case kind::int64: {
        const auto number = formats::to_integer(given);
        return number && (wanted.is == kind::int64 || std::in_range<std::int32_t>(*number)) &&
               write_long(*number);
      }
      case kind::float32: {
        const auto number = formats::to_float(given);
        if (number) formats::append_little_endian(out_, std::bit_cast<std::uint32_t>(*number), 4);
        return number.has_value();
      }
      case kind::float64: {
        const auto number = formats::to_double(given);
        if (number) formats::append_little_endian(out_, std::bit_cast<std::uint64_t>(*number), 8);
        return number.has_value();
      }
      case kind::string:
        if (given.type() == value::kind::timestamp) return write_bytes(to_text(given));
        return given.is_text() && is_utf8(given.text()) && write_bytes(given.text());
      case kind::bytes: {
        const auto bytes = as_bytes(given);
        return bytes && write_bytes(*bytes);
      }
      case kind::fixed: {
        const auto bytes = as_bytes(given);
        if (!bytes || bytes->size() != wanted.size) return false;
        out_ += *bytes;
        return true;
      }
      case kind::enumeration: {
        const auto found = std::ranges::find(wanted.symbols, given);
        return found != wanted.symbols.end() && write_long(found - wanted.symbols.begin());
      }
      default:
        return given.is_null();
    }
  }

  bool write_array(const type& item, const value& given) {
    const auto items = given.items();
    if (!items.empty()) write_size(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!write(item, items[i])) return failed_at(std::to_string(i));
    }
    return write_size(0);
  }

  bool write_map(const type& item, const value& given) {
    if (!given.members().empty()) write_size(given.members().size());
    for (const auto& member : given.members()) {
      if (!is_utf8(member.key())) return refuse("has a key that is not UTF-8");
      write_bytes(member.key());
      if (!write(item, member.content)) return failed_at(member.key());
    }
    return write_size(0);
  }

  bool write_record(const type& record, const value& given) {
    std::size_t used = 0;
    for (const auto& one : record.fields) {
      if (const auto* content = given.find(one.name.text())) {
        ++used;
        if (!write(*one.content, *content)) return failed_at(one.name.text());
      } else if (one.fallback) {
        out_ += *one.fallback;
      } else {
        return refuse("lacks the field ", one.name.text());
      }
    }
    if (used == given.members().size()) return true;
    const auto extra = std::ranges::find_if(given.members(), [&](const value::member& member) {
      return std::ranges::count(record.fields, member.name(), &field::name) == 0;
    });
    refuse("is not a field of ", record.name.text());
    return failed_at(extra->key());
  }

  bool write_wrapped(const type& choices, const value& given) {
    const auto wrapper = given.members();
    if (!given.is_null() && wrapper.size() != 1) {
      return refuse(R"(is a union, which is written as in {"string": "a"} without avro_raw_json)");
    }
    const auto key = given.is_null() ? "null" : wrapper.front().key();
    for (const auto member : {&type::label, &type::name}) {
      const auto found = std::ranges::find_if(
          choices.parts, [&](const type* part) { return (part->*member).text() == key; });
      if (found == choices.parts.end()) continue;
      write_long(found - choices.parts.begin());
      return write(**found, given.is_null() ? given : wrapper.front().content);
    }
    return refuse("names no branch of its union");
  }

  bool write_raw(const type& choices, const value& given) {
    const auto start = out_.size();
    std::size_t candidates = 0;
    for (std::size_t i = 0; i < choices.parts.size(); ++i) {
      const auto index = choice_ == branches::best_fit ? choices.preferred[i] : i;
      const auto& branch = *choices.parts[index];
      if ((branch.is == kind::null) != given.is_null()) continue;
      ++candidates;
      write_size(index);
      if (write(branch, given)) return true;
      out_.resize(start);
    }
    // With one candidate, its own mismatch says more.
    return candidates != 1 && refuse("fits no branch of its union");
  }

  std::string& out_;
  branches choice_;
  std::size_t steps_;
  std::size_t max_bytes_;
  std::string_view problem_;
  std::string_view subject_;
  /// From the mismatch outwards.
  std::vector<std::string> path_;
};

}  // namespace

std::optional<std::string> encode_default(const type& wanted, const value& given) {
  constexpr std::size_t max_bytes = std::size_t{16} << 10U;
  std::string out;
  datum_writer writer{out, datum_writer::branches::first_fit, max_steps(given.weight()), max_bytes};
  const auto fits = formats::catching_read_errors([&] { return writer.write(wanted, given); });
  return fits && *fits && out.size() <= max_bytes ? std::optional{out} : std::nullopt;
}

result<void> schema::encode(const value& document, unions style, std::size_t max_bytes,
                            std::string& out) const {
  using enum datum_writer::branches;
  datum_writer writer{out, style == unions::raw ? best_fit : by_label, max_steps(document.weight()),
                      max_bytes};
  const auto fits = formats::catching_read_errors([&] { return writer.write(*root_, document); });
  if (!fits) return fail(fits.error());
  if (!*fits) return fail(writer.mismatch());
  return {};
}

}  // namespace eddy::avro
