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

/// Visits each line from `offset` on, with its own offset, while `visit` returns true.
void for_each_line(const std::filesystem::path& path, std::int64_t offset,
                   const std::function<bool(const std::string&, std::int64_t)>& visit) {
  if (!std::filesystem::exists(path)) return;
  std::ifstream lines{path};
  lines.seekg(offset);
  for (std::string line; std::getline(lines, line); offset += std::ssize(line) + 1) {
    if (!visit(line, offset)) return;
  }
  if (!lines.eof()) throw std::runtime_error{"cannot read " + path.string()};
}

std::optional<dead_letter_file::letter> letter_in(const std::string& line, std::string id,
                                                  std::int64_t offset) {
  auto record = json::parse(line, json::depth_ceiling);
  if (!record || record->find("request_id") == nullptr) return std::nullopt;
  return dead_letter_file::letter{std::move(id), std::move(*record), offset};
}

}  // namespace

void dead_letter_file::for_each(const std::function<void(const letter&)>& visit,
                                const std::function<bool(const std::string& id)>& wanted,
                                std::int64_t offset) const {
  for_each_line(path_, offset, [&](const std::string& line, std::int64_t start) {
    auto id = id_of_line(line);
    if (wanted && !wanted(id)) return true;
    if (const auto found = letter_in(line, std::move(id), start)) visit(*found);
    return true;
  });
}

auto dead_letter_file::at(std::int64_t offset) const -> std::optional<letter> {
  std::optional<letter> found;
  for_each_line(path_, offset, [&](const std::string& line, std::int64_t start) {
    found = letter_in(line, id_of_line(line), start);
    return false;
  });
  return found;
}

void dead_letter_file::remove(const std::set<std::string>& ids) const {
  if (ids.empty()) return;
  const store::durable_file file{path_, true};
  const auto lock = file.lock();
  if (!lock) throw std::runtime_error{"cannot open " + path_.string() + ": " + describe_errno()};
  std::string kept;
  for_each_line(path_, 0, [&](const std::string& line, std::int64_t /*start*/) {
    if (!ids.contains(id_of_line(line))) kept.append(line) += '\n';
    return true;
  });
  const std::string_view piece = kept;
  if (const auto written = file.replace({&piece, 1}); !written) {
    throw std::runtime_error{"cannot write " + path_.string() + ": " + written.error().summary};
  }
}

}  // namespace eddy::app
