/* Views (command_view_fn) of finished jobs and chains. */
#pragma once

#include "client/cli/invocation.h"

void print_training_job(const invocation_t *invocation, const json_t *job);
void print_mock_job(const invocation_t *invocation, const json_t *job);
void print_evaluation_job(const invocation_t *invocation, const json_t *job);
void print_evaluation_list(const invocation_t *invocation, const json_t *response);
void print_study_job(const invocation_t *invocation, const json_t *job);
void print_chain(const invocation_t *invocation, const json_t *chain);
