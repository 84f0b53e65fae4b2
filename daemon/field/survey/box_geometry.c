#include "field/survey/box_geometry.h"

#include "common/macros.h"

/* The default cell size in Mpc/h, which resolves the scales that perturbation theory can
 * reconstruct, and the limits on the default cell count along the longest axis. */
constexpr double DEFAULT_SPACING = 6.25;
constexpr size_t DEFAULT_MIN_CELLS = 32;
constexpr size_t DEFAULT_MAX_CELLS = 128;

/* The padding on each side: a fraction of the survey's longest extent, and its minimum in Mpc/h. */
constexpr double PADDING_FRACTION = 0.1;
constexpr double MIN_PADDING = 30;

static double get_max_length(const double lengths[3])
{
    return fmax(lengths[0], fmax(lengths[1], lengths[2]));
}

/* Returns the smallest multiple of 4 that is at least `min_length` and has no prime factor above
 * 7. */
static size_t find_fast_fft_length(double min_length)
{
    for (size_t length = 4 * (size_t)ceil(fmax(min_length, MESH_MIN_CELLS) / 4 - 1e-9);;
         length += 4) {
        size_t cofactor = length;
        for (size_t factor = 2; factor <= 7; factor++)
            while (cofactor % factor == 0)
                cofactor /= factor;
        if (cofactor == 1)
            return length;
    }
}

/* Sets `shape` so that the cells of a box of `size` are as close to cubic as possible. */
static void choose_mesh_shape(const survey_box_config_t *config, const double size[3],
                              size_t shape[3])
{
    size_t max_cell_count = config->longest_axis_cell_count;
    if (!max_cell_count)
        max_cell_count = find_fast_fft_length(fmin(
            fmax(get_max_length(size) / DEFAULT_SPACING, DEFAULT_MIN_CELLS), DEFAULT_MAX_CELLS));
    for (int axis = 0; axis < 3; axis++) {
        double relative_length = size[axis] / get_max_length(size);
        shape[axis] = config->shape[axis]
                          ? config->shape[axis]
                          : MIN(find_fast_fft_length(relative_length * (double)max_cell_count),
                                max_cell_count);
    }
}

static bool validate_mesh(const mesh_t *mesh, error_info_t *error)
{
    if (mesh_validate(mesh, error))
        return true;
    error_set_field(error, "box.mesh");
    return false;
}

static bool build_sized_mesh(const survey_box_config_t *config, mesh_t *mesh, error_info_t *error)
{
    for (int axis = 0; axis < 3; axis++)
        mesh->box_size[axis] = config->size[axis];
    choose_mesh_shape(config, config->size, mesh->shape);
    return validate_mesh(mesh, error);
}

bool survey_compute_max_mesh(const survey_box_config_t *config, mesh_t *mesh, error_info_t *error)
{
    survey_box_config_t max_config = *config;
    for (int axis = 0; axis < 3 && config->size[0] == 0; axis++)
        max_config.size[axis] = DEFAULT_SPACING * DEFAULT_MAX_CELLS;
    return build_sized_mesh(&max_config, mesh, error);
}

static bool build_padded_mesh(const survey_box_config_t *config, const double low[3],
                              const double high[3], mesh_t *mesh, error_info_t *error)
{
    double extent[3] = {high[0] - low[0], high[1] - low[1], high[2] - low[2]};
    double padding = fmax(PADDING_FRACTION * get_max_length(extent), MIN_PADDING);
    double size[3], spacing = 0;
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = extent[axis] + 2 * padding;
        if (config->has_observer)
            size[axis] = fmax(size[axis], config->observer[axis] + high[axis] + padding);
    }
    choose_mesh_shape(config, size, mesh->shape);
    for (int axis = 0; axis < 3; axis++)
        spacing = fmax(spacing, size[axis] / (double)mesh->shape[axis]);
    spacing = ceil(spacing * 16) / 16; /* so that the reported sizes are exact in decimal */
    for (int axis = 0; axis < 3; axis++)
        mesh->box_size[axis] = spacing * (double)mesh->shape[axis];
    return validate_mesh(mesh, error);
}

bool survey_compute_box_geometry(const survey_box_config_t *config, const double low[3],
                                 const double high[3], mesh_t *mesh, double observer[3],
                                 error_info_t *error)
{
    if (!(config->size[0] > 0 ? build_sized_mesh(config, mesh, error)
                              : build_padded_mesh(config, low, high, mesh, error)))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        double centred_position = round((mesh->box_size[axis] - low[axis] - high[axis]) / 2);
        observer[axis] = config->has_observer ? config->observer[axis] : centred_position;
    }
    return true;
}
