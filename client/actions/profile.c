#include "client/actions/profile.h"

#include "client/actions/request.h"
#include "client/output/render.h"
#include "client/output/terminal.h"
#include "common/system/files.h"
#include "common/text/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static constexpr int PROFILE_VERSION = 1;

static const char *get_nonempty_env(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}

static const char *get_first_non_null(const char *preferred, const char *fallback)
{
    return preferred ? preferred : fallback;
}

static char *get_profile_path(arena_t *arena)
{
    const char *config_directory = get_nonempty_env("XDG_CONFIG_HOME");
    return arena_printf(
        arena, "%s%s/cosmod/client.json",
        get_first_non_null(config_directory, get_first_non_null(get_nonempty_env("HOME"), "")),
        config_directory ? "" : "/.config");
}

/* Leaves `saved` unchanged if the profile file does not exist. */
static bool profile_read(client_connection_t *saved, arena_t *arena, error_info_t *error)
{
    const char *path = get_profile_path(arena);
    if (!path)
        return fail_no_memory(error);
    if (access(path, F_OK) != 0)
        return true;
    json_error_t json_error;
    json_t *profile = json_load_file(path, 0, &json_error);
    const char *values[3] = {};
    bool allows_plain_http = json_is_true(json_object_get(profile, "allow_plain_http"));
    bool ok = profile && json_unpack_ex(profile, &json_error, 0, "{ss s?s s?s}", "url", &values[0],
                                        "token", &values[1], "ca_file", &values[2]) == 0;
    for (size_t i = 0; ok && i < 3; i++)
        values[i] = values[i] ? arena_strdup(arena, values[i]) : nullptr;
    json_decref(profile);
    if (!ok) /* jansson's message is omitted because it could quote the token */
        return fail_invalid_input(
            error, "%s is not a valid profile; run cosmoctl logout to remove it", path);
    *saved = (client_connection_t){.url = values[0],
                                   .token = values[1],
                                   .ca_file = values[2],
                                   .allows_plain_http = allows_plain_http};
    return !arena->failed || fail_no_memory(error);
}

static bool is_visible_ascii(const char *text)
{
    for (; *text; text++)
        if (*text <= ' ' || *text > '~')
            return false;
    return true;
}

bool profile_apply(invocation_t *invocation, error_info_t *error)
{
    client_connection_t saved = {};
    if (!profile_read(&saved, &invocation->arena, error))
        return false;
    const char *url = get_first_non_null(
        get_first_non_null(invocation_get_text(invocation, "url"), get_nonempty_env("COSMOD_URL")),
        get_first_non_null(saved.url, DEFAULT_URL));
    if (!strstr(url, "://") && strncmp(url, "unix:", 5) != 0)
        return fail_invalid_input(
            error,
            "invalid server URL \"%.100s\": expected http://HOST:PORT, https://HOST or unix:PATH",
            url);
    if (!saved.url || strcmp(url, saved.url) != 0)
        saved = (client_connection_t){}; /* a saved token is sent only to the saved URL */
    invocation->connection = (client_connection_t){
        .url = url,
        .token =
            get_first_non_null(invocation_get_text(invocation, "token"),
                               get_first_non_null(get_nonempty_env("COSMOD_TOKEN"), saved.token)),
        .ca_file = get_first_non_null(
            invocation_get_text(invocation, "ca_file"),
            get_first_non_null(get_nonempty_env("COSMOD_CA_FILE"), saved.ca_file)),
        .allows_plain_http =
            invocation_get_flag(invocation, "allow_plain_http") || saved.allows_plain_http,
    };
    return !invocation->connection.token || is_visible_ascii(invocation->connection.token) ||
           fail_invalid_input(error,
                              "invalid token: expected printable ASCII characters without spaces");
}

static bool profile_write(const client_connection_t *connection, const char *path,
                          error_info_t *error)
{
    char *ca_file = connection->ca_file ? realpath(connection->ca_file, nullptr) : nullptr;
    json_t *profile = json_pack("{si ss ss* ss* sb}", "version", PROFILE_VERSION, "url",
                                connection->url, "token", connection->token, "ca_file", ca_file,
                                "allow_plain_http", connection->allows_plain_http);
    buffer_t text = {};
    buffer_append_json(&text, profile);
    buffer_append_text(&text, "\n");
    bool ok = text.failed || !path ? fail_no_memory(error)
                                   : directory_create_parents(path, error) &&
                                         file_replace_atomically(path, text.data, text.size, error);
    buffer_release(&text);
    json_decref(profile);
    free(ca_file);
    return ok;
}

/* Requests the current user. On a terminal, prompts for a token if the server returns 401. */
static json_t *authenticate_user(invocation_t *invocation, error_info_t *error)
{
    json_t *user = send_request(invocation, error);
    if (user || error->code != ERROR_UNAUTHENTICATED || invocation_get_text(invocation, "token") ||
        !isatty(STDIN_FILENO))
        return user;
    invocation->connection.token = getpass("Token: ");
    return send_request(invocation, error);
}

bool run_login(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl"))
        return print_curl_command(invocation, error);
    json_t *user = authenticate_user(invocation, error);
    char *path = get_profile_path(&invocation->arena);
    bool ok = user && profile_write(&invocation->connection, path, error);
    if (ok)
        terminal_print_note("Signed in to %s as %s; saved in %s", invocation->connection.url,
                            get_string_member(user, "name"), path);
    json_decref(user);
    return ok;
}

bool run_logout(invocation_t *invocation, error_info_t *error)
{
    const char *path = get_profile_path(&invocation->arena);
    return path ? unlink(path) == 0 || errno == ENOENT ||
                      fail_with_errno(error, "cannot remove %s", path)
                : fail_no_memory(error);
}
