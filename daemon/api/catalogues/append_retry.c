#include "api/catalogues/append_retry.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

#include <fcntl.h>
#include <string.h>
#include <xxhash.h>

static const char KEY_HEADER[] = "Idempotency-Key";
constexpr size_t MAX_KEY_LENGTH = 255;

static bool hash_body(request_context_t *context, uint64_t *checksum, error_info_t *error)
{
    char block[64 << 10];
    size_t body_size = 0;
    int fd = file_open(context->request->body_path, O_RDONLY, error);
    bool ok = fd >= 0 && file_get_size(fd, &body_size, error);
    for (size_t start = 0; ok && start < body_size; start += sizeof block) {
        size_t size = MIN(sizeof block, body_size - start);
        ok = execution_check_cancellation(&context->execution, error) &&
             file_read_at(fd, start, block, size, error);
        if (ok)
            *checksum = XXH3_64bits_withSeed(block, size, *checksum);
    }
    file_close(fd);
    return ok;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

bool api_identify_append(request_context_t *context, append_record_t *record, error_info_t *error)
{
    const http_request_t *request = context->request;
    const char *key = http_get_header(request, KEY_HEADER);
    if (key && (!*key || strlen(key) > MAX_KEY_LENGTH))
        return fail_invalid_field(error, KEY_HEADER, "%s has %zu bytes; expected 1 to %zu",
                                  KEY_HEADER, strlen(key), MAX_KEY_LENGTH);
    uint64_t checksum = 0;
    for (size_t i = 0; i < request->parameter_count; i++) /* a sum, so the order is ignored */
        checksum +=
            hash_text(request->parameters[i].value, hash_text(request->parameters[i].key, 0));
    bool ok = hash_body(context, &checksum, error);
    *record = (append_record_t){.key = key, .request_checksum = (int64_t)(checksum | 1)};
    return ok;
}

bool api_find_original_append(request_context_t *context, const resource_t *catalogue,
                              const append_record_t *record, append_record_t *original,
                              error_info_t *error)
{
    append_record_t pattern = {.key = record->key,
                               .request_checksum = record->key ? 0 : record->request_checksum};
    if (!append_record_find(catalogue, &pattern, original, error))
        return false;
    if (original->base_tag == 0)
        return true;
    if (!record->key) {
        execution_warn(&context->execution, "repeated_append",
                       "the same %zu rows were appended before, at offset %zu, and are now stored "
                       "twice; send an %s header to make a retry safe",
                       original->row_count, original->base_row_count, KEY_HEADER);
        *original = (append_record_t){};
        return true;
    }
    if (original->request_checksum == record->request_checksum)
        return true;
    error_set(error, ERROR_CONFLICT,
              "this %s was used to append another body or query to the catalogue \"%s\"",
              KEY_HEADER, catalogue->name);
    error_set_field(error, KEY_HEADER);
    return false;
}
