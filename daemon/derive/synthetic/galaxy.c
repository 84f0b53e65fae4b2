#include "derive/synthetic/galaxy.h"

#include "compute/random.h"

constexpr double GRAVITATIONAL_CONSTANT = 4.30091e-6; /* kpc (km/s)² / Msun */
constexpr double MAX_MASS = 2e15;
constexpr double RESOLVED_MASS = 2e9; /* a branch ends below this mass */
constexpr double STAR_PARTICLE_MASS = 1e6;
constexpr double BLACK_HOLE_SEED_MASS = 1.48e5;
constexpr double SEEDING_HALO_MASS = 1.48e10;
constexpr double MERGER_PROBABILITY = 0.1; /* per interval between stored snapshots */

constexpr int64_t IDS_PER_TREE = 100;

/* EAGLE's snapshot redshifts, for a last snapshot at z = 0. */
static const double REDSHIFTS[SNAPSHOT_COUNT] = {
    20.0, 15.13, 9.99, 8.99, 8.07, 7.05, 5.97, 5.49, 5.04, 4.49, 3.98, 3.53, 3.02, 2.48, 2.24,
    2.01, 1.74,  1.49, 1.26, 1.0,  0.87, 0.74, 0.62, 0.5,  0.37, 0.27, 0.18, 0.1,  0};

/* Parameters that are constant along a branch. */
typedef struct {
    double final_mass;
    double growth_rate;       /* α */
    double formation_deviate; /* this and the next two are standard normal deviates */
    double stellar_mass_deviate;
    double black_hole_deviate;
} branch_parameters_t;

/* Draws from dN/dlnM ∝ M^−1/2, which is flatter than a real mass function so that a small sample
 * includes clusters. */
static double draw_mass(double min_mass, random_stream_t *random)
{
    double min_variate = sqrt(min_mass / MAX_MASS);
    double variate = min_variate + (1 - min_variate) * random_draw_uniform(random);
    return min_mass / (variate * variate);
}

static branch_parameters_t draw_branch_parameters(double mass, random_stream_t *random)
{
    branch_parameters_t branch = {.final_mass = mass};
    branch.formation_deviate = random_draw_normal(random);
    branch.stellar_mass_deviate = random_draw_normal(random);
    branch.black_hole_deviate = random_draw_normal(random);
    branch.growth_rate = 0.65 * exp(0.06 * log(mass / 1e12) - 0.35 * branch.formation_deviate);
    return branch;
}

static double convert_dex_to_factor(double exponent)
{
    return exp(M_LN10 * exponent);
}

static void draw_halo_properties(synthetic_galaxy_t *galaxy, const branch_parameters_t *branch,
                                 const cosmology_t *cosmology, random_stream_t *random)
{
    double mass = galaxy->m200;
    double hubble =
        0.1 * cosmology->h * cosmology_compute_expansion_rate(cosmology, galaxy->redshift);
    galaxy->r200 = cbrt(GRAVITATIONAL_CONSTANT * mass / (100 * hubble * hubble));

    /* In 1% of groups, friends-of-friends links a neighbouring halo. */
    double mass_offset_dex =
        random_draw_uniform(random) < 0.01 ? 0.6 * random_draw_uniform(random) : 0;
    galaxy->group_mass =
        mass * convert_dex_to_factor(0.08 + 0.04 * random_draw_normal(random) + mass_offset_dex);
    double mean_satellite_count =
        galaxy->group_mass / 3e10 * convert_dex_to_factor(-0.05 * branch->formation_deviate);
    galaxy->subhalo_count = 1 + (int64_t)random_draw_poisson(random, mean_satellite_count);

    /* Vmax of a Navarro-Frenk-White profile. */
    double scatter = 0.09 * branch->formation_deviate + 0.05 * random_draw_normal(random);
    double concentration = 2.2 + 6 * convert_dex_to_factor(scatter - 0.1 * log10(mass / 1e12)) /
                                     (1 + galaxy->redshift);
    double nfw_mass_factor = log1p(concentration) - concentration / (1 + concentration);
    galaxy->vmax = sqrt(GRAVITATIONAL_CONSTANT * mass / galaxy->r200 * 0.216 * concentration /
                        nfw_mass_factor);
}

static void draw_baryonic_properties(synthetic_galaxy_t *galaxy, const branch_parameters_t *branch,
                                     random_stream_t *random)
{
    double scaled_mass = galaxy->m200 / (7e11 * pow(1 + galaxy->redshift, 0.3));
    double efficiency = 0.04 / (pow(scaled_mass, -1.1) + pow(scaled_mass, 0.55));
    double deviate = 0.6 * branch->formation_deviate + 0.64 * branch->stellar_mass_deviate +
                     0.48 * random_draw_normal(random);
    double scatter = 0.15 + 0.2 / (1 + 10 * scaled_mass); /* dex; larger for dwarfs */
    double stellar_mass = galaxy->m200 * efficiency * convert_dex_to_factor(scatter * deviate);
    double dispersion = 0.5 * galaxy->vmax *
                        convert_dex_to_factor(0.03 * deviate + 0.035 * random_draw_normal(random));
    galaxy->stellar_mass = stellar_mass < STAR_PARTICLE_MASS ? 0 : stellar_mass;
    galaxy->dispersion = stellar_mass < STAR_PARTICLE_MASS ? 0 : dispersion;

    /* Accretion below 10% of the seed mass is ignored, so many black holes have exactly the seed
     * mass. */
    double accreted_mass = 1e7 * pow(stellar_mass / 2e10, 1.6) *
                           convert_dex_to_factor(0.3 * branch->black_hole_deviate);
    if (galaxy->group_mass >= SEEDING_HALO_MASS)
        galaxy->black_hole_mass =
            BLACK_HOLE_SEED_MASS + (accreted_mass < 0.1 * BLACK_HOLE_SEED_MASS ? 0 : accreted_mass);
}

/* Draws the galaxy of `branch` at `snapshot`. The result does not depend on which other snapshots
 * are stored. */
static synthetic_galaxy_t draw_galaxy(const universe_options_t *options,
                                      const branch_parameters_t *branch, int64_t snapshot,
                                      uint64_t stream_index)
{
    random_stream_t random = random_create_stream(
        random_derive_seed(options->seed, UNIVERSE_SEED_GALAXIES), stream_index);
    double lookback = REDSHIFTS[snapshot];
    double log_mass_scatter = 0.08 * sqrt(lookback) * random_draw_normal(&random);
    synthetic_galaxy_t galaxy = {
        .snapshot = snapshot,
        .redshift = options->redshift + lookback * (1 + options->redshift),
        .m200 = branch->final_mass * exp(log_mass_scatter - branch->growth_rate * lookback),
    };
    draw_halo_properties(&galaxy, branch, &options->cosmology, &random);
    draw_baryonic_properties(&galaxy, branch, &random);
    return galaxy;
}

static branch_parameters_t draw_main_branch_parameters(const universe_options_t *options,
                                                       size_t halo_index, random_stream_t *random)
{
    *random = random_create_stream(random_derive_seed(options->seed, UNIVERSE_SEED_HISTORIES),
                                   halo_index);
    return draw_branch_parameters(draw_mass(options->min_mass, random), random);
}

static int64_t get_root_id(size_t halo_index)
{
    return (int64_t)(halo_index + 1) * IDS_PER_TREE;
}

synthetic_galaxy_t universe_draw_root_galaxy(const universe_options_t *options, size_t halo_index)
{
    random_stream_t random;
    branch_parameters_t branch = draw_main_branch_parameters(options, halo_index, &random);
    synthetic_galaxy_t galaxy =
        draw_galaxy(options, &branch, SNAPSHOT_LAST, get_root_id(halo_index) + SNAPSHOT_LAST);
    galaxy.id = get_root_id(halo_index);
    return galaxy;
}

static size_t generate_main_branch(const universe_options_t *options,
                                   const branch_parameters_t *branch, int64_t root_id,
                                   synthetic_galaxy_t *tree)
{
    size_t branch_length = 0;
    for (int64_t snapshot = SNAPSHOT_LAST; snapshot >= 0; snapshot--) {
        if (snapshot < SNAPSHOT_LAST && !options->snapshots[snapshot])
            continue;
        synthetic_galaxy_t galaxy = draw_galaxy(options, branch, snapshot, root_id + snapshot);
        if (branch_length > 0 && galaxy.m200 < RESOLVED_MASS)
            break;
        galaxy.id = root_id + (int64_t)branch_length;
        galaxy.descendant =
            branch_length > 0 ? galaxy.id - 1 : root_id; /* EAGLE's convention for a root */
        tree[branch_length++] = galaxy;
    }
    for (size_t i = 0; i < branch_length; i++)
        tree[i].top_leaf = tree[i].last_progenitor = tree[branch_length - 1].id;
    return branch_length;
}

size_t universe_draw_merger_tree(const universe_options_t *options, size_t halo_index,
                                 synthetic_galaxy_t *tree)
{
    random_stream_t random;
    branch_parameters_t branch = draw_main_branch_parameters(options, halo_index, &random);
    int64_t root_id = get_root_id(halo_index);
    size_t branch_length = generate_main_branch(options, &branch, root_id, tree),
           galaxy_count = branch_length;
    /* In depth-first order the side branch of the earliest merger comes first. Each has one
     * galaxy. */
    for (size_t i = branch_length - 1; i > 0; i--) {
        if (random_draw_uniform(&random) < MERGER_PROBABILITY) {
            branch_parameters_t side_branch =
                draw_branch_parameters(branch.final_mass / 5, &random);
            side_branch.growth_rate = branch.growth_rate;
            int64_t snapshot = tree[i].snapshot;
            synthetic_galaxy_t side_galaxy =
                draw_galaxy(options, &side_branch, snapshot, root_id + SNAPSHOT_COUNT + snapshot);
            side_galaxy.id = side_galaxy.top_leaf = side_galaxy.last_progenitor =
                root_id + (int64_t)galaxy_count;
            side_galaxy.descendant = tree[i].descendant;
            if (side_galaxy.m200 >= RESOLVED_MASS)
                tree[galaxy_count++] = side_galaxy;
        }
        tree[i - 1].last_progenitor = tree[galaxy_count - 1].id;
    }
    return galaxy_count;
}
