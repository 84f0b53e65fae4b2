#include "spn/formats/format.h"

#include "common/text/suggestion.h"
#include "spn/formats/deeprob.h"
#include "spn/formats/graphviz.h"
#include "spn/formats/native.h"
#include "spn/formats/node_list.h"
#include "spn/formats/spflow.h"

static constexpr size_t MAX_FILE_SIZE = 256 << 20;
/* Parsed JSON occupies many times the size of its text. */
static constexpr size_t MAX_JSON_FILE_SIZE = 32 << 20;

static const spn_format_t FORMATS[] = {
    {"cosmod", "application/octet-stream", "spn", spn_model_deserialize, spn_model_serialize,
     MAX_FILE_SIZE},
    {"spflow", "text/plain; charset=utf-8", "txt", spn_read_spflow, spn_write_spflow,
     MAX_FILE_SIZE},
    {"deeprob", "application/json", "json", spn_read_deeprob, spn_write_deeprob,
     MAX_JSON_FILE_SIZE},
    {"dot", "text/vnd.graphviz; charset=utf-8", "dot", nullptr, spn_write_graphviz, 0},
    {"json", "application/json", "json", nullptr, spn_write_node_list, 0},
};

const spn_format_t *spn_find_format(const char *name, error_info_t *error)
{
    int index = LOOKUP_NAME(FORMATS, name, "model format", error);
    if (index >= 0)
        return &FORMATS[index];
    error_set_field(error, "format");
    return nullptr;
}
