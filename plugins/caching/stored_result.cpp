#include "plugins/caching/stored_result.hpp"

#include <charconv>

namespace eddy::caching {
namespace {

constexpr std::string_view result_format = "eddy-cached 1\n";

void append_field(std::string& out, std::string_view text) {
  out.append(std::to_string(text.size())).append(":").append(text);
}

bool take_field(std::string_view& rest, std::string& out) {
  std::size_t size = 0;
  const auto [end, problem] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  if (problem != std::errc{} || !rest.starts_with(':') || size >= rest.size()) return false;
  out = rest.substr(1, size);
  rest.remove_prefix(size + 1);
  return true;
}

}  // namespace

std::string encode_result(const batch& made) {
  std::string out{result_format};
  for (const auto& one : made) {
    const auto& body = *one.body();
    append_field(out, body.content_type);
    append_field(out, body.content_encoding);
    append_field(out, body.bytes);
  }
  return out;
}

result<batch> decode_result(std::string_view stored, const message& subject) {
  const auto foreign = [] {
    return fail(fault::processing, "the key holds something that `cached` did not store");
  };
  if (!stored.starts_with(result_format)) return foreign();
  stored.remove_prefix(result_format.size());
  batch made;
  while (!stored.empty()) {
    auto body = std::make_shared<payload>();
    if (!take_field(stored, body->content_type) || !take_field(stored, body->content_encoding) ||
        !take_field(stored, body->bytes)) {
      return foreign();
    }
    body->memory = subject.meta.rules().memory->bodies.take(body->bytes.size());
    auto& copy = made.emplace_back(subject);
    copy.set_body(std::move(body));
    // Whatever is wrong with this body, it is not the one that this caller sent.
    copy.rewritten = copy.from_service = true;
  }
  return made;
}

}  // namespace eddy::caching
