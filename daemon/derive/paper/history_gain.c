#include "derive/paper/history_gain.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

paper_gain_t paper_estimate_gain(const paper_scores_t *without, const paper_scores_t *with,
                                 size_t fold_count, size_t stride)
{
    double count = 0;
    double variance = 0;
    double errors[2] = {};
    double squared_differences = 0;
    for (size_t i = 0; i < fold_count * stride; i += stride) {
        if (!isfinite(without[i].mse + with[i].mse + without[i].variance))
            continue;
        count++;
        variance += without[i].variance;
        errors[0] += without[i].mse;
        errors[1] += with[i].mse;
        squared_differences += pow(without[i].mse - with[i].mse, 2);
    }
    paper_gain_t gain = {1 - errors[0] / variance, 1 - errors[1] / variance, NAN, NAN};
    if (count < 2)
        return gain;
    double spread =
        fmax(squared_differences - pow(errors[0] - errors[1], 2) / count, 0) / (count - 1);
    double half_width = gsl_cdf_tdist_Pinv(0.975, count - 1) *
                        sqrt(spread * (1 / count + 1 / (count - 1))) / (variance / count);
    gain.low = gain.r2_with - gain.r2_without - half_width;
    gain.high = gain.r2_with - gain.r2_without + half_width;
    return gain;
}
