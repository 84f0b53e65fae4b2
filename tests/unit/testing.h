/* cmocka, with additional assertions. */
#pragma once

#include "common/error.h"
#include "common/macros.h"

#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* Fails the test. The unreachable abort tells static analysers that it does not return. */
#define fail_test(...)                                                                             \
    do {                                                                                           \
        fail_msg(__VA_ARGS__);                                                                     \
        abort();                                                                                   \
    } while (0)

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double actual_ = (actual);                                                                 \
        double expected_ = (expected);                                                             \
        if (!(fabs(actual_ - expected_) <= (tolerance)))                                           \
            fail_test("%s is %.17g, not %.17g", #actual, actual_, expected_);                      \
    } while (0)

/* Asserts that `call` returns true or a pointer; otherwise prints `error.message`. */
#define assert_succeeds(call, error)                                                               \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_test("%s: %s", #call, (error).message);                                           \
    } while (0)

/* Asserts that `call` returns false or nullptr, and that `error.message` contains `substring`. */
#define assert_fails_with(call, error, substring)                                                  \
    do {                                                                                           \
        if (call)                                                                                  \
            fail_test("%s succeeded", #call);                                                      \
        if (!strstr((error).message, substring))                                                   \
            fail_test("\"%s\" does not contain \"%s\"", (error).message, substring);               \
    } while (0)
