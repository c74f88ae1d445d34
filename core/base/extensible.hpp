#pragma once

#include <any>
#include <map>
#include <typeindex>

namespace eddy {

/// A base class for a context in which plugins keep state of their own types.
class extensible {
 public:
  /// Returns the one instance of `T`, in which a plugin keeps what its uses share.
  template <class T>
  T& extension() {
    auto& held = extensions_[typeid(T)];
    if (!held.has_value()) held.emplace<T>();
    return std::any_cast<T&>(held);
  }

 private:
  std::map<std::type_index, std::any> extensions_;
};

}  // namespace eddy
