/* The syntax of a unit: its text as a product of powers of symbols, optionally inside a logarithm.
 * wcslib evaluates the products, quotients, powers and parentheses. */
#pragma once

#include "common/error.h"

#include <stddef.h>

constexpr size_t UNIT_MAX_FACTORS = 16;
constexpr size_t UNIT_SYMBOL_SIZE = 32;

typedef enum : uint8_t {
    UNIT_LINEAR,
    UNIT_LOG10,     /* log(Msun), dex(Msun) or [Msun] */
    UNIT_LN,        /* ln(Msun) */
    UNIT_MAGNITUDE, /* mag(Jy), which is -2.5 log10 */
} unit_function_t;

/* Whether the text says that its lengths are comoving or physical. */
typedef enum : uint8_t {
    UNIT_FRAME_UNSTATED,
    UNIT_FRAME_COMOVING,
    UNIT_FRAME_PHYSICAL
} unit_frame_t;

typedef struct {
    char symbol[UNIT_SYMBOL_SIZE];
    double power;
} unit_factor_t;

typedef struct {
    unit_function_t function;
    unit_frame_t frame;
    long double multiplier; /* the product of the numeric factors */
    size_t factor_count;
    unit_factor_t factors[UNIT_MAX_FACTORS];
} unit_expression_t;

/* The error's message is the reason alone, without `text`. */
[[nodiscard]] bool unit_parse_expression(const char *text, unit_expression_t *expression,
                                         error_info_t *error);
