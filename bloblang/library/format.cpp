#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/quoting.hpp"
#include "bloblang/time/layout.hpp"
#include "bloblang/unicode.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::bloblang {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// One directive of a Go format string, such as `%-08.3f`.
struct directive {
  std::string_view flags;
  std::size_t width = 0;
  std::optional<std::size_t> precision;
  char verb = 'v';

  bool has(char flag) const { return is_one_of(flag, flags); }
  std::string_view sign(bool negative) const {
    if (negative) return "-";
    return has('+') && verb != 'v' ? "+" : has(' ') ? " " : "";
  }
};

/// Implements Go's `Sprintf`, except that it fails if a verb does not suit its argument. Go would
/// write an error marker into the text.
class formatter {
 public:
  explicit formatter(const call& c) : call_{c}, rest_{c.text()} {}

  fallible<value> run() && {
    for (auto at = rest_.find('%'); at != std::string_view::npos; at = rest_.find('%')) {
      out_ += rest_.substr(0, at);
      rest_.remove_prefix(at + 1);
      if (const auto done = expand(); !done) return refusal(done.error());
    }
    if (!reordered_ && next_ < call_.argument_count()) {
      return refusal("format has more arguments than verbs");
    }
    return out_.append(rest_);
  }

 private:
  bool accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::size_t take_count() {
    std::size_t count = 0;
    const auto read = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    rest_ = {read.ptr, rest_.data() + rest_.size()};
    return read.ec == std::errc::result_out_of_range ? SIZE_MAX : count;
  }

  /// Consumes an explicit index: `[2]` continues from the second argument.
  void take_argument_index() {
    if (!accept('[')) return;
    const auto position = take_count();
    next_ = accept(']') ? position - 1 : SIZE_MAX;
    reordered_ = true;
  }

  const value* take_argument() {
    return next_ < call_.argument_count() ? &call_[next_++] : nullptr;
  }

  /// Consumes a width or precision: digits, or `*` to take it from the next argument.
  std::optional<std::size_t> take_size() {
    take_argument_index();
    if (!accept('*')) return take_count();
    const auto* given = take_argument();
    const auto size = given != nullptr ? whole_number(*given) : std::nullopt;
    if (!size || *size < 0) return std::nullopt;
    return static_cast<std::size_t>(*size);
  }

  fallible<void> expand() {
    // Go has the same bound.
    constexpr std::size_t largest_size = 1'000'000;
    directive how{.flags = rest_.substr(0, rest_.find_first_not_of("+-# 0"))};
    rest_.remove_prefix(how.flags.size());
    how.width = take_size().value_or(SIZE_MAX);
    if (accept('.')) how.precision = take_size().value_or(SIZE_MAX);
    if (how.width > largest_size || how.precision > largest_size) {
      return refusal("format has a bad width or precision");
    }
    take_argument_index();
    if (accept('%')) {
      out_ += '%';
      return {};
    }
    if (rest_.empty() || !is_one_of(rest_.front(), "vtsqdboxXcUeEfFgG")) {
      return refusal("format has a `%` without a known verb");
    }
    how.verb = rest_.front();
    rest_.remove_prefix(1);
    const auto* given = take_argument();
    if (given == nullptr) return refusal("format has more verbs than arguments");
    return write(how, *given);
  }

  fallible<void> write(const directive& how, const value& given) {
    call_.run().check_size(out_.size());
    if (given.is_array()) return write_items(how, given.items());
    if (given.is_object()) return write_members(how, given.members());
    if (given.is_bytes() && is_one_of(how.verb, "vd")) {
      value::array numbers;
      for (const char byte : given.text()) numbers.emplace_back(static_cast<unsigned char>(byte));
      return write_items(how, numbers);
    }
    if (write_scalar(how, given)) return {};
    return refusal(
        fmt::format("format cannot write this {} value with %{}", type_name(given), how.verb));
  }

  fallible<void> write_items(const directive& how, std::span<const value> items) {
    out_ += '[';
    for (const auto& item : items) {
      if (&item != items.data()) out_ += ' ';
      if (auto done = write(how, item); !done) return done;
    }
    out_ += ']';
    return {};
  }

  fallible<void> write_members(const directive& how, std::span<const value::member> members) {
    out_ += "map[";
    for (const auto& member : members) {
      if (&member != members.data()) out_ += ' ';
      out_.append(member.key()).append(":");
      if (auto done = write(how, member.content); !done) return done;
    }
    out_ += ']';
    return {};
  }

  /// Returns false if the verb does not suit the value.
  bool write_scalar(const directive& how, const value& given) {
    if (given.is_number() && !is_one_of(how.verb, "sq")) return write_number(how, given);
    if (how.verb == 't' ? !given.is_bool() : given.is_null() && how.verb != 'v') return false;
    if (!is_one_of(how.verb, given.is_text() ? "vsqxX" : "vsqt")) return false;
    if (given.type() == value::kind::timestamp) {
      static const time_layout as_go_prints{"2006-01-02 15:04:05.999999999 -0700 MST"};
      write_text(how, as_go_prints.format(given.as_timestamp()));
    } else {
      write_text(how, given.is_null() ? "<nil>" : to_text(given));
    }
    return true;
  }

  void write_text(const directive& how, std::string_view text) {
    if (how.precision) text = utf8::prefix(text, *how.precision);
    if (is_one_of(how.verb, "xX")) {
      const std::span bytes{reinterpret_cast<const unsigned char*>(text.data()), text.size()};
      pad(how, "",
          fmt::format(fmt::runtime(how.verb == 'x' ? "{:02x}" : "{:02X}"),
                      fmt::join(bytes, how.has(' ') ? " " : "")));
    } else {
      pad(how, "", how.verb == 'q' ? quote(text) : text);
    }
  }

  bool write_number(const directive& how, const value& number) {
    const bool as_written = how.verb == 'v' ? !how.precision || exact_integer(number)
                                            : how.verb == 'd' && number.is_long_integer();
    if (as_written) {
      const auto text = to_text(number);
      const bool negative = text.starts_with('-');
      pad(how, how.sign(negative), std::string_view{text}.substr(negative ? 1 : 0));
      return true;
    }
    if (is_one_of(how.verb, "veEfFgG")) {
      const auto real = number.to_double();
      if (real) write_real(how, *real);
      return real.has_value();
    }
    const auto integer = whole_number(number);
    if (!integer || how.verb == 't') return false;
    if (how.verb == 'c' && !utf8::is_code_point(static_cast<std::int64_t>(*integer))) return false;
    write_integer(how, *integer);
    return true;
  }

  void write_integer(directive how, wide_integer number) {
    const auto size = static_cast<std::uint64_t>(number < 0 ? -number : number);
    if (how.verb == 'U') {
      pad(how, "", fmt::format("U+{:04X}", size));
      return;
    }
    if (how.verb == 'c') {
      std::string text;
      utf8::append(text, static_cast<char32_t>(size));
      pad(how, "", text);
      return;
    }
    std::string prefix{how.sign(number < 0)};
    if (how.has('#') && how.verb != 'd') prefix += '0';
    if (how.has('#') && is_one_of(how.verb, "bxX")) prefix += how.verb;
    // A precision overrides the flag that pads with zeros.
    if (how.precision) how.flags = how.has('-') ? "-" : "";
    pad(how, prefix,
        fmt::format(fmt::runtime(std::string{"{:0>{}"} + how.verb + '}'), size,
                    how.precision.value_or(1)));
  }

  void write_real(const directive& how, double number) {
    const char verb = how.verb == 'v' ? 'g' : how.verb;
    const auto size = std::abs(number);
    auto digits = !how.precision && is_one_of(verb, "gG")
                      ? to_text(size)
                      : fmt::format(fmt::runtime(std::string{"{:.{}"} + verb + '}'), size,
                                    how.precision.value_or(6));
    if (verb == 'G') std::ranges::replace(digits, 'e', 'E');
    pad(how, how.sign(std::signbit(number)), digits);
  }

  /// Zeros go between the prefix and the body, and spaces around both.
  void pad(const directive& how, std::string_view prefix, std::string_view body) {
    auto length = prefix.size();
    for (characters next{body}; length < how.width && next != next.end(); ++next) ++length;
    const auto missing = how.width - std::min(length, how.width);
    if (how.has('-')) {
      out_.append(prefix).append(body).append(missing, ' ');
    } else if (how.has('0')) {
      out_.append(prefix).append(missing, '0').append(body);
    } else {
      out_.append(missing, ' ').append(prefix).append(body);
    }
  }

  const call& call_;
  std::string_view rest_;
  std::size_t next_ = 0;
  bool reordered_ = false;
  std::string out_;
};

}  // namespace

void add_format(library& to) {
  to.topic("Strings");
  to.method("format", type::text, "The text with its Go verbs, such as `%v` and `%.2f`, filled in.")
      .takes({.name = "values", .variadic = true})
      .runs([](call& c) { return c.unwrap(formatter{c}.run()); });
}

}  // namespace eddy::bloblang
