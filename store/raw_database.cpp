#include "store/raw_database.hpp"

#include <algorithm>
#include <array>

namespace eddy::store::raw {
namespace {

enum page_type : std::uint8_t { index_interior = 2, index_leaf = 10, table_leaf = 13 };

bool has_header(std::string_view first_page) { return first_page.starts_with("SQLite format 3"); }

/// Removes and returns up to `count` bytes.
std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  const auto taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int i = 0; i < 8; ++i) {
    const auto byte = big_endian(take_bytes(bytes, 1), 0);
    number = number << 7U | (byte & 0x7fU);
    if (byte < 0x80) return number;
  }
  return number << 8U | big_endian(take_bytes(bytes, 1), 0);
}

field take_field(std::uint64_t serial_type, std::string_view& body) {
  if (serial_type >= 12) {
    return {serial_type % 2 == 0 ? field::kind::blob : field::kind::text, 0,
            take_bytes(body, (serial_type - 12) / 2)};
  }
  constexpr std::array<std::size_t, 12> widths{0, 1, 2, 3, 4, 6, 8, 8};
  const auto bytes = take_bytes(body, widths.at(serial_type));
  if (serial_type == 0 || serial_type == 7 || serial_type > 9) return {};
  if (serial_type == 9) return {field::kind::integer, 1};
  std::uint64_t number = big_endian(bytes, 0, 1) >= 0x80 ? UINT64_MAX : 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return {field::kind::integer, static_cast<std::int64_t>(number)};
}

std::vector<field> fields_of(std::string_view record) {
  auto rest = record;
  auto header = take_bytes(record, take_varint(rest));
  take_varint(header);
  std::vector<field> fields;
  while (!header.empty()) fields.push_back(take_field(take_varint(header), record));
  return fields;
}

/// Returns how much of a record is in its cell. The rest is in overflow pages.
std::uint64_t local_bytes(std::uint64_t size, bool in_index) {
  const std::uint64_t most = in_index ? (page_bytes - 12) * 64 / 255 - 23 : page_bytes - 35;
  constexpr std::uint64_t least = (page_bytes - 12) * 32 / 255 - 23;
  if (size <= most) return size;
  const auto fitted = least + (size - least) % (page_bytes - 4);
  return fitted <= most ? fitted : least;
}

}  // namespace

database::database(const std::filesystem::path& file)
    : file_{file},
      log_{file},
      page_count_{static_cast<std::uint32_t>((file_.size() + page_bytes - 1) / page_bytes)} {
  if (!log_.pages.empty()) page_count_ = std::max(page_count_, log_.pages.rbegin()->first);
  // Pages past the committed size are left over from before the file shrank.
  if (log_.page_count != 0 && log_.damaged_pages.empty()) page_count_ = log_.page_count;
}

std::string database::page(std::uint32_t number) const {
  const auto logged = log_.pages.find(number);
  if (logged != log_.pages.end()) return log_.file.read(logged->second, page_bytes);
  return file_.read(std::uint64_t{number - 1} * page_bytes, page_bytes);
}

std::uint32_t database::user_version() const {
  const auto first = page(1);
  return has_header(first) ? big_endian(first, 60) : 0;
}

std::vector<bool> database::listed_as_free() const {
  const auto first = page(1);
  if (!has_header(first)) return {};
  std::vector<bool> free(std::size_t{page_count_} + 1);
  std::uint32_t count = 0;
  const auto mark = [&](std::uint32_t number) {
    ++count;
    if (number <= page_count_) free[number] = true;
  };
  for (auto trunk = big_endian(first, 32); trunk != 0 && trunk <= page_count_ && !free[trunk];) {
    mark(trunk);
    const auto bytes = page(trunk);
    const auto leaves = std::min<std::size_t>(big_endian(bytes, 4), page_bytes / 4 - 2);
    for (std::size_t i = 0; i < leaves; ++i) mark(big_endian(bytes, 8 + 4 * i));
    trunk = big_endian(bytes, 0);
  }
  return count == big_endian(first, 36) ? free : std::vector<bool>{};
}

void database::for_each_row(const std::function<void(const row&)>& visit) const {
  constexpr std::uint32_t map_span = page_bytes / 5 + 1;
  constexpr std::uint32_t mapped_as_free = 2;
  // A free page may still hold deleted rows. Both the free list and the pointer map say which pages
  // are free. A page is skipped only if neither contradicts it.
  const auto listed = listed_as_free();
  std::string pointer_map;
  for (std::uint32_t number = 2; number <= page_count_; ++number) {
    const std::size_t position = (number - 2) % map_span;
    if (position == 0) {
      pointer_map = page(number);
      continue;
    }
    const auto mapped = big_endian(pointer_map, (position - 1) * 5, 1);
    const bool free = listed.empty() ? mapped == mapped_as_free
                                     : listed[number] && (mapped == mapped_as_free || mapped == 0);
    if (!free) visit_page(page(number), visit);
  }
  for (const auto start : log_.damaged_pages) visit_page(log_.file.read(start, page_bytes), visit);
}

void database::visit_page(std::string_view bytes,
                          const std::function<void(const row&)>& visit) const {
  const auto type = big_endian(bytes, 0, 1);
  if (type != table_leaf && type != index_leaf && type != index_interior) return;
  const std::size_t child_pointer = type == index_interior ? 4 : 0;
  const auto pointers = 8 + child_pointer;
  const std::size_t cells = big_endian(bytes, 3, 2);
  for (std::size_t i = 0; i < cells && pointers + 2 * i < page_bytes; ++i) {
    const auto start = big_endian(bytes, pointers + 2 * i, 2) + child_pointer;
    if (start < pointers || start >= page_bytes) continue;
    row found{.in_index = type != table_leaf};
    const auto record = payload_of(bytes.substr(start), found);
    found.fields = fields_of(record);
    visit(found);
  }
}

std::string database::payload_of(std::string_view cell, row& found) const {
  const auto size = take_varint(cell);
  if (!found.in_index) found.rowid = static_cast<std::int64_t>(take_varint(cell));
  std::string record{take_bytes(cell, local_bytes(size, found.in_index))};
  // The size bounds a chain that damage has turned into a loop.
  const bool plausible = size <= std::uint64_t{page_count_} * page_bytes;
  for (auto next = big_endian(cell, 0);
       plausible && record.size() < size && next != 0 && next <= page_count_;) {
    const auto bytes = page(next);
    record.append(bytes, 4, size - record.size());
    next = big_endian(bytes, 0);
  }
  found.complete = record.size() == size;
  return record;
}

}  // namespace eddy::store::raw
