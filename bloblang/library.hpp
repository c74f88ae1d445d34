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
  void alias(std::string_view name);

 private:
  std::deque<builtin> builtins_;
  std::string_view topic_;
};

// One for each file in library/. They are called by name, because linkers drop objects that
// register themselves from static libraries.
void add_arrays(library& to);
void add_coercion(library& to);
void add_control(library& to);
void add_encodings(library& to);
void add_environment(library& to);
void add_format(library& to);
void add_hashes(library& to);
void add_iteration(library& to);
void add_json(library& to);
void add_merging(library& to);
void add_message(library& to);
void add_numbers(library& to);
void add_objects(library& to);
void add_regex(library& to);
void add_sequences(library& to);
void add_slicing(library& to);
void add_sorting(library& to);
void add_strings(library& to);

}  // namespace eddy::bloblang
