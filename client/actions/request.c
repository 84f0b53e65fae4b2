#include "client/actions/request.h"

#include "client/http/curl_command.h"
#include "client/http/request_target.h"
#include "client/http/resumption.h"
#include "client/output/render.h"
#include "client/output/terminal.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static constexpr off_t MIN_RESUMABLE_BYTES = 256 << 20;

static bool has_input_option(const command_t *command)
{
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (strcmp(option->key, "@input") == 0)
            return true;
    return false;
}

static FILE *open_input(const char *path, error_info_t *error)
{
    if (!path && isatty(STDIN_FILENO)) {
        error_set(error, ERROR_INVALID_INPUT,
                  "missing input: give a FILE argument, or pipe data to standard input");
        return nullptr;
    }
    FILE *input = !path || strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!input)
        error_set(error, ERROR_INVALID_INPUT, "%s: %m", path);
    return input;
}

/* Returns the file to send as the body ("-" for standard input), or nullptr if there is none. */
static const char *get_input_path(const invocation_t *invocation)
{
    const char *path = invocation_get_text(invocation, "input");
    return !path && invocation->command->method && has_input_option(invocation->command) ? "-"
                                                                                         : path;
}

/* Fills `transfer` without opening the input file. */
static bool build_transfer(invocation_t *invocation, client_transfer_t *transfer,
                           error_info_t *error)
{
    const char *method = invocation_get_text(invocation, "method");
    method = method ? method : invocation->command->method;
    bool has_json_body = *method == 'P' && !get_input_path(invocation); /* POST, PUT and PATCH */
    *transfer = (client_transfer_t){
        .method = method,
        .target = invocation_build_target(invocation, error),
        .body = has_json_body ? invocation->body : nullptr,
        .shows_progress = true,
    };
    const char *version = invocation_get_text(invocation, "if_version");
    const char *key = invocation_get_text(invocation, "idempotency_key");
    if ((version && strpbrk(version, "\r\n\"")) || (key && strpbrk(key, "\r\n")))
        return fail_invalid_input(
            error, "--if-version and --idempotency-key must not contain a line break or a quote");
    if (version)
        transfer_add_header(transfer,
                            arena_printf(&invocation->arena, "If-Match: \"%s\"", version));
    if (key)
        transfer_add_header(transfer, arena_printf(&invocation->arena, "Idempotency-Key: %s", key));
    return transfer->target && (!invocation->arena.failed || fail_no_memory(error));
}

/* Replaces the fields of the body that hold secrets, however they were given. */
static bool redact_secrets(invocation_t *invocation, error_info_t *error)
{
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++) {
        for (const command_t *command = group->commands; command->name; command++) {
            const cli_option_t *option = nullptr;
            for (size_t i = 0; (option = command_get_option(command, i)); i++) {
                json_t *secret = json_object_get(invocation->body, option->key);
                if (option->type != FILE_TEXT || !json_is_string(secret))
                    continue;
                if (json_string_set(secret, "REDACTED") != 0)
                    return fail_no_memory(error);
                terminal_print_note("\"%s\" is redacted: save the body in a private file, fill it "
                                    "in, and give curl -d @FILE",
                                    option->key);
            }
        }
    }
    return true;
}

bool print_curl_command(invocation_t *invocation, error_info_t *error)
{
    client_transfer_t transfer;
    if (!redact_secrets(invocation, error) || !build_transfer(invocation, &transfer, error))
        return false;
    curl_command_print(&invocation->connection, &transfer, get_input_path(invocation));
    return true;
}

static bool is_upload_resumable(const invocation_t *invocation)
{
    const json_t *setting = json_object_get(invocation->settings, "resumable");
    struct stat file_status;
    return setting ? json_is_true(setting)
                   : invocation->command->method && invocation->input != stdin &&
                         fstat(fileno(invocation->input), &file_status) == 0 &&
                         S_ISREG(file_status.st_mode) && file_status.st_size >= MIN_RESUMABLE_BYTES;
}

/* Sends the input as a staged upload, and makes `transfer` refer to that. */
static bool stage_input(invocation_t *invocation, client_transfer_t *transfer, error_info_t *error)
{
    char name[UPLOAD_NAME_SIZE];
    if (!upload_resumably(&invocation->connection, invocation->input, name, error))
        return false;
    transfer->input = nullptr;
    transfer_add_header(transfer, "Content-Length: 0");
    transfer_add_header(transfer, arena_printf(&invocation->arena, "Cosmod-Upload: %s", name));
    return !invocation->arena.failed || fail_no_memory(error);
}

bool prepare_transfer(invocation_t *invocation, client_transfer_t *transfer, error_info_t *error)
{
    if (!build_transfer(invocation, transfer, error))
        return false;
    if (!get_input_path(invocation))
        return true;
    transfer->input = invocation->input =
        open_input(invocation_get_text(invocation, "input"), error);
    return transfer->input &&
           (!is_upload_resumable(invocation) || stage_input(invocation, transfer, error));
}

json_t *send_request(invocation_t *invocation, error_info_t *error)
{
    client_transfer_t transfer;
    if (!prepare_transfer(invocation, &transfer, error))
        return nullptr;
    json_t *response = connection_perform_json(&invocation->connection, &transfer, error);
    if (!response && error->code == ERROR_CANCELLED && strcmp(transfer.method, "GET") != 0)
        error_set(error, ERROR_CANCELLED,
                  "interrupted; the server executes the request only if it received all of it");
    return response;
}

void print_generic_response(const invocation_t *invocation, const json_t *response)
{
    if (invocation->command->columns)
        print_table(json_object_get(response, "results"), invocation->command->columns, 0);
    else if (json_is_array(response))
        print_table(response, nullptr, 0);
    else
        print_record(response, NAMES("request", "next"), 0);
}

void print_response(const invocation_t *invocation, const json_t *response)
{
    if (json_is_null(response))
        return;
    if (invocation_get_flag(invocation, "json"))
        print_json(response);
    else
        (invocation->command->view ? invocation->command->view : print_generic_response)(invocation,
                                                                                         response);
}

bool run_request(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl"))
        return print_curl_command(invocation, error);
    json_t *response = send_request(invocation, error);
    if (!response)
        return false;
    print_response(invocation, response);
    json_decref(response);
    return true;
}

static bool append_next_page(invocation_t *invocation, json_t *list, const char *next,
                             error_info_t *error)
{
    /* A `next` that is not a path could name another host, which would receive the token. */
    if (*next != '/')
        return fail_with_code(error, ERROR_INTERNAL,
                              "\"next\" is \"%.100s\"; expected a path on this server", next);
    json_t *page = connection_request_json(&invocation->connection, "GET", next, nullptr, error);
    if (!page)
        return false;
    bool ok =
        (json_array_extend(json_object_get(list, "results"), json_object_get(page, "results")) ==
             0 &&
         json_object_set(list, "next", json_object_get(page, "next")) == 0) ||
        fail_with_code(error, ERROR_INTERNAL,
                       "the page at \"%.100s\" has no \"results\" array or no \"next\"", next);
    json_decref(page);
    return ok;
}

bool run_list(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl"))
        return print_curl_command(invocation, error);
    json_t *list = send_request(invocation, error);
    bool ok = list != nullptr;
    const char *next = nullptr;
    while (ok && !json_object_get(invocation->query, "limit") &&
           (next = json_string_value(json_object_get(list, "next"))))
        ok = append_next_page(invocation, list, next, error);
    if (ok)
        print_response(invocation, list);
    if (ok && !invocation_get_flag(invocation, "json") &&
        !json_array_size(json_object_get(list, "results")))
        terminal_print_note("(none)");
    json_decref(list);
    return ok;
}
