#include "plugins/lib/redis/protocol.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <span>

#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include "core/base/text.hpp"

namespace eddy::redis {
namespace {

/// The codes with which Redis refuses a command because of its own state or setup.
constexpr auto server_faults = std::to_array<std::string_view>(
    {"ASK", "BUSY", "CLUSTERDOWN", "DENIED", "LOADING", "MASTERDOWN", "MISCONF", "MOVED", "NOAUTH",
     "NOPERM", "NOREPLICAS", "OOM", "READONLY", "TRYAGAIN", "WRONGPASS"});

void append_length(std::string& wire, char kind, std::size_t length) {
  const fmt::format_int digits{length};
  wire += kind;
  wire.append(digits.data(), digits.size()).append("\r\n");
}

value to_value(const redisReply& parsed) {
  if (parsed.type == REDIS_REPLY_NIL) return nullptr;
  if (parsed.type == REDIS_REPLY_INTEGER) return parsed.integer;
  if (parsed.type == REDIS_REPLY_ARRAY) {
    value::array items;
    items.reserve(parsed.elements);
    for (const auto* item : std::span{parsed.element, parsed.elements}) {
      items.push_back(to_value(*item));
    }
    return items;
  }
  const std::string_view text{parsed.str, parsed.len};
  return is_utf8(text) ? value{text} : value::bytes(text);
}

/// The summary has only the code, since the rest of the text may quote the arguments.
error to_error(std::string_view text) {
  error cause{fault::processing, "Redis refused the command: ", std::string{text}};
  const auto code = error_code(cause);
  cause.summary += code;
  if (std::ranges::count(server_faults, code) != 0) cause.kind = fault::unavailable;
  return cause;
}

}  // namespace

command::command(std::initializer_list<std::string_view> words) {
  constexpr std::size_t usual_size = 256;
  words_.reserve(usual_size);
  for (const auto word : words) add(word);
}

command& command::add(std::string_view text, std::string_view rest) {
  ++count_;
  append_length(words_, '$', text.size() + rest.size());
  words_.append(text).append(rest).append("\r\n");
  return *this;
}

command& command::add(duration span) {
  const fmt::format_int digits{std::chrono::ceil<std::chrono::milliseconds>(span).count()};
  return add(std::string_view{digits.data(), digits.size()});
}

void command::append_to(std::string& wire) const {
  append_length(wire, '*', count_);
  wire += words_;
}

std::string_view error_code(const error& cause) {
  const std::string_view text = cause.sensitive;
  return text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
}

void reply_reader::releaser::operator()(redisReader* reader) const { redisReaderFree(reader); }

reply_reader::reply_reader() : reader_{redisReaderCreate()} {
  if (!reader_) throw std::bad_alloc{};
}

void reply_reader::feed(std::string_view bytes) {
  fed_since_reply_ += bytes.size();
  // The reader remembers a failure, and `next` reports it.
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

result<std::optional<reply>> reply_reader::next() {
  void* made = nullptr;
  if (redisReaderGetReply(reader_.get(), &made) != REDIS_OK) {
    return fail(fault::delivery, "the server does not speak Redis's protocol");
  }
  if (made == nullptr) {
    if (fed_since_reply_ <= max_reply_bytes) return std::nullopt;
    return fail(fault::too_large, "a reply is larger than 64 MiB");
  }
  fed_since_reply_ = 0;
  const std::unique_ptr<redisReply, decltype(&freeReplyObject)> parsed{
      static_cast<redisReply*>(made), freeReplyObject};
  if (parsed->type != REDIS_REPLY_ERROR) return std::optional<reply>{to_value(*parsed)};
  return std::optional<reply>{fail(to_error({parsed->str, parsed->len}))};
}

}  // namespace eddy::redis
