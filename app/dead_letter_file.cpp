#include "app/dead_letter_file.hpp"

#include <fstream>
#include <span>

#include <fmt/format.h>

#include "core/crypto/hashing.hpp"
#include "core/value/json.hpp"
#include "store/durable_file.hpp"

namespace eddy::app {
namespace {

std::string id_of_line(std::string_view line) {
  constexpr std::size_t kept_bytes = 6;
  const crypto::fingerprint digest{line};
  return fmt::format("d{:02x}",
                     fmt::join(std::span{crypto::octets(digest.bytes()), kept_bytes}, ""));
}

void for_each_line(const std::filesystem::path& path,
                   const std::function<void(const std::string&)>& visit) {
  if (!std::filesystem::exists(path)) return;
  std::ifstream lines{path};
  for (std::string line; std::getline(lines, line);) visit(line);
  if (!lines.eof()) throw std::runtime_error{"cannot read " + path.string()};
}

}  // namespace

void dead_letter_file::for_each(
    const std::function<void(const std::string& id, const value& record)>& visit) const {
  for_each_line(path_, [&](const std::string& line) {
    const auto record = json::parse(line, json::depth_ceiling);
    if (record && record->find("request_id") != nullptr) visit(id_of_line(line), *record);
  });
}

void dead_letter_file::remove(const std::set<std::string>& ids) const {
  if (ids.empty()) return;
  const store::durable_file file{path_, true};
  const auto lock = file.lock();
  if (!lock) throw std::runtime_error{"cannot open " + path_.string() + ": " + describe_errno()};
  std::string kept;
  for_each_line(path_, [&](const std::string& line) {
    if (!ids.contains(id_of_line(line))) kept.append(line) += '\n';
  });
  const std::string_view piece = kept;
  if (const auto written = file.replace({&piece, 1}); !written) {
    throw std::runtime_error{"cannot write " + path_.string() + ": " + written.error().summary};
  }
}

}  // namespace eddy::app
