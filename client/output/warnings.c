#include "client/output/warnings.h"

#include "client/output/render.h"
#include "client/output/terminal.h"

/* Polling a job returns its warnings repeatedly, so they are remembered until the process exits. */
static json_t *printed_warnings;

static bool was_printed(const json_t *warning)
{
    for (size_t i = 0; i < json_array_size(printed_warnings); i++)
        if (json_equal(json_array_get(printed_warnings, i), warning))
            return true;
    return false;
}

/* Returns the size of the array `warnings`. */
static size_t print_new_warnings(const json_t *warnings)
{
    size_t i = 0;
    json_t *warning = nullptr;
    json_array_foreach (warnings, i, warning) {
        if (was_printed(warning))
            continue;
        terminal_print(stderr, "warning: %s\n", get_string_member(warning, "message"));
        if (!printed_warnings)
            printed_warnings = json_array();
        json_array_append(printed_warnings, warning);
    }
    return json_array_size(warnings);
}

void warnings_print(const json_t *body, const char *header)
{
    size_t count = print_new_warnings(json_object_get(body, "warnings"));
    count += print_new_warnings(json_object_get(json_object_get(body, "result"), "warnings"));
    if (count > 0 || !header)
        return;
    json_t *warnings = json_loads(header, 0, nullptr);
    print_new_warnings(warnings);
    json_decref(warnings);
}
