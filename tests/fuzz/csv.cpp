// The input is a CSV file, for the row reader, the `csv` scanner and `sql_transform`.
#include "formats/csv.hpp"

#include "core/value/json.hpp"
#include "formats/records.hpp"
#include "fuzz.hpp"
#include "plugins/lib/sql/csv_table.hpp"

namespace eddy::fuzz {
namespace {

using rows = std::vector<std::vector<std::string>>;

std::optional<rows> rows_of(std::string_view text) {
  rows all;
  for (csv::reader reader{text};;) {
    const auto more = reader.next();
    if (!more) return std::nullopt;
    if (!*more) return all;
    all.emplace_back(reader.fields().begin(), reader.fields().end());
  }
}

void write_and_read_back(const rows& all) {
  csv::writer out;
  for (const auto& row : all) {
    for (const auto& field : row) {
      // Reading changes a CRLF within quotes.
      if (field.find("\r\n") != std::string::npos) return;
      out.field(field);
    }
    out.end_row();
  }
  require(rows_of(out.finish()) == all, "rows survive being written");
}

class dripping_reader final : public formats::byte_reader {
 public:
  dripping_reader(std::string_view bytes, std::size_t drop) : rest_{bytes}, drop_{drop} {}

 private:
  std::size_t produce(std::span<char> room) override {
    const auto count = rest_.copy(room.data(), std::min(room.size(), drop_));
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
  std::size_t drop_;
};

std::string scan(std::string_view text, const formats::table_settings& how, std::size_t drop) {
  dripping_reader source{text, drop};
  std::string seen;
  try {
    const auto reader = formats::read_table(source, how, {.bytes = 1U << 20U});
    while (const auto next = reader->next()) {
      seen += next->document ? json::write(*next->document) : next->bytes;
    }
  } catch (const formats::read_error& problem) {
    seen += problem.what();
  }
  return seen;
}

void read_as_table(std::string_view text) {
  const auto table = sql::read_csv_table(text, {}, {});
  if (!table) return;
  const auto visited = (*table)->each_row([&](std::size_t, std::span<const sql::cell> cells) {
    require(cells.size() == (*table)->columns.size(), "a row has a cell for each column");
    return result<void>{};
  });
  require(visited || visited.error().blames_caller(), "a bad table is the caller's fault");
}

}  // namespace

void try_input(std::string_view input) {
  if (const auto all = rows_of(input)) write_and_read_back(*all);
  const auto flag = [&](unsigned bit) { return ((input.size() >> bit) & 1U) != 0; };
  const formats::table_settings how{
      .has_header = flag(0), .lazy_quotes = flag(1), .continue_on_error = flag(2)};
  require(scan(input, how, SIZE_MAX) == scan(input, how, 1 + (input.size() % 5)),
          "records do not depend on where reads end");
  read_as_table(input);
}

}  // namespace eddy::fuzz
