#include "client/commands/models.h"

#include "client/actions/download.h"
#include "client/actions/job_wait.h"
#include "client/actions/request.h"
#include "client/cli/values.h"
#include "client/output/job_views.h"
#include "client/output/render.h"
#include "client/output/views.h"

/* Adds default quantiles for the tabular view. With --json or --curl the request is unchanged. */
static bool run_query(invocation_t *invocation, error_info_t *error)
{
    bool keeps_request = json_object_get(invocation->body, "quantiles") ||
                         invocation_get_flag(invocation, "json") ||
                         invocation_get_flag(invocation, "curl");
    return (keeps_request ||
            value_store(invocation->body, "quantiles", NUMBERS, "0.16,0.5,0.84", error)) &&
           run_request(invocation, error);
}

static const cli_option_t UNCERTAINTY_OPTION[] = {
    {"uncertainty", nullptr, FLAG, "uncertainty",
     "add each figure's sd from the finite training set"},
    {},
};

static const cli_option_t MODEL_ARGUMENT[] = {
    {nullptr, "MODEL", TEXT, "/name", "the model"},
    {},
};

static const cli_option_t QUERY_ARGUMENTS[] = {
    UNIT_CONTEXT_OPTIONS(""),
    {nullptr, "[TARGET...]", TEXTS, "targets", "the target columns; by default all the others"},
    {nullptr, "[CONDITION...]", CONDITIONS, "given", "the evidence"},
    {},
};

static const cli_option_t SEED_OPTION[] = {
    {"seed", "N", NUMBER, "seed", "the same seed gives the same result"},
    {},
};

static const cli_option_t TRAIN_OPTIONS[] = {
    {nullptr, "NAME", TEXT, "model", "the new model's name"},
    {nullptr, "CATALOGUE", TEXT, "catalogue", "the training catalogue"},
    {nullptr, "[COLUMN...]", TEXTS, "columns", "by default all but the ids"},
    {nullptr, "[CONDITION...]", CONDITIONS, "filter", "the row filter"},
    {"inputs", "COLUMN,...", TEXTS, "inputs", "the columns that mocks take as evidence"},
    {"weights", "COLUMN", TEXT, "weights", "the rows' weights"},
    {"learner", "mixture|learnspn", TEXT, "learner", "mixture by default"},
    {"preset", "default|paper|portable", TEXT, "preset",
     "paper: one bit per column; portable: exportable to other tools"},
    {"members", "N", NUMBER, "members", "the number of ensemble members"},
    {"max-components", "N", NUMBER, "max_components", "the maximum number of mixture components"},
    {"unit", "COLUMN=UNIT,...", UNITS, "column_settings",
     "units that the catalogue lacks, for conversion in mocks"},
    {"column", "NAME=JSON", PAIRS, "column_settings",
     "its kind, unit, bounds, range, point_masses, error, error_unit, upper_limit or lower_limit"},
    {"selection", "CONDITION", CONDITIONS, "selection",
     "a cut that the rows have passed; the model is of the values before it"},
    UNIT_CONTEXT_OPTIONS(""),
    {},
};

/* Options of the jobs that apply a model to each row of a catalogue. */
static const cli_option_t MODEL_INPUT_OPTIONS[] = {
    {nullptr, "MODEL", TEXT, "model", "the model"},
    {nullptr, "CATALOGUE", TEXT, "catalogue", "the rows"},
    {nullptr, "[TARGET...]", TEXTS, "targets", "by default the model's other columns"},
    {nullptr, "[CONDITION...]", CONDITIONS, "filter", "the row filter"},
    {"inputs", "INPUT,...", MAPPING, "inputs",
     "the model's NAME, or NAME=COLUMN, as in M=mvir; scaled, M=mvir*1e10, M=mvir/0.7 or "
     "M=10^logm; or with a unit, "
     "'M=mvir in Msun/h'"},
    {"given", "CONDITION", CONDITIONS, "given", "one value for every row; may be repeated"},
    UNIT_CONTEXT_OPTIONS(""),
    {},
};

static const cli_option_t EVALUATE_OPTIONS[] = {
    {"truth", "TARGET=COLUMN", MAPPING, "truth",
     "the columns of true values, in the syntax of --inputs"},
    {"preset", "default|paper", TEXT, "preset", "paper thresholds at the test set's mean"},
    {"bins", "N", NUMBER, "bins", "for the true and mock distributions"},
    {"volume", "V", NUMBER, "volume",
     "the catalogue's volume; shows number densities, such as the stellar mass function"},
    {"reference", "CATALOGUE", TEXT, "reference.catalogue", "true rows that are not paired"},
    {"reference-filter", "CONDITION", CONDITIONS, "reference.filter",
     "the row filter of the reference"},
    {"reference-volume", "V", NUMBER, "reference.volume", "the volume of the reference"},
    {},
};

static const cli_option_t MOCK_OPTIONS[] = {
    {nullptr, "NAME", TEXT, "output", "the new catalogue's name"},
    {"mode", "paint|impute|outliers", TEXT, "mode",
     "draw targets, fill empty cells, or score rows"},
    {"prefix", "TEXT", TEXT, "prefix", "for the new columns' names"},
    {"keep", "COLUMN,...", TEXTS, "keep", "the catalogue's columns to keep; all by default"},
    {},
};

static const cli_option_t INPUT_FILE_OPTIONS[] = {
    {"keep", "COLUMN,...", TEXTS, "?keep", "columns of the file to pass through, such as ids"},
    UNIT_CONTEXT_OPTIONS("?"),
    {},
};

const command_t MODEL_COMMANDS[] = {
    {"train", "Learn a model of a catalogue", run_job, "POST", "/v1/jobs", "train",
     .options = {TRAIN_OPTIONS, SEED_OPTION, JOB_OPTIONS, BODY_OPTIONS}, .view = print_training_job,
     .examples = "cosmoctl train m haloes M200 NumOfSubhalos StellarMass\n"
                 "cosmoctl train m haloes 'M200>1e11' --inputs M200 --unit M200=Msun\n"
                 "cosmoctl train m haloes --column 'vz={\"kind\": \"real\"}'\n"},
    {"models", "List the models that you can read", run_list, "GET", "/v1/models",
     .columns =
         NAMES("name", "owner", "catalogue", "rows", "column_count", "nodes", "bytes", "created"),
     .examples = "cosmoctl models\n"},
    {"query", "Compute the distribution of columns, given evidence", run_query, "POST",
     "/v1/models/{name}/query",
     .options = {MODEL_ARGUMENT, QUERY_ARGUMENTS,
                 OPTIONS({"quantiles", "P,...", NUMBERS, "quantiles", "levels between 0 and 1"}),
                 UNCERTAINTY_OPTION, BODY_OPTIONS},
     .view = print_query_response,
     .examples = "cosmoctl query m StellarMass M200=1e12 'NumOfSubhalos>=5'\n"
                 "cosmoctl query m StellarMass M200=1e12..2e12 --quantiles 0.025,0.975\n"},
    {"sweep", "Query along one column: a scaling relation with its bands", run_request, "POST",
     "/v1/models/{name}/sweep",
     .options = {MODEL_ARGUMENT,
                 OPTIONS({nullptr, "COLUMN", TEXT, "column", "the column to sweep"},
                         {"min", "X", VALUES, "min",
                          "the first value; by default the training minimum"},
                         {"max", "X", VALUES, "max", "the last value"},
                         {"points", "N", NUMBER, "points",
                          "the number of values, evenly spaced on the column's scale"},
                         {"values", "X,...", NUMBERS, "values", "these values instead"},
                         {"quantiles", "P,...", NUMBERS, "quantiles", "levels between 0 and 1"}),
                 QUERY_ARGUMENTS, UNCERTAINTY_OPTION, BODY_OPTIONS},
     .view = print_sweep_response, .examples = "cosmoctl sweep m M200 StellarMass --points 12\n"},
    {"probability", "Compute the probability of an event", run_request, "POST",
     "/v1/models/{name}/probability",
     .options = {MODEL_ARGUMENT,
                 OPTIONS({nullptr, "CONDITION...", CONDITIONS, "event", "the event"},
                         {"given", "CONDITION", CONDITIONS, "given", "evidence; may be repeated"},
                         UNIT_CONTEXT_OPTIONS("")),
                 BODY_OPTIONS},
     .examples = "cosmoctl probability m 'StellarMass>=1e10' --given M200=1e12\n"},
    {"mode", "Find the most probable values", run_request, "POST", "/v1/models/{name}/mode",
     .options = {MODEL_ARGUMENT, QUERY_ARGUMENTS, BODY_OPTIONS},
     .examples = "cosmoctl mode m M200=1e12\n"},
    {"density", "Compute densities on a grid", run_request, "POST", "/v1/models/{name}/density",
     .options = {MODEL_ARGUMENT, QUERY_ARGUMENTS,
                 OPTIONS({"bins", "N", NUMBER, "bins", "the number of bins"},
                         {"range", "TARGET=LOW..HIGH", CONDITIONS, "ranges",
                          "by default that of the training data"},
                         {"joint", nullptr, FLAG, "joint", "of two targets together, as JSON"}),
                 BODY_OPTIONS},
     .view = print_density_response,
     .examples =
         "cosmoctl density m StellarMass M200=1e12 --bins 20 --range StellarMass=1e9..1e11\n"},
    {"covariance", "Compute the covariance and correlation of columns", run_request, "POST",
     "/v1/models/{name}/covariance",
     .options = {MODEL_ARGUMENT, QUERY_ARGUMENTS,
                 OPTIONS({"log10", nullptr, FLAG, "log10", "of their logarithms"}), SEED_OPTION,
                 BODY_OPTIONS},
     .view = print_covariance_response,
     .examples = "cosmoctl covariance m StellarMass VelDisp M200=1e12 --log10\n"},
    {"information", "Compute the mutual information of two columns, in nats", run_request, "POST",
     "/v1/models/{name}/information",
     .options = {MODEL_ARGUMENT, QUERY_ARGUMENTS, SEED_OPTION, BODY_OPTIONS},
     .examples = "cosmoctl information m StellarMass VelDisp M200=1e12\n"},
    {"sample", "Draw rows from a model", run_table, "POST", "/v1/models/{name}/sample",
     .options = {MODEL_ARGUMENT, QUERY_ARGUMENTS,
                 OPTIONS({"n", "N", NUMBER, "n", "the number of rows (-n); 1000 by default"}),
                 SEED_OPTION, TABLE_OUT_OPTIONS, BODY_OPTIONS},
     .examples = "cosmoctl sample m -n 1000 'M200>=1e12' -o draws.fits\n"},
    {"predict", "Predict columns for each row of a file", run_table, "POST",
     "/v1/models/{name}/predict",
     .options = {MODEL_ARGUMENT,
                 OPTIONS({"targets", "COLUMN,...", TEXTS, "?targets",
                          "by default those that the file lacks"},
                         {"stats", "STAT,...", TEXTS, "?stats",
                          "of mean, sd, log10_mean, log10_sd, p_zero, mode, mpe, draw and qP"},
                         {"seed", "N", NUMBER, "?seed", "for draw"},
                         {"flag", nullptr, FLAG, "?flag",
                          "mark rows that the training data do not support, as by default"}),
                 INPUT_FILE_OPTIONS, TABLE_OUT_OPTIONS, TABLE_IN_OPTIONS},
     .details = "The evidence is each column of the file that the model knows, other than the "
                "targets. An empty cell is marginalised.",
     .examples = "cosmoctl predict m haloes.csv --targets StellarMass --stats q0.16,q0.5,q0.84\n"},
    {"score", "Compute the log density of each row of a file", run_table, "POST",
     "/v1/models/{name}/score",
     .options = {MODEL_ARGUMENT,
                 OPTIONS({"given", "COLUMN,...", TEXTS, "?given",
                          "condition on these, and score the rest"}),
                 INPUT_FILE_OPTIONS, TABLE_OUT_OPTIONS, TABLE_IN_OPTIONS},
     .examples = "cosmoctl rows haloes | cosmoctl score m > scores.csv\n"},
    {"mock", "Paint galaxies on a catalogue of haloes", run_job, "POST", "/v1/jobs", "mock",
     .options = {MOCK_OPTIONS, MODEL_INPUT_OPTIONS, SEED_OPTION, JOB_OPTIONS, BODY_OPTIONS},
     .view = print_mock_job,
     .examples =
         "cosmoctl mock painted m haloes --inputs M200 --prefix mock_\n"
         "cosmoctl mock painted m rockstar pid=-1 --inputs 'M200=M200c in Msun/h' --h 0.68\n"},
    {"evaluate", "Compare a model's predictions and mocks with true values", run_job, "POST",
     "/v1/jobs", "evaluate",
     .options = {MODEL_INPUT_OPTIONS, EVALUATE_OPTIONS, SEED_OPTION, JOB_OPTIONS, BODY_OPTIONS},
     .view = print_evaluation_job,
     .examples = "cosmoctl evaluate m test StellarMass --inputs M200,NumOfSubhalos\n"
                 "cosmoctl evaluate m dark StellarMass --volume 8e6 --reference eagle "
                 "--reference-volume 1e6\n"},
    {"evaluations", "Show your evaluations of a model", run_list, "GET",
     "/v1/models/{name}/evaluations", .options = {MODEL_ARGUMENT}, .view = print_evaluation_list,
     .examples = "cosmoctl evaluations m\n"},
    {"export-model", "Fetch a model as a file", run_download, "GET", "/v1/models/{name}/export",
     .options = {MODEL_ARGUMENT,
                 OPTIONS({"format", "cosmod|spflow|deeprob|dot|json", TEXT, "?format",
                          "cosmod by default"}),
                 OUTPUT_OPTIONS},
     .examples = "cosmoctl export-model m -o m.spn\n"
                 "cosmoctl export-model m -o m.dot\n"},
    {"import-model", "Store a model from a file", run_request, "PUT", "/v1/models/{name}",
     .options = {OPTIONS(
         {nullptr, "NAME", TEXT, "/name", "the new model's name"},
         {nullptr, "[FILE]", TEXT, "@input", "standard input by default"},
         {"format", "cosmod|spflow|deeprob", TEXT, "?format", "cosmod by default"},
         {"replace", nullptr, FLAG, "?replace", "overwrite one that has the name"})},
     .view = print_model, .examples = "cosmoctl import-model theirs model.txt --format spflow\n"},
    {},
};
