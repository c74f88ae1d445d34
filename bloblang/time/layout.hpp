#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

/// A time format in Go's style, which shows how `Mon Jan 2 15:04:05 MST 2006` would be written.
class time_layout {
 public:
  static constexpr std::string_view rfc3339 = "2006-01-02T15:04:05.999999999Z07:00";

  enum class field : std::uint8_t;
  struct piece {
    field shows;
    std::string spelling;
  };

  explicit time_layout(std::string_view text);

  std::string format(timestamp moment) const;
  fallible<timestamp> parse(std::string_view text) const;

 private:
  std::vector<piece> pieces_;
};

}  // namespace eddy::bloblang
