#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "bloblang/builtin.hpp"

namespace eddy::bloblang {

/// Bloblang's functions and methods. A function and a method may have the same name.
class library {
 public:
  static const library& standard();

  /// In the order of their declarations, which keeps each topic together.
  const std::deque<builtin>& all() const { return builtins_; }

  /// Null if there is none.
  const builtin* find(std::string_view name, bool method) const;

  /// Why `find` found nothing, with a suggestion if there is one.
  std::string explain_missing(std::string_view name, bool method) const;

  /// The heading for the declarations that follow.
  void topic(std::string_view heading) { topic_ = heading; }
  /// A function is taken to be impure, as nearly all are.
  builtin& function(std::string_view name, std::string_view summary);
  builtin& pure_function(std::string_view name, std::string_view summary);
  builtin& method(std::string_view name, type target, std::string_view summary);
  /// Another name, unlisted, for the latest declaration.
  builtin& alias(std::string_view name);

 private:
  std::deque<builtin> builtins_;
  std::string_view topic_;
};

/// Written by the build: it calls `add_NAME` of each library/NAME.cpp.
void add_all_topics(library& to);

}  // namespace eddy::bloblang
