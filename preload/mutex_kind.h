/* mutex_kind.h: bits of a mutex's __kind. They are in glibc's ABI, since processes share them. */
#pragma once

constexpr int MUTEX_ROBUST = 16;
constexpr int MUTEX_INHERITS_PRIORITY = 32;
constexpr int MUTEX_PROCESS_SHARED = 128;
