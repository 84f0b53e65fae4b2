#include "api/core/metrics.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "common/system/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr double FIRST_BUCKET_SECONDS = 1e-4;

void api_record_request_metrics(route_entry_t *entry, unsigned status, double seconds)
{
    size_t bucket = 0;
    double upper_bound = FIRST_BUCKET_SECONDS;
    for (; seconds > upper_bound && bucket < LATENCY_BUCKET_COUNT - 1; bucket++)
        upper_bound *= 10;
    entry->latency_counts[bucket]++;
    entry->response_counts[status / 100 % STATUS_CLASS_COUNT]++;
    entry->total_microseconds += (uint64_t)(seconds * 1e6);
}

static void declare_metric(buffer_t *text, const char *name, const char *type, const char *help)
{
    buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_metric(buffer_t *text, const char *name, const char *type, const char *help,
                         double value)
{
    declare_metric(text, name, type, help);
    buffer_printf(text, "%s %.15g\n", name, value);
}

static void format_labels(const route_entry_t *entry, char labels[256])
{
    snprintf(labels, 256, "method=\"%s\",route=\"%s\"", entry->route ? entry->route->method : "",
             entry->route ? entry->route->path : "");
}

static void write_status_counts(buffer_t *text, const route_entry_t *entry)
{
    char labels[256];
    format_labels(entry, labels);
    for (int status_class = 1; status_class < STATUS_CLASS_COUNT; status_class++)
        if (entry->response_counts[status_class] > 0)
            buffer_printf(text, "cosmod_requests_total{%s,status=\"%dxx\"} %ju\n", labels,
                          status_class, (uintmax_t)entry->response_counts[status_class]);
}

static void write_histogram(buffer_t *text, const route_entry_t *entry)
{
    uintmax_t cumulative_counts[LATENCY_BUCKET_COUNT];
    uintmax_t total_count = 0;
    for (int i = 0; i < LATENCY_BUCKET_COUNT; i++)
        cumulative_counts[i] = total_count += entry->latency_counts[i];
    if (total_count == 0)
        return;
    char labels[256];
    format_labels(entry, labels);
    for (int i = 0; i < LATENCY_BUCKET_COUNT - 1; i++)
        buffer_printf(text, "cosmod_request_seconds_bucket{%s,le=\"%g\"} %ju\n", labels,
                      FIRST_BUCKET_SECONDS * pow(10, i), cumulative_counts[i]);
    buffer_printf(text, "cosmod_request_seconds_bucket{%s,le=\"+Inf\"} %ju\n", labels, total_count);
    buffer_printf(text, "cosmod_request_seconds_sum{%s} %.6f\n", labels,
                  1e-6 * (double)entry->total_microseconds);
    buffer_printf(text, "cosmod_request_seconds_count{%s} %ju\n", labels, total_count);
}

static void write_request_metrics(const api_t *api, buffer_t *text)
{
    declare_metric(text, "cosmod_requests_total", "counter",
                   "HTTP responses, by route and status class.");
    for (size_t i = 0; i <= api->route_count; i++)
        write_status_counts(text, &api->routes[i]);
    declare_metric(text, "cosmod_request_seconds", "histogram",
                   "Seconds from receiving a request's headers to sending its response.");
    for (size_t i = 0; i <= api->route_count; i++)
        write_histogram(text, &api->routes[i]);
}

static double get_resident_bytes(void)
{
    buffer_t statm_text = {}; /* page counts: total, resident, ... */
    error_info_t ignored;
    const char *resident = file_read_all("/proc/self/statm", &statm_text, &ignored)
                               ? strchr(buffer_get_text(&statm_text), ' ')
                               : nullptr;
    double resident_byte_count =
        resident ? strtod(resident, nullptr) * (double)sysconf(_SC_PAGESIZE) : 0;
    buffer_release(&statm_text);
    return resident_byte_count;
}

static double get_database_bytes(const api_t *api)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/" STORE_FILE_NAME, api->settings->data_dir);
    return stat(path, &status) == 0 ? (double)status.st_size : 0;
}

void api_write_metrics(const api_t *api, buffer_t *text)
{
    write_request_metrics(api, text);
    queue_load_t load = queue_get_load(api->queue);
    declare_metric(text, "cosmod_jobs", "gauge", "Unfinished jobs, by phase.");
    buffer_printf(text, "cosmod_jobs{phase=\"QUEUED\"} %zu\ncosmod_jobs{phase=\"EXECUTING\"} %zu\n",
                  load.queued_count, load.executing_count);
    declare_metric(text, "cosmod_resources", "gauge", "Stored resources, by kind.");
    for (resource_kind_t kind = RESOURCE_CATALOGUE; kind <= RESOURCE_CHAIN; kind++)
        buffer_printf(text, "cosmod_resources{kind=\"%s\"} %zu\n", resource_get_kind_name(kind),
                      store_count_resources(api->store, kind));
    http_server_t *server = api->server;
    double wait_count = 0;
    double spool_bytes = 0;
    for (const usage_account_t *account = api->ledger.accounts; account; account = account->next) {
        wait_count += (double)account->wait_count;
        spool_bytes += (double)account->spool_bytes;
    }
    memory_usage_t memory = memory_budget_get_usage(queue_get_memory_budget(api->queue), 0);
    const struct {
        const char *name;
        const char *help;
        double value;
    } gauges[] = {
        {"cosmod_connections", "Open connections.",
         server ? (double)http_server_count_connections(server) : 0},
        {"cosmod_waits", "Open long polls and event streams.", wait_count},
        {"cosmod_spool_bytes", "Temporary files that are charged to users.", spool_bytes},
        {"cosmod_memory_used_bytes", "Memory allocated by running jobs and requests.",
         (double)memory.used_bytes},
        {"cosmod_memory_reserved_bytes", "Memory reserved by running jobs.",
         (double)load.reserved_memory},
        {"cosmod_memory_budget_bytes", "Memory budget of all running jobs and requests.",
         (double)api->settings->memory},
        {"cosmod_loaded_model_bytes", "Memory used by cached models.",
         (double)store_get_cached_bytes(api->store)},
        {"cosmod_database_bytes", "Size of the database file.", get_database_bytes(api)},
        {"process_resident_memory_bytes", "Resident memory.", get_resident_bytes()},
        {"process_start_time_seconds", "Start time of the daemon as a Unix timestamp.",
         api->start_time},
    };
    for (size_t i = 0; i < ARRAY_SIZE(gauges); i++)
        write_metric(text, gauges[i].name, "gauge", gauges[i].help, gauges[i].value);
    write_metric(text, "process_cpu_seconds_total", "counter", "CPU time used.",
                 get_clock_time(CLOCK_PROCESS_CPUTIME_ID));
}
