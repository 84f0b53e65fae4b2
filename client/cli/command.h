/* Declarative tables of commands and options. The parser, --help, the manual page and shell
 * completion all read them, so a new request field needs only a row in client/commands/. A system
 * test checks that every field of schema/openapi.yaml has a row. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

#include <jansson.h>

typedef enum {
    TEXT,
    NUMBER,
    BYTES,      /* a size such as 500M or 8G, or null */
    FLAG,       /* --name is true, and --no-name is false */
    TEXTS,      /* an array of strings, comma-separated or repeated */
    REPEATED,   /* an array of strings, one for each use; it repeats a query parameter */
    NUMBERS,    /* an array of numbers, comma-separated or repeated */
    VALUES,     /* a number, boolean or string, or an array of them if there is a comma */
    PAIRS,      /* an object, from repeated NAME=VALUE; a dot in NAME nests only for --set */
    UNITS,      /* an object of {"unit"} objects, from A=Msun,B=km/s */
    MAPPING,    /* an object that binds model inputs to columns, from A,B=b,C=c*1e10 */
    CONDITIONS, /* an array of conditions such as M200>=1e12, which the server parses */
    JSON,       /* JSON text, or @FILE */
    FILE_TEXT,  /* the contents of a file; for secrets, which a command line would expose */
} option_type_t;

typedef struct {
    const char *name; /* without the dashes; nullptr for a positional argument */
    /* Shown in the help. A positional argument is optional if it is in [brackets]. The shell
     * completes CATALOGUE, MODEL, CHAIN, USER, FILE and choices such as mean|sd. */
    const char *placeholder;
    option_type_t type;
    /* The destination of the value: "box.mesh" in the JSON body, "?format" in the query, "/name"
     * for {name} in the path, or "@output" in the client's settings. "?" is the query's row
     * filter. */
    const char *key;
    const char *help;
} cli_option_t;

/* An anonymous option table with its terminator. */
#define OPTIONS(...) ((const cli_option_t[]){__VA_ARGS__, {}})

/* The options that unit conversions may need. `prefix` is "?" for query parameters. */
/* clang-format off */
#define UNIT_CONTEXT_OPTIONS(prefix) \
    {"h", "X", NUMBER, prefix "h", "H0 over 100 km/s/Mpc, for converting units that have h"}, \
    {"a", "X", NUMBER, prefix "a", "the scale factor, for converting comoving units"}
/* clang-format on */

typedef struct invocation invocation_t;
typedef bool (*command_run_fn)(invocation_t *invocation, error_info_t *error);
typedef void (*command_view_fn)(const invocation_t *invocation, const json_t *response);

typedef struct {
    const char *name;
    const char *summary;
    command_run_fn run;
    const char *method;
    const char *path;
    const char *job_kind;
    const char *extended_path; /* replaces `path` if all of its {names} have values */
    const cli_option_t *options[6];
    command_view_fn view;       /* print_generic_response if nullptr */
    const char *const *columns; /* the columns of a list response; ends with nullptr */
    const char *details;
    const char *examples; /* one per line */
} command_t;

typedef struct {
    const char *title;
    const command_t *commands; /* ends with a zeroed element */
} command_group_t;

extern const command_group_t COMMAND_GROUPS[]; /* ends with a zeroed element */

/* Option tables that several commands share. Every command accepts COMMON_OPTIONS. */
extern const cli_option_t COMMON_OPTIONS[], JOB_OPTIONS[], WAIT_OPTIONS[], BODY_OPTIONS[],
    OUTPUT_OPTIONS[], TABLE_OUT_OPTIONS[], TABLE_IN_OPTIONS[];

[[nodiscard]] const command_t *command_find(const char *name, error_info_t *error);

/* Returns the option of `command` at `index`, or nullptr if `index` is out of range. Excludes
 * COMMON_OPTIONS. */
const cli_option_t *command_get_option(const command_t *command, size_t index);

/* Finds `name` in the options of `command`, which may be nullptr, and in COMMON_OPTIONS. */
[[nodiscard]] const cli_option_t *command_find_option(const command_t *command, const char *name,
                                                      error_info_t *error);

constexpr size_t MAX_CHOICES = 12;

/* Splits a placeholder such as mean|sd into `choices`. Returns their count, or 0 if the placeholder
 * is not a choice. */
size_t option_split_choices(const cli_option_t *option, arena_t *arena,
                            const char *choices[MAX_CHOICES]);
