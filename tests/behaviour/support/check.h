// Assertions. They use no stdio streams, because a program may be holding their locks.
#pragma once
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

[[noreturn, gnu::format(printf, 4, 5)]] static inline void
report_failure(const char *file, int line, const char *expectation, const char *format, ...) {
    int error = errno;
    char detail[256], text[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    const char *slash = strrchr(file, '/');
    snprintf(text, sizeof text, "%s:%d: expected %s;%s (errno %d)\n", slash ? slash + 1 : file,
             line, expectation, detail, error);
    (void)!write(2, text, strlen(text));
    _exit(1);
}

// CHECK(condition) or CHECK(condition, "format", args...)
#define CHECK(condition, ...) \
    ((condition) ? (void)0 : report_failure(__FILE__, __LINE__, #condition, " " __VA_ARGS__))
#define CHECK_EQ(actual, expected)                                                                 \
    do {                                                                                           \
        long actual_ = (long)(actual), expected_ = (long)(expected);                               \
        if (actual_ != expected_)                                                                  \
            report_failure(__FILE__, __LINE__, #actual " == " #expected, " got %ld, expected %ld", \
                           actual_, expected_);                                                    \
    } while (0)
#define CHECK_ERRNO(call, expected_error)                                              \
    do {                                                                               \
        long result_ = (long)(call);                                                   \
        if (result_ != -1 || errno != (expected_error))                                \
            report_failure(__FILE__, __LINE__, #call " to fail with " #expected_error, \
                           " returned %ld", result_);                                  \
    } while (0)
#define SKIP(reason)                \
    do {                            \
        dprintf(2, "%s\n", reason); \
        _exit(77);                  \
    } while (0)

// The decimal number at the start of `text`, which must have one.
static inline long parse_number(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    CHECK(end != text, "a number in '%.40s'", text);
    return number;
}

#define ARRAY_SIZE(array) ((int)(sizeof(array) / sizeof *(array)))

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, v) __atomic_store_n(&(x), v, __ATOMIC_SEQ_CST)
#define ADD(x, v) __atomic_add_fetch(&(x), v, __ATOMIC_SEQ_CST)
