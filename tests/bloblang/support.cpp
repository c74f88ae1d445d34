#include "support.hpp"

#include <gtest/gtest.h>

namespace eddy::bloblang::test {

mapping compiled(std::string_view source) {
  auto made = mapping::compile(source);
  if (made) return *made;
  ADD_FAILURE() << source << "\ndoes not compile: " << made.error().message;
  return {};
}

std::string run(std::string_view source, const message& input) {
  const auto output = compiled(source).apply({&input, 1}, 0);
  if (!output) return "error: " + output.error().reason();
  return *output ? (*output)->body()->bytes : "deleted";
}

std::string run(std::string_view source, std::string body) {
  return run(source, message{std::move(body)});
}

error failure_of(std::string_view source, const message& input) {
  const auto output = compiled(source).apply({&input, 1}, 0);
  if (!output) return output.error();
  ADD_FAILURE() << source << "\ndoes not fail";
  return {};
}

error failure_of(std::string_view source, std::string body) {
  return failure_of(source, message{std::move(body)});
}

std::string compile_error(std::string_view source) {
  const auto made = mapping::compile(source);
  return made ? "compiles" : std::to_string(made.error().offset) + ": " + made.error().message;
}

message message_with_policy(const pipeline_policy& policy, std::string body) {
  auto origin = std::make_shared<exchange>();
  origin->policy = &policy;
  return message{std::move(body), metadata{std::move(origin)}};
}

message from_request(std::string body) {
  auto origin = std::make_shared<exchange>();
  auto& request = origin->request.emplace();
  request.method = "GET";
  request.target = "/users/7?user=from-query&page=2";
  request.path = "/users/7";
  request.path_params = {{"user", "7"}};
  request.headers.add("authorization", "Bearer secret");
  request.headers.add("User", "from-header");
  request.headers.add("Cookie", "user=from-cookie; session=secret");
  return message{std::move(body), metadata{std::move(origin)}};
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace eddy::bloblang::test
