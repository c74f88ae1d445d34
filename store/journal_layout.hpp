#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <SQLiteCpp/SQLiteCpp.h>

/// The journal's tables and checksums. docs/journal.md describes them.
namespace eddy::store::layout {

inline constexpr unsigned version = 2;

/// The SQL in this folder spells this number out.
inline constexpr unsigned id_bits = 44;
inline constexpr std::int64_t max_id = (std::int64_t{1} << id_bits) - 1;

/// Returns the key of a waiting entry. A queue's entries are one range of keys, in order, so a
/// batch is written to adjacent rows and needs no index. The key is negated while the entry is
/// deferred or set aside, which takes it out of that range.
inline std::int64_t key_of(std::int64_t queue, std::int64_t id) { return (queue << id_bits) | id; }

/// Undoes the negation. A damaged key may be any number, so this must not overflow.
inline std::int64_t plain_key(std::int64_t key) {
  return key < 0 ? static_cast<std::int64_t>((0 - static_cast<std::uint64_t>(key)) & INT64_MAX)
                 : key;
}
inline std::int64_t queue_of(std::int64_t key) { return plain_key(key) >> id_bits; }
inline std::int64_t id_of(std::int64_t key) { return plain_key(key) & max_id; }

/// Covers all three arguments, except for the sign of the key.
std::int64_t checksum(std::int64_t key, std::int64_t seed, std::string_view bytes);

/// Opens or creates a journal, and upgrades version 1. Throws on failure.
SQLite::Database open(const std::filesystem::path& file);

}  // namespace eddy::store::layout
