/* Sends a command's request and prints its JSON response. */
#pragma once

#include "client/cli/invocation.h"

/* Sends the request and prints the response. */
[[nodiscard]] bool run_request(invocation_t *invocation, error_info_t *error);
/* Like run_request for a paged list. Follows "next" unless the user gave --limit. */
[[nodiscard]] bool run_list(invocation_t *invocation, error_info_t *error);

/* Prints the request as a curl command. With --curl, each action calls this and sends nothing. */
[[nodiscard]] bool print_curl_command(invocation_t *invocation, error_info_t *error);
/* Fills `transfer` with the request, and opens the input file if the command has one. */
[[nodiscard]] bool prepare_transfer(invocation_t *invocation, client_transfer_t *transfer,
                                    error_info_t *error);
/* Sends the request, and returns a new reference to the JSON response. */
[[nodiscard]] json_t *send_request(invocation_t *invocation, error_info_t *error);

/* Prints `response` as JSON with --json, and otherwise with the command's view. */
void print_response(const invocation_t *invocation, const json_t *response);
/* The default view: a table for a list or an array, and a record for other objects. */
void print_generic_response(const invocation_t *invocation, const json_t *response);
