/* Views (command_view_fn) of catalogues, models and query responses. */
#pragma once

#include "client/cli/invocation.h"

void print_catalogue(const invocation_t *invocation, const json_t *response);
void print_model(const invocation_t *invocation, const json_t *response);
void print_query_response(const invocation_t *invocation, const json_t *response);
void print_sweep_response(const invocation_t *invocation, const json_t *response);
void print_density_response(const invocation_t *invocation, const json_t *response);
void print_covariance_response(const invocation_t *invocation, const json_t *response);
