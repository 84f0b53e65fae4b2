/* The declaration of a route. The dispatcher enforces it before it calls the handler. */
#pragma once

#include "jobs/job.h"

typedef struct request_context request_context_t;

/* Sends a response through response.h, or defers or suspends the request, and returns true. If it
 * returns false, the dispatcher sends `error` as a problem. It may be called more than once for one
 * request. */
typedef bool (*api_handler_fn)(request_context_t *context, error_info_t *error);

typedef enum {
    ACCESS_ADMIN,      /* an administrator's read-write token; the default */
    ACCESS_ADMIN_READ, /* any token of an administrator */
    ACCESS_WRITE,      /* a read-write token; with a `resource`, its owner's */
    ACCESS_READ,       /* any token; with a `resource`, one of a reader of it */
    ACCESS_PUBLIC,
    ACCESS_TASK, /* a task token of job {id}, which grants no other access */
} api_access_t;

typedef enum {
    BODY_NONE,
    BODY_JSON,   /* an object, in context->body; an empty body is {} */
    BODY_FILE,   /* spooled to context->request->body_path */
    BODY_UPLOAD, /* a part of the staged upload {upload} */
} api_body_t;

typedef struct {
    const char *method;
    const char *path; /* a segment in braces matches any text */
    api_handler_fn handler;
    api_access_t access;
    resource_kind_t resource; /* {name} is opened as context->resource */
    api_body_t body;
    const char *const *parameter_names; /* the valid query keys; set with QUERY_PARAMETERS */
    bool accepts_any_parameter;         /* the handler validates the query keys */
    /* The handler starts on an event-loop thread instead of a worker. It must then return within
     * about 100 µs without writing to disk, or call api_defer_to_worker. */
    bool nonblocking;
    /* A JSON response depends only on the body and on the version of `resource`. */
    bool cacheable;
} api_route_t;

/* Initializes `parameter_names` of a route with a nullptr-terminated list. */
#define QUERY_PARAMETERS(...)                                                                      \
    .parameter_names = (const char *const[])                                                       \
    {                                                                                              \
        __VA_ARGS__, nullptr                                                                       \
    }

/* The routes and job kinds of one area of the API. Each list is nullptr or ends with a zeroed
 * entry. */
typedef struct {
    const api_route_t *routes;
    const job_kind_t *const *job_kinds;
} api_module_t;

extern const api_module_t SERVER_MODULE, ACCOUNT_MODULE, JOB_MODULE, TASK_MODULE, CATALOGUE_MODULE,
    DERIVE_MODULE, MODEL_MODULE, CHAIN_MODULE, BIRTH_MODULE, UPLOAD_MODULE, WEB_MODULE;
