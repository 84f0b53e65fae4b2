#include "service.h"

#include "api/dispatch.h"
#include "api/transfer/upload_registry.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "http/listener.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr double DRAIN_SECONDS = 10;

typedef struct {
    api_t api;
    const data_dir_t *data_dir;
    buffer_t certificate;
    buffer_t key;
    buffer_t url;
    slurm_options_t slurm;
    char program_path[PATH_MAX];
} service_t;

static sigset_t get_handled_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGUSR1);
    /* A blocked signal is delivered even if it is ignored, which would defeat nohup. */
    struct sigaction hangup_action;
    if (sigaction(SIGHUP, nullptr, &hangup_action) == 0 && hangup_action.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

void service_block_signals(void)
{
    sigset_t signals = get_handled_signals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write beyond RLIMIT_FSIZE then fails with EFBIG */
}

static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void wake_waiting_requests(void *context)
{
    http_server_t *server = ((api_t *)context)->server;
    if (server)
        http_server_wake(server);
}

static bool open_queue(service_t *service, error_info_t *error)
{
    api_t *api = &service->api;
    const settings_t *settings = api->settings;
    queue_options_t options = {.store = api->store,
                               .find_kind = api_find_job_kind,
                               .spool_directory = service->data_dir->spool_directory,
                               .thread_count = settings->threads,
                               .slot_counts = {[JOB_CLASS_SHORT] = settings->short_slots,
                                               [JOB_CLASS_LONG] = settings->long_slots},
                               .memory_budget = settings->memory,
                               .job_quota = settings->job_quota,
                               .ledger = &api->ledger,
                               .settings = settings,
                               .slurm = &service->slurm,
                               .on_change = wake_waiting_requests,
                               .context = api};
    api->queue = queue_open(&options, error);
    return api->queue != nullptr;
}

static bool open_tcp_listener(service_t *service, http_options_t *options, error_info_t *error)
{
    const settings_t *settings = service->api.settings;
    bool uses_tls = *settings->tls_certificate;
    if (uses_tls && (!file_read_all(settings->tls_certificate, &service->certificate, error) ||
                     !file_read_all(settings->tls_key, &service->key, error)))
        return false;
    options->tls_certificate = service->certificate.data;
    options->tls_key = service->key.data;
    char bound_address[HTTP_ADDRESS_SIZE] = "";
    options->tcp_socket = http_listen_tcp(settings->listen, !uses_tls && !settings->behind_proxy,
                                          bound_address, error);
    buffer_printf(&service->url, "%s://%s", uses_tls ? "https" : "http", bound_address);
    if (options->tcp_socket < 0 && error->code == ERROR_FORBIDDEN)
        return fail_invalid_field(error, "listen",
                                  "%s, so tokens would be sent unencrypted; set tls_certificate "
                                  "and tls_key, or behind_proxy if a proxy provides TLS",
                                  error->message);
    return options->tcp_socket >= 0;
}

static bool start_server(service_t *service, error_info_t *error)
{
    const settings_t *settings = service->api.settings;
    http_options_t options = {.application = api_get_application(&service->api),
                              .tcp_socket = -1,
                              .unix_socket = -1,
                              .spool_directory = service->data_dir->spool_directory,
                              .thread_count = settings->threads,
                              .max_connections = settings->max_connections,
                              .max_buffer_bytes = settings->memory / 16,
                              .client_timeout = (double)settings->client_timeout};
    if (strcmp(settings->listen, "none") != 0) {
        if (!open_tcp_listener(service, &options, error))
            return false;
    } else if (*settings->socket) {
        buffer_printf(&service->url, "unix:%s", settings->socket);
    } else {
        return fail_invalid_field(error, "socket", "socket is required when listen is none");
    }
    if (*settings->socket && (options.unix_socket = http_listen_unix(settings->socket, error)) < 0)
        return false;
    service->api.server = http_server_start(&options, error);
    return service->api.server != nullptr;
}

static bool prepare_slurm(service_t *service, error_info_t *error)
{
    const settings_t *settings = service->api.settings;
    service->slurm = (slurm_options_t){.url = settings->slurm_url,
                                       .program = *settings->slurm_program ? settings->slurm_program
                                                                           : service->program_path,
                                       .ca_file = settings->slurm_ca_file,
                                       .sbatch_options = settings->slurm_options,
                                       .cpus_per_task = settings->slurm_cpus,
                                       .checkpoint_seconds = settings->checkpoint_seconds};
    if (*settings->slurm_url && strncmp(service->slurm.url, "http", 4) != 0)
        return fail_invalid_field(
            error, "slurm_url",
            "slurm_url must be an http or https URL that the nodes can reach, not \"%s\"",
            settings->slurm_url);
    return realpath("/proc/self/exe", service->program_path) ||
           fail_with_errno(error, "cannot resolve /proc/self/exe");
}

static bool publish_url(service_t *service, error_info_t *error)
{
    log_event(LOG_LEVEL_INFO, "listening",
              json_pack("{ss ss}", "url", buffer_get_text(&service->url), "token_file",
                        service->data_dir->token_file));
    if (file_replace_atomically(service->data_dir->url_file, service->url.data, service->url.size,
                                error))
        return true;
    if (error->code != ERROR_NO_SPACE)
        return false;
    /* Users need the daemon in order to free space. */
    log_event_detail(LOG_LEVEL_WARNING, "url_file_not_written", error->message);
    return true;
}

static void serve_until_signalled(const service_t *service)
{
    sigset_t signals = get_handled_signals();
    for (int signal_number = 0; signal_number <= 0 || signal_number == SIGUSR1;) {
        signal_number = sigtimedwait(&signals, nullptr, &(struct timespec){.tv_sec = 1});
        error_info_t error;
        store_t *store = service->api.store;
        if (signal_number == SIGUSR1 &&
            !data_dir_renew_admin_token(service->data_dir, store, &error))
            log_event_detail(LOG_LEVEL_ERROR, "token_renewal_failed", error.message);
        if (signal_number < 0 && !store_run_maintenance(store, &error))
            log_event_detail(LOG_LEVEL_ERROR, "maintenance_failed", error.message);
        upload_registry_collect_garbage(service->api.uploads);
    }
    log_event(LOG_LEVEL_INFO, "stopping", nullptr);
}

static void stop_service(service_t *service)
{
    api_t *api = &service->api;
    unlink(service->data_dir->url_file);
    queue_stop(api->queue);
    if (api->server)
        http_server_drain(api->server, DRAIN_SECONDS);
    api->stopping = true;
    http_server_stop(api->server);
    if (api->server && *api->settings->socket)
        unlink(api->settings->socket);
    queue_close(api->queue);
    api_release(api);
    buffer_release(&service->certificate);
    buffer_release(&service->key);
    buffer_release(&service->url);
}

bool service_run(const settings_t *settings, const data_dir_t *data_dir, store_t *store,
                 error_info_t *error)
{
    service_t service = {.api = {.settings = settings,
                                 .store = store,
                                 .spool_directory = data_dir->spool_directory,
                                 .download_table_fd = -1},
                         .data_dir = data_dir};
    raise_open_file_limit();
    bool ok = data_dir_ensure_admin(data_dir, store, error) && api_init(&service.api, error) &&
              open_queue(&service, error) && start_server(&service, error) &&
              prepare_slurm(&service, error) && queue_start(service.api.queue, error) &&
              publish_url(&service, error);
    if (ok)
        serve_until_signalled(&service);
    stop_service(&service);
    return ok;
}
