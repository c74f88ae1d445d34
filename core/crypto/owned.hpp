#pragma once

#include <memory>
#include <type_traits>

namespace eddy::crypto {

/// Owns an OpenSSL object, and releases it with `free`.
template <class T, auto free>
using owned = std::unique_ptr<T, std::integral_constant<decltype(free), free>>;

}  // namespace eddy::crypto
