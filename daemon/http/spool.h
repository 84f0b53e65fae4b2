/* The temporary files and buffers of a request, which are charged to its account. */
#pragma once

#include "http/exchange.h"

/* Sets the memory that the request's body and response hold. An increase fails if the account's
 * other requests hold too much. */
[[nodiscard]] bool http_set_buffer_bytes(http_exchange_t *exchange, size_t byte_count,
                                         error_info_t *error);

/* Calls `operation`. If that fails on a full disk and the request is read-only, moves the spool to
 * memory and calls it again. */
typedef bool (*http_operation_fn)(http_exchange_t *exchange, error_info_t *error);
[[nodiscard]] bool http_retry_in_memory(http_exchange_t *exchange, http_operation_fn operation,
                                        error_info_t *error);

/* The steps of an HTTP_BODY_IN_FILE. The last does nothing for another body. */
[[nodiscard]] bool http_reserve_body_file(http_exchange_t *exchange, error_info_t *error);
[[nodiscard]] bool http_spool_body_data(http_exchange_t *exchange, const char *data, size_t size,
                                        error_info_t *error);
[[nodiscard]] bool http_finish_body_file(http_exchange_t *exchange, error_info_t *error);

/* Charges the present size of the request's files. */
[[nodiscard]] bool http_charge_temp_files(http_exchange_t *exchange, error_info_t *error);

/* Removes the files of http_create_temp_file. */
void http_remove_temp_files(http_exchange_t *exchange);

/* Frees the body, wherever it is stored, and refunds the request's charges. */
void http_release_body(http_exchange_t *exchange);

/* Frees and refunds everything. */
void http_release_spool(http_exchange_t *exchange);
