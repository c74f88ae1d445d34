#pragma once

#include <string>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace eddy {

/// Owns a file descriptor, and closes it on destruction.
class file_descriptor {
 public:
  explicit file_descriptor(int number = -1) : number_{number} {}
  file_descriptor(file_descriptor&& other) noexcept : number_{other.release()} {}
  file_descriptor& operator=(file_descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~file_descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

inline std::string describe_errno(int code = errno) { return std::system_category().message(code); }

}  // namespace eddy
