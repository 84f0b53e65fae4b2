#include "field/clustering/pair_bins.h"

#include "common/macros.h"
#include "field/survey/coordinates.h"

size_t pair_bins_find_radial(const pair_bins_t *bins, double squared_separation)
{
    size_t low = 0; /* becomes the number of edges that are not above the separation */
    for (size_t high = bins->radial_count + 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (bins->edges[middle] * bins->edges[middle] <= squared_separation)
            low = middle + 1;
        else
            high = middle;
    }
    return low == 0 ? bins->radial_count : low - 1;
}

size_t pair_bins_find(const pair_bins_t *bins, const double position[3], const double separation[3])
{
    const double s_squared = vector3_compute_dot(separation, separation);
    double pi = fabs(separation[2]);
    double rp_squared = separation[0] * separation[0] + separation[1] * separation[1];
    if (bins->is_radial) {
        double midpoint[3];
        for (int axis = 0; axis < 3; axis++)
            midpoint[axis] = position[axis] + separation[axis] / 2;
        const double distance = vector3_compute_norm(midpoint);
        pi = distance > 0 ? fabs(vector3_compute_dot(separation, midpoint)) / distance : 0;
        rp_squared = fmax(s_squared - pi * pi, 0);
    }
    const bool is_projected = bins->binning == PAIR_BINS_RP_PI;
    const size_t radial = pair_bins_find_radial(bins, is_projected ? rp_squared : s_squared);
    if (radial == bins->radial_count || (is_projected && pi >= bins->pi_max))
        return pair_bins_get_count(bins);
    const double fraction = pi == 0 ? 0 : pi / (is_projected ? bins->pi_max : sqrt(s_squared));
    return radial * bins->los_count +
           MIN((size_t)(fraction * (double)bins->los_count), bins->los_count - 1);
}

double pair_bins_compute_volume(const pair_bins_t *bins, size_t bin)
{
    const double low = bins->edges[bin / bins->los_count];
    const double high = bins->edges[bin / bins->los_count + 1];
    const double volume = bins->binning == PAIR_BINS_RP_PI
                              ? 2 * M_PI * bins->pi_max * (high * high - low * low)
                              : 4 * M_PI / 3 * (high * high * high - low * low * low);
    return volume / (double)bins->los_count;
}

void pair_bins_map_separation(const pair_bins_t *bins, size_t bin, const double uniform[3],
                              double separation[3])
{
    const double low = bins->edges[bin / bins->los_count];
    const double high = bins->edges[bin / bins->los_count + 1];
    const double fraction =
        ((double)(bin % bins->los_count) + fabs(2 * uniform[1] - 1)) / (double)bins->los_count;
    double rp = sqrt(low * low + uniform[0] * (high * high - low * low));
    double pi = fraction * bins->pi_max;
    if (bins->binning != PAIR_BINS_RP_PI) {
        const double s =
            cbrt(low * low * low + uniform[0] * (high * high * high - low * low * low));
        rp = s * sqrt(1 - fraction * fraction);
        pi = s * fraction;
    }
    separation[0] = rp * sin(M_PI * uniform[2]);
    separation[1] = rp * cos(M_PI * uniform[2]);
    separation[2] = copysign(pi, uniform[1] - 0.5);
}
