#include "core/base/error.hpp"

namespace eddy {

error::error() = default;
error::error(fault what, std::string safe_summary, std::string sensitive_text)
    : kind{what}, summary{std::move(safe_summary)}, sensitive{std::move(sensitive_text)} {}
error::error(const error& other) = default;
error::error(error&& other) noexcept = default;
error& error::operator=(const error& other) = default;
error& error::operator=(error&& other) noexcept = default;
error::~error() = default;

}  // namespace eddy
