#include "client/commands/chains.h"

#include "client/actions/download.h"
#include "client/actions/job_wait.h"
#include "client/actions/request.h"
#include "client/commands/position_options.h"
#include "client/output/job_views.h"
#include "client/output/render.h"

/* Checks for "tracers" here, because the server's error would name a field that has no single
 * option. */
static bool run_tracer_job(invocation_t *invocation, error_info_t *error)
{
    if (!json_object_get(invocation->body, "tracers"))
        return fail_invalid_input(error,
                                  "missing tracer positions: give --sky RA,DEC,Z for a survey, or "
                                  "--position X,Y,Z and --size LENGTH for a periodic box");
    return run_job(invocation, error);
}

static const cli_option_t CHAIN_ARGUMENT[] = {
    {nullptr, "CHAIN", TEXT, "/name", "the chain"},
    {},
};

static const cli_option_t POPULATION_OPTION[] = {
    {"population", "I", NUMBER, "?population", "which sample of tracers, counting from 0"},
    {},
};

static const cli_option_t LENGTH_OPTIONS[] = {
    {"samples", "N", NUMBER, "samples",
     "total draws per replica after warm-up; 200 by default for a new chain"},
    {"target-ess", "N", NUMBER, "target_ess",
     "run until converged with this effective sample size"},
    {"max-samples", "N", NUMBER, "max_samples", "the draw limit for --target-ess"},
    {},
};

static const cli_option_t CHAIN_OPTIONS[] = {
    {nullptr, "NAME", TEXT, "name", "the new chain's name"},
    {"model", "birth|lognormal", TEXT, "model", "the posterior; birth by default"},
    {"replicas", "N", NUMBER, "replicas", "independent runs; 2 by default"},
    {"keep", "N", NUMBER, "keep", "the number of draws per replica stored as full fields"},
    {},
};

static const cli_option_t DATA_OPTIONS[] = {
    {nullptr, "CATALOGUE", TEXT, "catalogue", "the tracers"},
    {"size", "LENGTH", VALUES, "box.size", "the box's side in Mpc/h, or three sides"},
    {"mesh", "N", VALUES, "box.mesh", "cells along a side, or along each"},
    {"observer", "X,Y,Z", NUMBERS, "box.observer", "the observer's position in the box"},
    POSITION_OPTIONS("tracers."),
    {"redshift", "Z", NUMBER, "tracers.redshift", "the box's redshift"},
    {"redshift-range", "LOW,HIGH", NUMBERS, "tracers.redshift_range",
     "keep only this redshift range, in the column's unit"},
    {"mask", "CATALOGUE", TEXT, "tracers.mask", "a HEALPix map of the survey's completeness"},
    {"randoms", "CATALOGUE", TEXT, "tracers.randoms", "random points that trace the completeness"},
    {"selection", "CATALOGUE", TEXT, "tracers.selection", "radial selection; estimated by default"},
    {"weight", "COLUMN", TEXT, "tracers.weight", "completeness weights"},
    {"mass", "COLUMN", TEXT, "tracers.mass", "birth: weight the tracers by this mass"},
    {"bias", "B", VALUES, "tracers.bias", "the large-scale bias; estimated by default"},
    {"bias-slope", "X", VALUES, "tracers.bias_slope",
     "birth: the slope of the bias with distance, or estimate"},
    {"omega-m", "X", NUMBER, "cosmology.omega_m", "the density of matter"},
    {"omega-b", "X", NUMBER, "cosmology.omega_b", "the density of baryons"},
    {"h", "X", NUMBER, "cosmology.h", "H0 over 100 km/s/Mpc"},
    {"n-s", "X", NUMBER, "cosmology.n_s", "the spectral index"},
    {"sigma8", "X", NUMBER, "cosmology.sigma8", "the amplitude of fluctuations"},
    {"power-spectrum", "CATALOGUE", TEXT, "cosmology.power_spectrum", "a table of k and P(k)"},
    {"likelihood", "poisson|negative-binomial", TEXT, "likelihood.kind", "lognormal: of counts"},
    {"beta", "X", NUMBER, "likelihood.beta", "lognormal: the negative binomial's parameter"},
    {"mean-density", "N", VALUES, "likelihood.mean_density", "lognormal: in (h/Mpc)^3, or sample"},
    {"seed", "N", NUMBER, "seed", "the same seed gives the same samples"},
    {},
};

static const cli_option_t METHOD_OPTIONS[] = {
    {"structure-formation", "pm|alpt|2lpt|zeldovich", TEXT, "birth.structure_formation",
     "birth: the structure formation model; pm by default"},
    {"lagrangian-bias", "power_law|linear", TEXT, "birth.lagrangian_bias", "birth: the bias model"},
    {"velocity-dispersion", "KM/S", VALUES, "birth.velocity_dispersion",
     "birth: of virial motions; estimated by default"},
    {"integrator", "leapfrog|three-stage|omelyan|fourth-order|sixth-order", TEXT,
     "sampler.integrator", "lognormal: this and the following options are adapted by default"},
    {"i", "N", NUMBER, "sampler.i", "forward steps on each side, at fourth and sixth order"},
    {"mass-matrix", "prior|fourier|local", TEXT, "sampler.mass", "the preconditioner"},
    {"split", nullptr, FLAG, "sampler.split", "integrate the Gaussian part exactly"},
    {"step", "X", NUMBER, "sampler.step", "the step size"},
    {"steps", "N", NUMBER, "sampler.steps", "steps in a trajectory"},
    {"randomise", nullptr, FLAG, "sampler.randomise",
     "draw the step size and step count, up to --step and --steps"},
    {"target-acceptance", "P", NUMBER, "sampler.target_acceptance",
     "the acceptance rate that adaptation targets"},
    {"warmup", "N", NUMBER, "sampler.warmup", "iterations before the first draw"},
    {},
};

static const cli_option_t STUDY_OPTIONS[] = {
    {"i", "N,...", NUMBERS, "i", "of the fourth-order integrator; 0 is the plain leapfrog"},
    {"step", "X,...", NUMBERS, "step", "the step sizes; each is run with each i"},
    {"steps", "N", NUMBER, "steps", "the maximum number of steps in a trajectory"},
    {"samplers", "JSON", JSON, "samplers", "a list of additional samplers to run"},
    {"samples", "N", NUMBER, "samples", "draws to measure after equilibrium"},
    {"max-gradients", "N", NUMBER, "max_gradients", "the gradient limit for reaching equilibrium"},
    {},
};

static const cli_option_t FIELD_OPTIONS[] = {
    {nullptr, "FIELD", TEXT, "/field",
     "initial, final or completeness; for birth also velocity_x and so on"},
    {"stat", "mean|sd|variance|mcse", TEXT, "?stat", "over the draws; the mean by default"},
    {"replica", "I", NUMBER, "?replica", "over this replica's draws only"},
    {"population", "I", NUMBER, "?population", "completeness: which sample of tracers"},
    {"sample", "I", NUMBER, "/index", "this stored sample instead, counting from 0"},
    {},
};

const command_t CHAIN_COMMANDS[] = {
    {"chain", "Sample the density field traced by a catalogue", run_tracer_job, "POST",
     "/v1/chains",
     .options = {CHAIN_OPTIONS, LENGTH_OPTIONS, DATA_OPTIONS, METHOD_OPTIONS, JOB_OPTIONS,
                 BODY_OPTIONS},
     .view = print_chain,
     .details = "Give --position and --size for a periodic box, or --sky for a survey. For several "
                "samples of tracers, give the list as --set tracers=JSON or in --request.",
     .examples = "cosmoctl chain c haloes --position x,y,z_rsd --line-of-sight z --size 400\n"
                 "cosmoctl chain local galaxies --sky ra,dec,z --mask mask --mesh 128 --detach\n"
                 "cosmoctl chain local 2mrs --sky l,b,cz --coordinates galactic --redshift-unit "
                 "km/s --frame heliocentric\n"},
    {"chains", "List the chains that you can read", run_list, "GET", "/v1/chains",
     .columns = NAMES("name", "owner", "model", "catalogue", "phase", "draws", "converged", "rhat",
                      "ess", "bytes", "created"),
     .examples = "cosmoctl chains\n"},
    {"watch", "Show a chain's progress until it stops", run_job, "GET", "/v1/chains/{name}",
     .options = {CHAIN_ARGUMENT}, .view = print_chain, .examples = "cosmoctl watch c\n"},
    {"pause", "Suspend a chain at a checkpoint", run_job, "POST", "/v1/chains/{name}/pause",
     .options = {CHAIN_ARGUMENT, WAIT_OPTIONS}, .view = print_chain,
     .examples = "cosmoctl pause c\n"},
    {"resume", "Continue a paused, failed or cancelled chain", run_job, "POST",
     "/v1/chains/{name}/resume", .options = {CHAIN_ARGUMENT, WAIT_OPTIONS}, .view = print_chain,
     .examples = "cosmoctl resume c\n"},
    {"extend", "Add draws to a stopped chain", run_job, "POST", "/v1/chains/{name}/extend",
     .options = {CHAIN_ARGUMENT, LENGTH_OPTIONS, WAIT_OPTIONS}, .view = print_chain,
     .examples = "cosmoctl extend c --target-ess 1000\n"},
    {"field", "Fetch a field's mean or sd, or one sample of it", run_download, "GET",
     "/v1/chains/{name}/fields/{field}",
     .extended_path = "/v1/chains/{name}/samples/{index}/{field}",
     .options = {CHAIN_ARGUMENT, FIELD_OPTIONS, OUTPUT_OPTIONS,
                 OPTIONS({"format", "npy|fits|hdf5", TEXT, "?format", "npy by default"})},
     .examples = "cosmoctl field c initial -o mean.npy\n"
                 "cosmoctl field c final --sample 0 -o sample.fits\n"},
    {"slice", "Fetch a plane of a field, as a PNG image or as JSON", run_download, "GET",
     "/v1/chains/{name}/fields/{field}/slice",
     .extended_path = "/v1/chains/{name}/samples/{index}/{field}/slice",
     .options = {CHAIN_ARGUMENT, FIELD_OPTIONS,
                 OPTIONS({"axis", "x|y|z", TEXT, "?axis", "the plane's normal; z by default"},
                         {"index", "I", NUMBER, "?index", "the plane; the middle one by default"},
                         {"thickness", "N", NUMBER, "?thickness", "planes to average"},
                         {"min", "X", NUMBER, "?min", "the lower limit of the colour scale"},
                         {"max", "X", NUMBER, "?max", "the upper limit of the colour scale"},
                         {"scale", "N", NUMBER, "?scale", "pixels for each cell"},
                         {"format", "json|png", TEXT, "?format", "json by default"}),
                 OUTPUT_OPTIONS},
     .examples = "cosmoctl slice c final --thickness 3 -o final.png\n"},
    {"power", "Compute a field's power spectra, and compare it with the truth", run_table, "GET",
     "/v1/chains/{name}/power",
     .options = {CHAIN_ARGUMENT,
                 OPTIONS({nullptr, "[FIELD]", TEXT, "?field", "initial by default"},
                         {"truth", "CATALOGUE", TEXT, "?truth",
                          "the true field, with a row for each cell"},
                         {"column", "COLUMN", TEXT, "?column",
                          "its column, if that is not named like the field"}),
                 TABLE_OUT_OPTIONS},
     .examples = "cosmoctl power c --truth haloes_field\n"},
    {"tracers", "List the tracers' observed, real-space and Lagrangian positions", run_table, "GET",
     "/v1/chains/{name}/tracers",
     .options =
         {CHAIN_ARGUMENT, POPULATION_OPTION,
          OPTIONS({"sample", "I", NUMBER, "?sample", "a stored sample, instead of the mean and sd"},
                  {"axis", "x|y|z", TEXT, "?axis", "the normal of a slab; z by default"},
                  {"min", "X", NUMBER, "?min", "the slab's lower bound, in Mpc/h"},
                  {"max", "X", NUMBER, "?max", "the slab's upper bound"},
                  {"thin-to", "N", NUMBER, "?limit", "thin evenly to at most this many rows"}),
          TABLE_OUT_OPTIONS},
     .examples = "cosmoctl tracers c -o tracers.fits\n"},
    {"footprint", "Read the angular mask that a survey's chain used", run_table, "GET",
     "/v1/chains/{name}/footprint",
     .options = {CHAIN_ARGUMENT, POPULATION_OPTION, TABLE_OUT_OPTIONS},
     .examples = "cosmoctl footprint local -o footprint.fits\n"},
    {"selection", "Read the radial selection that a survey's chain used", run_table, "GET",
     "/v1/chains/{name}/selection",
     .options = {CHAIN_ARGUMENT, POPULATION_OPTION, TABLE_OUT_OPTIONS},
     .examples = "cosmoctl selection local\n"},
    {"values", "Interpolate fields' mean and sd at each row of a file", run_table, "POST",
     "/v1/chains/{name}/values",
     .options = {CHAIN_ARGUMENT, TABLE_IN_OPTIONS,
                 OPTIONS({"fields", "FIELD,...", TEXTS, "?fields",
                          "initial and final by default; also velocity_radial"},
                         POSITION_OPTIONS("?")),
                 TABLE_OUT_OPTIONS},
     .details = "By default the position options are those of the chain's tracers.",
     .examples = "cosmoctl values local clusters.csv --sky ra,dec,z --fields final\n"},
    {"environment", "Add a chain's density and cosmic-web class to a catalogue", run_job, "POST",
     "/v1/jobs", "environment",
     .options = {OPTIONS(
                     {nullptr, "NAME", TEXT, "output", "the new catalogue's name"},
                     {nullptr, "CHAIN", TEXT, "chain", "the chain"},
                     {nullptr, "CATALOGUE", TEXT, "catalogue",
                      "the rows; by default with the position options of the chain's tracers"},
                     {"smoothing", "LENGTH", NUMBER, "smoothing", "the Gaussian's scale in Mpc/h"},
                     {"threshold", "X", NUMBER, "threshold", "for the tidal tensor's eigenvalues"},
                     POSITION_OPTIONS("")),
                 JOB_OPTIONS, BODY_OPTIONS},
     .examples = "cosmoctl environment placed c haloes --smoothing 8\n"},
    {"trace", "Read a chain's monitored quantities at each iteration", run_table, "GET",
     "/v1/chains/{name}/trace",
     .options = {CHAIN_ARGUMENT,
                 OPTIONS({nullptr, "[COLUMN...]", TEXTS, "?columns", "all by default"},
                         {"replica", "I", NUMBER, "?replica", "only this replica"},
                         {"warmup", nullptr, FLAG, "?warmup",
                          "with warm-up, as by default (--no-warmup: without)"},
                         {"every", "N", NUMBER, "?every", "only every Nth iteration"}),
                 TABLE_OUT_OPTIONS},
     .details =
         "--format arviz, or an output that ends in .nc, gives a file for arviz.from_netcdf.",
     .examples = "cosmoctl trace c log_posterior --no-warmup\n"
                 "cosmoctl trace c -o trace.nc\n"},
    {"diagnostics", "List R-hat and the ESS of each monitored quantity", run_table, "GET",
     "/v1/chains/{name}/diagnostics", .options = {CHAIN_ARGUMENT, TABLE_OUT_OPTIONS},
     .examples = "cosmoctl diagnostics c\n"},
    {"autocorrelation", "Compute the autocorrelation of monitored quantities", run_table, "GET",
     "/v1/chains/{name}/autocorrelation",
     .options = {CHAIN_ARGUMENT,
                 OPTIONS({nullptr, "[COLUMN...]", TEXTS, "?columns", "the quantities"},
                         {"lags", "N", NUMBER, "?lags", "the maximum lag"}),
                 TABLE_OUT_OPTIONS},
     .examples = "cosmoctl autocorrelation c log_posterior --lags 10\n"},
    {"mean-error", "Compute the error of the mean against the number of samples", run_table, "GET",
     "/v1/chains/{name}/mean-error", .options = {CHAIN_ARGUMENT, TABLE_OUT_OPTIONS},
     .examples = "cosmoctl mean-error c\n"},
    {"study", "Compare integrators and step sizes on one posterior", run_tracer_job, "POST",
     "/v1/jobs", "study", .options = {DATA_OPTIONS, STUDY_OPTIONS, JOB_OPTIONS, BODY_OPTIONS},
     .view = print_study_job,
     .examples =
         "cosmoctl study haloes --position x,y,z --size 400 --mesh 32 --i 0,3 --step 0.06\n"},
    {},
};
