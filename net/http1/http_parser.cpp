#include "net/http1/http_parser.hpp"

#include <algorithm>
#include <utility>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/recycled.hpp"
#include "core/base/text.hpp"

namespace eddy::net {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

/// The state that is common to Beast's request and response parsers, which are separate types.
class http_parser::machine : public recycled {
 public:
  explicit machine(std::size_t limit) : max_header_bytes{limit} {}
  machine(const machine&) = delete;
  machine& operator=(const machine&) = delete;
  virtual ~machine() = default;

  virtual std::size_t feed(std::string_view input, error_code& failure) = 0;
  virtual void feed_end(error_code& failure) = 0;

  message_head head;
  header_block trailers;
  std::size_t max_header_bytes;
  std::size_t header_bytes = 0;
  /// How much of the head is known to have no bare line feed.
  std::size_t checked_bytes = 0;
  std::uint64_t body_bytes = 0;
  bool awaits_status_line = false;
  bool line_done = false;
  bool head_done = false;
  bool done = false;
  std::string_view piece;
  /// Set for input that Beast accepts but a gateway must reject.
  std::optional<protocol_error> violation;
};

namespace {

/// The timeout in a value such as `timeout=5, max=100`.
duration keep_alive_timeout(std::string_view parameters) {
  while (!parameters.empty()) {
    auto parameter = take_front(parameters, parameters.find_first_of(",;"));
    take_front(parameters, 1);
    const auto name = take_front(parameter, parameter.find('='));
    take_front(parameter, 1);
    if (!equal_ignoring_case(trim(name), "timeout")) continue;
    auto digits = trim(parameter);
    if (digits.size() > 2 && digits.starts_with('"')) digits = digits.substr(1, digits.size() - 2);
    if (const auto seconds = number_from<std::uint32_t>(digits))
      return std::chrono::seconds{*seconds};
  }
  return duration::max();
}

template <bool is_request>
class beast_machine final : public http_parser::machine, http::basic_parser<is_request> {
 public:
  beast_machine(std::size_t limit, bool bodiless) : machine{limit} {
    this->header_limit(static_cast<std::uint32_t>(limit));
    this->body_limit(boost::none);
    this->skip(bodiless);
    awaits_status_line = !is_request;
  }

  std::size_t feed(std::string_view input, error_code& failure) override {
    return this->put(boost::asio::const_buffer{input.data(), input.size()}, failure);
  }

  void feed_end(error_code& failure) override { this->put_eof(failure); }

 private:
  void on_request_impl(http::verb, string_view method, string_view target, int version,
                       error_code&) override {
    head.method = method;
    head.target = target;
    on_line(version);
  }

  void on_response_impl(int status, string_view, int version, error_code&) override {
    head.status = static_cast<unsigned>(status);
    if (status < 100) violation = protocol_error{400, "the status is below 100"};
    on_line(version);
  }

  void on_line(int version) {
    head.http_1_0 = version == 10;
    line_done = true;
  }

  void on_field_impl(http::field known, string_view name, string_view content,
                     error_code&) override {
    // Trailers arrive after the head has been checked, so they must not be added to it.
    if (head_done) {
      if (!is_hop_by_hop(name)) trailers.add_trusted(name, content);
      return;
    }
    if (known == http::field::transfer_encoding) check_coding(content);
    if constexpr (is_request) {
      if (known == http::field::expect) check_expectation(content);
    } else if (head.status != 101) {
      if (known == http::field::keep_alive) {
        head.idle_timeout = std::min(head.idle_timeout, keep_alive_timeout(content));
      }
      if (known == http::field::connection && !equal_ignoring_case(content, "keep-alive") &&
          !equal_ignoring_case(content, "close")) {
        names_options_ = true;
      } else if (is_hop_by_hop(name)) {
        return;
      }
    }
    head.headers.add_trusted(name, content);
  }

  void check_coding(std::string_view codings) {
    const auto list = split_list(codings, ',');
    if (head.http_1_0 || list.empty() || !equal_ignoring_case(list.back(), "chunked")) {
      violation = protocol_error{400, "Transfer-Encoding must be chunked, on HTTP/1.1"};
    } else if (list.size() > 1) {
      violation = protocol_error{501, "the only transfer coding is chunked"};
    }
  }

  void check_expectation(std::string_view expectation) {
    if (head.http_1_0 || expectation.empty()) return;
    head.expects_continue = equal_ignoring_case(expectation, "100-continue");
    if (!head.expects_continue)
      violation = protocol_error{417, "only 100-continue can be expected"};
  }

  void on_header_impl(error_code&) override {
    head_done = true;
    if (const auto length = this->content_length()) head.content_length = *length;
    head.keep_alive = this->keep_alive();
    head.upgrade = this->upgrade();
    if (names_options_) {
      head.headers.remove_connection_options();
      head.headers.remove("Connection");
    }
  }

  std::size_t on_body_impl(string_view bytes, error_code&) override {
    piece = bytes;
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, string_view bytes, error_code& failure) override {
    return on_body_impl(bytes, failure);
  }

  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override { done = true; }

  bool names_options_ = false;
};

tl::unexpected<protocol_error> too_long(unsigned status, const char* what, std::size_t limit) {
  return tl::unexpected{protocol_error{
      status, fmt::format("{} is larger than limits.max_header_bytes ({} bytes)", what, limit)}};
}

std::string describe_failure(const error_code& failure) {
  if (failure == http::error::bad_version) return "the first line is not that of HTTP/1.0 or 1.1";
  if (failure == http::error::bad_status) return "the status is not three digits";
  if (failure == http::error::bad_reason) return "the status line has a control character";
  if (failure == http::error::bad_field) return "a header line has no valid name before its colon";
  if (failure == http::error::bad_value) return "a header's value has a control character";
  if (failure == http::error::bad_line_ending) return "a carriage return has no line feed after it";
  return failure.message();
}

tl::unexpected<protocol_error> malformed(std::string_view why) {
  return tl::unexpected{protocol_error{400, concatenate({"malformed HTTP: ", why})}};
}

/// Whether a line of the head ends without a carriage return, at `from` or later. `unparsed` starts
/// with a line of the head, and may go on into the body.
bool has_bare_line_feed(std::string_view unparsed, std::size_t from) {
  for (auto at = unparsed.find('\n', from); at != std::string_view::npos;
       at = unparsed.find('\n', at + 1)) {
    if (at == 0 || unparsed[at - 1] != '\r') return true;
    if (at == 1 || unparsed[at - 2] == '\n') break;
  }
  return false;
}

/// Beast rejects a Connection or Proxy-Connection field that is not a list of tokens. If `input`
/// starts with such a field, this feeds Beast only its valid tokens, and returns the line's length.
/// Otherwise it returns zero.
std::size_t feed_odd_connection_field(http_parser::machine& state, std::string_view input) {
  const auto* const end = std::ranges::find_if(
      input, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
  auto line = take_front(input, static_cast<std::size_t>(end - input.begin()));
  const auto length = line.size() + 2;
  const bool whole =
      input.size() > 2 && input.starts_with("\r\n") && input[2] != ' ' && input[2] != '\t';
  const auto name = take_front(line, line.find(':'));
  const bool lists_options =
      equal_ignoring_case(name, "Connection") || equal_ignoring_case(name, "Proxy-Connection");
  if (!whole || !lists_options) return 0;
  take_front(line, 1);
  std::string tokens;
  for (const auto item : split_list(line, ',')) {
    if (is_token(item)) tokens.append(tokens.empty() ? "" : ", ").append(item);
  }
  // Beast takes a field once it sees that the next line does not continue it.
  error_code failure;
  if (!tokens.empty()) state.feed(concatenate({name, ":", tokens, "\r\n\r"}), failure);
  return !failure || failure == http::error::need_more ? length : 0;
}

}  // namespace

http_parser::http_parser(subject what, std::size_t max_header_bytes) {
  if (what == subject::request) {
    machine_ = std::make_unique<beast_machine<true>>(max_header_bytes, false);
  } else {
    machine_ =
        std::make_unique<beast_machine<false>>(max_header_bytes, what == subject::response_to_head);
  }
}

http_parser::~http_parser() = default;

tl::expected<bool, protocol_error> http_parser::read_head(std::string_view& input) {
  auto& state = *machine_;
  error_code failure;
  if (state.awaits_status_line) {
    // Beast would wait for a whole line, which a short answer in another protocol may never fill.
    constexpr std::string_view version = "HTTP/1.";
    if (!version.starts_with(input.substr(0, version.size()))) {
      return malformed(describe_failure(http::error::bad_version));
    }
    constexpr auto bare = std::string_view{"HTTP/1.1 200"}.size();
    if (input.size() < bare + 2) return false;
    state.awaits_status_line = false;
    // Beast insists on the space before the reason, which some servers leave out along with it.
    if (input.substr(bare, 2) == "\r\n") {
      state.feed(std::string{input.substr(0, bare)} + " \r\n", failure);
      if (failure != http::error::need_more) return malformed(describe_failure(failure));
      input.remove_prefix(bare + 2);
    }
  }
  const auto consume = [&](std::size_t used) {
    input.remove_prefix(used);
    state.header_bytes += used;
    return used;
  };
  consume(state.feed(input, failure));
  while (failure == http::error::bad_value && state.header_bytes <= state.max_header_bytes &&
         consume(feed_odd_connection_field(state, input)) != 0) {
    consume(state.feed(input, failure));
  }
  if (failure) {
    // For a bare line feed, Beast would blame the next line, or wait for a CRLF that never comes.
    const auto from = std::max(state.checked_bytes, state.header_bytes) - state.header_bytes;
    if (has_bare_line_feed(input.substr(0, state.max_header_bytes), from)) {
      return malformed("a line ends with a bare line feed (LF), not with CRLF");
    }
    state.checked_bytes = state.header_bytes + input.size();
  }
  const auto seen = state.header_bytes + (failure == http::error::need_more ? input.size() : 0);
  if (failure == http::error::header_limit || seen > state.max_header_bytes) {
    // Once Beast has had to wait for more, it reads on only when the whole head is there.
    const bool line_fits = state.line_done || input.find('\n') < state.max_header_bytes;
    return line_fits ? too_long(431, "the header", state.max_header_bytes)
                     : too_long(414, "the request line", state.max_header_bytes);
  }
  if (failure && failure != http::error::need_more) return malformed(describe_failure(failure));
  if (state.violation) return tl::unexpected{*state.violation};
  return state.head_done;
}

message_head& http_parser::head() { return machine_->head; }

const message_head& http_parser::head() const { return machine_->head; }

tl::expected<std::string_view, protocol_error> http_parser::read_body(std::string_view& input) {
  auto& state = *machine_;
  if (const auto left = body_left(); left != 0) {
    const auto piece = input.substr(0, left);
    input.remove_prefix(piece.size());
    skip_body(piece.size());
    return piece;
  }
  while (!state.done && !input.empty() && state.piece.empty()) {
    error_code failure;
    const auto used = state.feed(input, failure);
    const auto framing =
        failure == http::error::need_more ? input.size() : used - state.piece.size();
    input.remove_prefix(used);
    if (framing > state.max_header_bytes) {
      return too_long(431, "a chunk line or the trailer", state.max_header_bytes);
    }
    if (failure == http::error::need_more) break;
    if (failure) return malformed(failure.message());
  }
  return std::exchange(state.piece, {});
}

std::uint64_t http_parser::body_left() const {
  return done() ? 0 : head().content_length.value_or(machine_->body_bytes) - machine_->body_bytes;
}

void http_parser::skip_body(std::size_t bytes) {
  machine_->body_bytes += bytes;
  machine_->done |= machine_->body_bytes == head().content_length;
}

bool http_parser::end_input() {
  error_code failure;
  if (!done()) machine_->feed_end(failure);
  return done();
}

bool http_parser::done() const { return machine_->done; }

header_block http_parser::take_trailers() { return std::move(machine_->trailers); }

std::string_view reason_phrase(unsigned status) {
  const auto known = http::int_to_status(status);
  return known == http::status::unknown ? "Unknown" : http::obsolete_reason(known);
}

}  // namespace eddy::net
