#include "client/http/curl_command.h"

#include "client/output/terminal.h"
#include "common/text/json.h"

#include <string.h>

static void append_argument(buffer_t *line, const char *option, const char *value)
{
    buffer_printf(line, " %s", option);
    buffer_append_shell_word(line, value);
}

void curl_command_print(const client_connection_t *connection, const client_transfer_t *transfer,
                        const char *input_path)
{
    /* If curl's standard input is the body, the header moves to descriptor 3. */
    const bool reads_stdin = input_path && strcmp(input_path, "-") == 0;
    buffer_t line = {};
    buffer_t argument = {};
    buffer_printf(&line, "%secho \"Authorization: Bearer $COSMOD_TOKEN\" | curl -X %s -H @%s",
                  reads_stdin ? "{ " : "", transfer->method, reads_stdin ? "/dev/fd/3" : "-");
    if (connection_get_socket_path(connection))
        append_argument(&line, "--unix-socket ", connection_get_socket_path(connection));
    if (connection->ca_file)
        append_argument(&line, "--cacert ", connection->ca_file);
    for (size_t i = 0; i < MAX_REQUEST_HEADERS && transfer->headers[i]; i++)
        append_argument(&line, "-H ", transfer->headers[i]);
    connection_append_url(&argument, connection, transfer->target);
    append_argument(&line, "", buffer_get_text(&argument));
    if (input_path)
        append_argument(&line, "-T ", input_path);
    if (transfer->body) {
        buffer_clear(&argument);
        buffer_append_json(&argument, transfer->body);
        append_argument(&line, "-d ", buffer_get_text(&argument));
    }
    terminal_print(stdout, "%s%s\n", buffer_get_text(&line),
                   reads_stdin ? " 3<&0 <&4; } 4<&0" : "");
    buffer_release(&line);
    buffer_release(&argument);
}
