/* A minimal SQL tokenizer, which separates identifiers from literals, comments and punctuation. */
#pragma once

#include "common/array.h"

typedef struct {
    const char *start, *end;
    const char *name; /* without quotes; nullptr unless the token is an identifier or a keyword */
    size_t name_length;
} sql_token_t;

/* Returns the token at the start of the non-empty `text`. An escaped (doubled) quote splits a
 * quoted token in two. */
sql_token_t sql_scan_token(const char *text);

/* The tokens of a query without whitespace and comments, between two empty tokens. */
typedef ARRAY(sql_token_t) sql_token_list_t;
void sql_tokenize(const char *text, sql_token_list_t *tokens);

/* Returns the index after token `index` of a list or, if that is "(", after its ")". */
size_t sql_skip_token(const sql_token_t *tokens, size_t index);

/* These compare the token, with any quotes, regardless of case. `words` ends with nullptr. */
bool sql_token_equals(sql_token_t token, const char *word);
bool sql_token_is_any(sql_token_t token, const char *const *words);

bool sql_token_is_number(sql_token_t token);
/* Returns true for ")" and for the empty token that ends a list. */
bool sql_token_ends_group(sql_token_t token);

/* Returns true if `token` is an identifier other than a keyword, a function name or the X of a blob
 * literal. */
bool sql_token_can_be_column(sql_token_t token);
