#pragma once

#include "core/utf8.hpp"
